use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

pub(crate) use npamp_sdk::*;
pub(crate) use npamp_testkit::sandbox::Sandbox;

/// A scratch folder with its own state, and the warnings that were given there.
pub(crate) struct Scene {
    pub(crate) files: Sandbox,
    pub(crate) settings: Settings,
    warnings: Arc<Mutex<Vec<Warning>>>,
}

pub(crate) fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(KeyAlg::Ed25519, &[seed; 32]).unwrap()
}

pub(crate) fn public(seed: u8) -> PublicKey {
    key(seed).public_key().clone()
}

/// Requires the release `api` by the key 1.
pub(crate) fn policy() -> Policy {
    Policy::signed_by([public(1)]).release("api")
}

pub(crate) fn manifest(version: u64) -> String {
    format!(r#"{{"v":{version},"sources":[{{"id":"a","path":"a.yaml"}}]}}"#)
}

pub(crate) fn in_seconds(seconds: u64) -> SystemTime {
    SystemTime::now() + Duration::from_secs(seconds)
}

pub(crate) async fn bounded<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("it hangs")
}

impl Scene {
    pub(crate) fn new() -> Self {
        let files = Sandbox::new("npamp");
        let warnings = Arc::<Mutex<Vec<_>>>::default();
        let mut settings = Settings::at_home(files.path("home"));
        let heard = warnings.clone();
        settings.events = Events::new(move |event| {
            if let Event::Warning(warning) = event {
                heard.lock().unwrap().push(warning.clone());
            }
        });
        Self { files, settings, warnings }
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.files.path(path)
    }

    pub(crate) fn write_api(&self, dir: &str, version: u64) {
        self.files.write(&format!("{dir}/a.yaml"), format!("a: {version}\n"));
        self.files.write(&format!("{dir}/agents.json"), manifest(version));
    }

    /// Writes `version` of the documents, and releases it with that serial by the key 1.
    pub(crate) async fn release(&self, dir: &str, version: u64) {
        self.write_api(dir, version);
        let draft = Draft::from("api").with_serial(version);
        self.publisher(1).publish(self.path(dir), draft).await.unwrap();
    }

    pub(crate) fn publisher(&self, seed: u8) -> Publisher {
        Publisher::new([key(seed)]).with_settings(self.settings.clone())
    }

    pub(crate) fn consumer(&self, policy: Policy) -> Consumer {
        Consumer::new(policy).with_settings(self.settings.clone())
    }

    pub(crate) async fn serve(&self, dir: &str) -> Running {
        Service::new(self.path(dir)).with_settings(self.settings.clone()).start().await.unwrap()
    }

    /// The warnings since the last call.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings.lock().unwrap())
    }

    pub(crate) async fn await_warning(&self, is_wanted: impl Fn(&Warning) -> bool) {
        while !self.warnings().iter().any(&is_wanted) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
