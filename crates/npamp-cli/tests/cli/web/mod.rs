//! Fetching from a web host. Every host here is on loopback.

mod connections;
mod hosts;
mod index;
mod nginx;
mod pinned;
mod plain;
mod polling;

use npamp_crypto::Digest;
pub(crate) use npamp_testkit::web::*;

use crate::support::*;

pub(crate) const POLICY: &str = "--trust ed.pub.pem --release pets";
pub(crate) const INDEX: &str = "site/api/npamp/index.json";
pub(crate) const PET: &str = "schemas/pet.yaml";
/// The files of the description. Only [`PET`] differs between versions.
pub(crate) const FILES: [&str; 4] = ["openapi.yaml", "paths/{id} x.yaml", PET, "_shared/tag.yaml"];

pub(crate) const MAIN: &str = "openapi: 3.0.3
info: {title: Pets, version: '1'}
paths:
  /pets/{id}: {$ref: './paths/%7Bid%7D%20x.yaml'}
";
const PATH_ITEM: &str = "get:
  operationId: getPet
  responses:
    '200':
      description: A pet
      content: {application/json: {schema: {$ref: '../schemas/pet.yaml'}}}
";

pub(crate) fn pet(version: u32) -> String {
    format!(
        "title: Pet {version}\nproperties:\n  tag: {{$ref: '../_shared/tag.yaml#/Tag'}}\n  mother: {{$ref: pet.yaml}}\n"
    )
}

pub(crate) fn write_pets(it: &Sandbox, dir: &str, version: u32) {
    let contents = [MAIN, PATH_ITEM, &pet(version), "Tag: {type: string}\n"];
    for (file, content) in FILES.iter().zip(contents) {
        it.write(&format!("{dir}/{file}"), content);
    }
}

pub(crate) fn publish_pets(it: &Sandbox, version: u32) {
    write_pets(it, "pets", version);
    it.ok(&format!("publish pets --name pets --key ed.key.pem --serial {version}"));
}

/// Publishes `pets`, and exports it to `site/api`.
pub(crate) fn release(it: &Sandbox, version: u32) {
    publish_pets(it, version);
    it.ok("export pets site/api");
}

/// The path of the object that holds `content`, below an export's folder.
pub(crate) fn object(content: &str) -> String {
    format!("npamp/sha256/{}", Digest::sha256(content.as_bytes()).hex())
}

/// Asserts that the tree of the mirror `copy` is wholly this version.
#[track_caller]
pub(crate) fn assert_copy(it: &Sandbox, version: u32) {
    write_pets(it, "expected", version);
    for file in FILES {
        assert_eq!(it.read(&format!("copy/{file}")), it.read(&format!("expected/{file}")));
    }
}

/// A sandbox, with a host that serves its folder `site`.
struct Web {
    it: Sandbox,
    host: Host,
}

impl Web {
    fn new(host: fn(std::path::PathBuf) -> Host) -> Self {
        let it = sandbox();
        it.write("ca.pem", certificate());
        Self { host: host(it.path("site")), it }
    }

    /// Version 1 of `pets` is at `/api/`.
    fn exported(host: fn(std::path::PathBuf) -> Host) -> Self {
        let web = Self::new(host);
        release(&web.it, 1);
        web
    }

    /// `line` has `@` for the host's URL, and `+` for the policy.
    fn command(&self, line: &str) -> std::process::Command {
        let line = line.replace(" @", &format!(" {}", self.host.url("")));
        self.it.command(&format!("{} --tls-ca ca.pem", line.replace(" +", &format!(" {POLICY}"))))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Run {
        self.says("", line)
    }

    #[track_caller]
    fn says(&self, message: &str, line: &str) -> Run {
        Run::of(&mut self.command(line)).expect(0, message)
    }

    /// Asserts that the command fails so, prints no document, and leaves every file as it was.
    #[track_caller]
    fn refuses(&self, status: i32, message: &str, line: &str) -> Run {
        let before = snapshot(&self.it.path(""));
        let had_copy = self.it.path("copy").exists();
        let run = Run::of(&mut self.command(line)).expect(status, message);
        assert!(snapshot(&self.it.path("")) == before, "a file changed: {line}");
        assert_eq!(self.it.path("copy").exists(), had_copy);
        assert!(run.stdout.is_empty() || line.contains("--json"));
        run
    }

    /// The requests since the last call, but for the guess that goes with a folder's index.
    fn requests(&self) -> Vec<Request> {
        let mut requests = self.host.take_requests();
        requests.retain(|request| request.path != "/api/agents.json");
        requests
    }

    /// The paths of [`requests`](Self::requests), in order of their names.
    fn paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.requests().into_iter().map(|seen| seen.path).collect();
        paths.sort();
        paths
    }
}
