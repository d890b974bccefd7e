//! A consumer of folders that someone without a trusted key has padded.

use std::path::Path;
use std::time::{Duration, SystemTime};

use npamp_crypto::{KeyAlg, SigningKey};
use npamp_net::store::{KeyText, layout};
use npamp_net::trust::KeyBinding;
use npamp_testkit::process::{cpu_of_ended_children, observe};
use npamp_testkit::sandbox::{KEYS, Sandbox, TRUST};

use crate::Finding;

/// `npamp verify` of a 56 MB document that names two million sources.
pub(crate) fn sources(sandbox: &Sandbox) -> Finding {
    let sources: Vec<_> = (0..2_000_000).map(|n| format!(r#"{{"id":"{n}","path":"p"}}"#)).collect();
    sandbox.write("api/agents.json", format!(r#"{{"sources":[{}]}}"#, sources.join(",")));
    let (time, memory) = observe(&mut sandbox.command(&format!("verify api {TRUST}")), 1, "256");
    (
        memory < 200.0,
        format!("two million sources were refused in {time:.0} ms and {memory:.0} MiB"),
    )
}

/// `npamp mirror` of a release whose 20 sources each have 200 proofs that nobody signed.
pub(crate) fn proofs(sandbox: &Sandbox) -> Finding {
    write_api(sandbox, 20);
    sandbox.ok(&format!("publish api --name api {KEYS}"));
    for source in 0..20 {
        for n in 0..200 {
            sandbox.write(&format!("api/s{source}.yaml.0x1234.{n}.proof"), n.to_string());
        }
    }
    let server = sandbox.serve("serve api");
    let mirror = format!("mirror {} copy {TRUST} --release api --timeout 3", server.locator);
    let (time, _) = observe(&mut sandbox.command(&mirror), 0, "");
    let files = count_files(&sandbox.path("copy"));
    (
        files < 1000 && time < 3000.0,
        format!("21 documents and 4,000 junk proofs became {files} files in {time:.0} ms"),
    )
}

/// A release by a working key, fetched with and without 250 bindings that 16 strangers signed.
pub(crate) fn bindings(sandbox: &Sandbox) -> Finding {
    write_api(sandbox, 0);
    sandbox.ok("keygen --alg ed25519 --out working");
    sandbox.ok("bind api --root ed.key.pem --key working.pub.pem");
    sandbox.ok("publish api --name api --key working.key.pem");
    let clean = cpu_of_a_fetch(sandbox);

    let working = KeyText::named(&sandbox.path("working.pub.pem")).unwrap().public_key().unwrap();
    let strangers = [(); 16].map(|()| SigningKey::generate(KeyAlg::Ed25519).unwrap());
    let now = SystemTime::now();
    for days in 1..=250 {
        let validity = now..now + Duration::from_hours(24 * days);
        let mut binding = KeyBinding::draft(&working, validity, None).unwrap();
        strangers.iter().for_each(|key| binding.sign(key).unwrap());
        // These names sort before that of the real binding.
        let name = layout::binding_name(&format!("00{days:03}"));
        sandbox.write(&format!("api/{name}"), binding.to_json());
    }
    let padded = cpu_of_a_fetch(sandbox);
    (
        padded <= 10.0 * clean,
        format!("a fetch took {clean:.0} ms of CPU, and {padded:.0} ms with 250 junk key bindings"),
    )
}

/// The mean of many, since the kernel counts in hundredths of a second.
fn cpu_of_a_fetch(sandbox: &Sandbox) -> f64 {
    let server = sandbox.serve("serve api");
    let get = format!("get {} --trust ed.pub.pem --release api", server.locator);
    let before = cpu_of_ended_children();
    for _ in 0..30 {
        sandbox.ok(&get);
    }
    (cpu_of_ended_children() - before) / 30.0
}

fn write_api(sandbox: &Sandbox, source_count: u32) {
    let mut sources = Vec::new();
    for n in 0..source_count {
        sandbox.write(&format!("api/s{n}.yaml"), format!("v: {n}"));
        sources.push(format!(r#"{{"id":"s{n}","path":"s{n}.yaml"}}"#));
    }
    sandbox.write("api/agents.json", format!(r#"{{"sources":[{}]}}"#, sources.join(",")));
}

fn count_files(dir: &Path) -> usize {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| if path.is_dir() { count_files(&path) } else { 1 }).sum()
}
