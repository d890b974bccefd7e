use std::time::UNIX_EPOCH;

use npamp_cc_doc::Bundle;
use npamp_crypto::{DigestAlg, Registry};
use npamp_map_agents_json::AgentsJson;

use super::*;

fn set() -> DocumentSet {
    DocumentSet::new("id", "application/yaml", "x".into(), DigestAlg::SHA256, &Registry::default())
        .unwrap()
}

/// A release of the sources `a` and `b`. Serial 0 stands for no release.
fn release(serial: u64) -> Option<npamp_cc_doc::Proof> {
    let mut bundle = Bundle::new(set());
    bundle.sources.extend(["a", "b"].map(|id| (id.to_owned(), set().into())));
    let release = Release::draft(&AgentsJson, &bundle, "api", serial, UNIX_EPOCH).unwrap();
    (serial > 0).then(|| release.to_proof())
}

fn place(serial: u64, files: &str) -> Place {
    Place {
        release: release(serial).map(|proof| proof.octets),
        files: files.split_whitespace().map(long).collect(),
    }
}

const SHORT: [(&str, &str); 5] = [
    ("RELEASE", "agents.json.release.json"),
    ("MAIN", "agents.json"),
    ("KEY", "ed25519.0123456789abcdef.pub.pem"),
    ("WAIT", WAITING),
    ("S/", "sources/"),
];

fn long(path: &str) -> String {
    SHORT.iter().fold(path.to_owned(), |path, (short, long)| path.replace(short, long))
}

/// `+` writes, `<` copies and `-` drops.
fn describe(plan: &Plan) -> String {
    let written = plan.write.iter().map(|(path, content)| match content {
        Content::Octets(_) => format!("+{path}"),
        Content::CopyOf(from) => format!("{path}<{from}"),
    });
    let words: Vec<_> = written.chain(plan.drop.iter().map(|path| format!("-{path}"))).collect();
    SHORT.iter().fold(words.join(" "), |text, (short, long)| text.replace(long, short))
}

fn store(held: &Held, id: &str, serial: u64) -> String {
    let role = if id == "main" { Role::Main } else { Role::Source(id.into()) };
    let set = set().with_proofs(release(serial)).unwrap();
    describe(&Plan::store(held, &Push::new(&AgentsJson, &role, &set).unwrap()))
}

#[test]
fn each_push_has_its_plan() {
    let unsigned = Held {
        current: place(
            0,
            "MAIN MAIN.ed25519.000.sig KEY S/a.json S/a.json.0x7001.proof S/a.b.yaml",
        ),
        waiting: None,
    };
    let released = Held {
        current: place(1, "MAIN RELEASE KEY S/a.yaml S/b.yaml S/old.yaml"),
        waiting: Some(place(2, "RELEASE S/a.yaml")),
    };
    for (held, id, serial, expected) in [
        (&unsigned, "a", 0, "+S/a.yaml -S/a.json -S/a.json.0x7001.proof"),
        (&unsigned, "main", 0, "+MAIN -MAIN.ed25519.000.sig"),
        (&unsigned, "a", 1, "+WAIT/RELEASE +WAIT/S/a.yaml"),
        (&released, "a", 1, "+RELEASE +S/a.yaml -S/old.yaml"),
        (&released, "main", 1, "+MAIN +RELEASE -S/old.yaml"),
        (&released, "main", 0, "+MAIN -RELEASE"),
        (&released, "b", 2, "+WAIT/RELEASE +WAIT/S/b.yaml"),
        (&released, "b", 3, "+WAIT/RELEASE +WAIT/S/b.yaml -WAIT"),
        (&released, "b", 0, "+WAIT/S/b.yaml -WAIT"),
        (
            &released,
            "main",
            2,
            "+MAIN +RELEASE S/a.yaml<WAIT/S/a.yaml -WAIT -KEY -S/b.yaml -S/old.yaml",
        ),
    ] {
        assert_eq!(store(held, id, serial), expected, "{id} of release {serial}");
    }
}

#[test]
fn a_replacement_drops_every_other_stored_file_and_all_that_waits() {
    let held =
        Held { current: place(1, "MAIN RELEASE KEY S/a.yaml"), waiting: Some(place(2, "RELEASE")) };
    let files = BTreeMap::from([(long("MAIN"), Bytes::new())]);
    assert_eq!(describe(&Plan::replace(&held, &files)), "+MAIN -WAIT -RELEASE -KEY -S/a.yaml");
}
