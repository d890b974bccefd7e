use std::process::Command;
use std::time::{Duration, SystemTime};

pub(super) use npamp_testkit::web::{Call, Fault, S3};

pub(super) use crate::support::*;

pub(super) const URL: &str = "s3://docs/apis/api";
pub(super) const INDEX: &str = "apis/api/npamp/index.json";
pub(super) const RELEASE: &str = "--trust ed.pub.pem --release api";

/// A sandbox whose commands use one endpoint.
pub(super) struct Site {
    pub(super) it: Sandbox,
    pub(super) s3: S3,
    /// The same for each run, so that one serial is one release.
    expires: String,
}

impl Site {
    pub(super) fn new() -> Self {
        Self::of(sandbox(), S3::in_memory())
    }

    pub(super) fn of(it: Sandbox, s3: S3) -> Self {
        let tomorrow = SystemTime::now() + Duration::from_hours(24);
        Self { it, s3, expires: humantime::format_rfc3339_seconds(tomorrow).to_string() }
    }

    pub(super) fn command(&self, line: &str) -> Command {
        let mut command = self.it.command(line);
        command.env("AWS_ENDPOINT", self.s3.endpoint());
        command
    }

    pub(super) fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Publishes a tree from a fresh checkout. Each of its files holds the serial.
    pub(super) fn upload(&self, serial: u32) -> Run {
        let dir = format!("v{serial}");
        let _ = std::fs::remove_dir_all(self.it.path(&dir));
        write_tree(&self.it, &dir, serial);
        self.run(&format!(
            "publish {dir} --name api --key ed.key.pem --serial {serial} --upload {URL} \
             --expires {}",
            self.expires
        ))
    }

    pub(super) fn replica(&self) -> Daemon {
        Daemon::server(&mut self.command("serve s3://docs/apis --poll 0.1"))
    }

    /// The serial that `from` gives whole, to a consumer that has seen none.
    pub(super) fn serial_at(&self, from: &str) -> Option<u32> {
        let scratch = tempfile::tempdir().unwrap();
        let copy = scratch.path().join("copy");
        let mut mirror = self.command(&format!("mirror {from} {} {RELEASE}", copy.display()));
        Run::of(mirror.env("NPAMP_HOME", scratch.path().join("home")));
        let pet = std::fs::read_to_string(copy.join("schemas/pet.yaml")).ok()?;
        pet.trim().strip_prefix("title: ")?.parse().ok()
    }

    /// The serial that a new replica serves.
    pub(super) fn served(&self) -> Option<u32> {
        let replica = self.replica();
        self.serial_at(&replica.entry("api"))
    }

    #[track_caller]
    pub(super) fn assert_copies_are(&self, serial: u32) {
        for (key, file) in COPIES {
            let original = self.it.read(&format!("v{serial}/{file}"));
            assert!(!original.is_empty());
            assert_eq!(self.s3.read(&format!("apis/api/{key}")), original, "{key}");
        }
    }
}

/// Some plain copies, each with the publisher's file.
pub(super) const COPIES: [(&str, &str); 6] = [
    ("agents.json", "agents.json"),
    ("agents.json.release.json", "agents.json.release.json"),
    ("agents.json.tree.json", "agents.json.tree.json"),
    ("sources/b.yaml", "b.yaml"),
    ("b.yaml", "b.yaml"),
    ("schemas/pet.yaml", "schemas/pet.yaml"),
];

pub(super) fn write_tree(it: &Sandbox, dir: &str, serial: u32) {
    write_api(it, dir, serial);
    let source = "openapi: 3.1.0\ncomponents:\n  schemas:\n    Pet: {$ref: schemas/pet.yaml}\n";
    it.write(&format!("{dir}/a.yaml"), source);
    it.write(&format!("{dir}/schemas/pet.yaml"), format!("title: {serial}\n"));
}

pub(super) fn is_put(call: &Call, key: &str) -> bool {
    call.verb == "PUT" && call.key == key
}

pub(super) fn fault_if(applies: bool, fault: Fault) -> Fault {
    if applies { fault } else { Fault::None }
}
