//! Keeping what is in service in step with where it came from.

use std::time::Duration;

use npamp_net::Folders;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::s3::{self, Bucket};

pub(super) async fn folders(mut folders: Folders, mut reload: watch::Receiver<()>) {
    let mut pause = Duration::from_millis(100);
    loop {
        let is_asked = timeout(pause, reload.changed()).await.is_ok();
        let refreshed = spawn_blocking(move || (folders.refresh(is_asked), folders)).await;
        (pause, folders) = match refreshed {
            Ok(next) => next,
            // Only a runtime that is shutting down cancels it.
            Err(error) if error.is_cancelled() => return,
            Err(error) => return tracing::error!("nothing is reloaded from now on: {error}"),
        };
    }
}

pub(super) async fn bucket(bucket: Bucket, poll: Duration, mut reload: watch::Receiver<()>) {
    let mut was_up = true;
    loop {
        let _ = timeout(poll, reload.changed()).await;
        let outcome = s3::refresh(&bucket).await;
        match &outcome {
            Err(error) if was_up => tracing::warn!("only what is cached is served: {error}"),
            Ok(_) if !was_up => tracing::info!("the store answers again"),
            _ => {}
        }
        was_up = outcome.is_ok();
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use futures_util::FutureExt;
    use npamp_map_agents_json::AgentsJson;
    use npamp_store::Loader;
    use tokio::runtime::Runtime;

    use super::*;

    #[test]
    fn a_reload_that_meets_the_runtime_s_end_logs_nothing() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("agents.json"), "{}").unwrap();
        let served = Folders::open(Loader::new(AgentsJson), root.path()).unwrap();
        let (ask, asked) = watch::channel(());
        ask.send_replace(());

        let runtime = Runtime::new().unwrap();
        let ended = runtime.handle().clone();
        drop(runtime);
        let _within = ended.enter();

        let log = root.path().join("log");
        let logger = tracing_subscriber::fmt().with_writer(File::create(&log).unwrap()).finish();
        let outcome =
            tracing::subscriber::with_default(logger, || folders(served, asked).now_or_never());
        assert_eq!(outcome, Some(()));
        assert_eq!(fs::read_to_string(log).unwrap(), "");
    }
}
