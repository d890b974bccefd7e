use std::time::UNIX_EPOCH;

use npamp_cc_doc::{DocumentSet, Mapping, Proof, Role};
use npamp_crypto::{DigestAlg, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_model::Format;
use npamp_trust::{Refusal, Release};

use super::*;
use crate::contents::{Place, StoredFile};

/// agents.json, with the restricted source `secret`.
struct Restricted;

impl Mapping for Restricted {
    fn name(&self) -> &'static str {
        "restricted"
    }

    fn file_name(&self) -> &'static str {
        AgentsJson.file_name()
    }

    fn restricted_sources(&self) -> &'static [&'static str] {
        &["secret"]
    }
}

impl Format for Restricted {}

fn set() -> DocumentSet {
    DocumentSet::new("id", "application/yaml", "x".into(), DigestAlg::SHA256, &Registry::default())
        .unwrap()
}

/// A release of the sources `a`, `b` and `secret`. Serial 0 stands for no release.
fn release(serial: u64) -> Option<Proof> {
    let mut bundle = Bundle::new(set());
    bundle.sources.extend(["a", "b", "secret"].map(|id| (id.to_owned(), set().into())));
    let release = Release::draft(&Restricted, &bundle, "api", serial, UNIX_EPOCH).unwrap();
    (serial > 0).then(|| release.to_proof())
}

/// A file marked `!` has another digest than the releases list.
fn place(serial: u64, files: &str) -> Place {
    let file = |word: &str| {
        let sha256 = if word.starts_with('!') { "0".repeat(64) } else { set().sha256().hex() };
        (long(word.trim_start_matches('!')), StoredFile { len: 5000, sha256: Some(sha256) })
    };
    Place {
        release: release(serial).map(|proof| proof.octets),
        files: files.split_whitespace().map(file).collect(),
    }
}

fn held<const N: usize>(current: Place, rooms: [(u64, Place); N]) -> Contents {
    Contents { current, rooms: rooms.into(), ..Contents::default() }
}

const SHORT: [(&str, &str); 5] = [
    ("RELEASE", "agents.json.release.json"),
    ("MAIN", "agents.json"),
    ("KEY", "ed25519.0123456789abcdef.pub.pem"),
    ("WAIT", ".npamp-waiting"),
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

fn plan(held: &Contents, id: &str, serial: u64, limit: u64) -> Result<Plan, Error> {
    let role = if id == "main" { Role::Main } else { Role::Source(id.into()) };
    let set = set().with_proofs(release(serial)).unwrap();
    Push::new(&Restricted, &role, &set, None)?.plan(held, limit)
}

#[test]
fn each_push_has_its_plan() {
    let unsigned = held(
        place(0, "MAIN MAIN.ed25519.000.sig KEY S/a.json S/a.json.0x7001.proof S/a.b.yaml"),
        [],
    );
    let released = held(
        place(1, "MAIN RELEASE KEY S/a.yaml S/b.yaml S/old.yaml"),
        [(0, place(2, "RELEASE S/a.json S/a.json.0x7001.proof !S/b.yaml"))],
    );
    let outdated = held(
        place(1, "MAIN RELEASE KEY !S/a.yaml S/b.json !S/b.yaml !S/secret.yaml"),
        [
            (3, place(0, "S/c.yaml")),
            (5, place(2, "RELEASE S/a.yaml")),
            (6, place(3, "RELEASE S/a.yaml S/b.yaml")),
            (9, place(4, "RELEASE KEY S/a.yaml S/b.yaml")),
        ],
    );
    #[rustfmt::skip]
    let cases = [
        // A source of what is in place goes straight in.
        (&unsigned, "a", 0, "+S/a.yaml -S/a.json -S/a.json.0x7001.proof"),
        (&released, "a", 1, "+RELEASE +S/a.yaml -S/old.yaml"),
        // Any other waits, with those of its release.
        (&unsigned, "a", 1, "+WAIT/RELEASE +WAIT/S/a.yaml"),
        (&released, "a", 2, "+WAIT/RELEASE +WAIT/S/a.yaml -WAIT/S/a.json -WAIT/S/a.json.0x7001.proof"),
        (&released, "b", 3, "+WAIT-1/RELEASE +WAIT-1/S/b.yaml"),
        (&released, "b", 0, "+WAIT-1/S/b.yaml"),
        (&outdated, "b", 5, "+WAIT-10/RELEASE +WAIT-10/S/b.yaml -WAIT-3"),
        // A main document without a release takes the sources that waited, or else keeps those there.
        (&unsigned, "main", 0, "+MAIN -MAIN.ed25519.000.sig"),
        (&released, "main", 0, "+MAIN -RELEASE"),
        (&outdated, "main", 0, "+MAIN S/c.yaml<WAIT-3/S/c.yaml -WAIT-3 -RELEASE -KEY -S/a.yaml -S/b.json -S/b.yaml -S/secret.yaml"),
        // One with a release takes exactly the sources that it lists.
        (&released, "main", 3, "+MAIN +RELEASE -S/old.yaml"),
        (&released, "main", 2, "+MAIN +RELEASE S/a.json<WAIT/S/a.json S/a.json.0x7001.proof<WAIT/S/a.json.0x7001.proof -WAIT -S/a.yaml -S/old.yaml"),
        (&outdated, "main", 3, "+MAIN +RELEASE S/a.yaml<WAIT-6/S/a.yaml S/b.yaml<WAIT-6/S/b.yaml -WAIT-6 -KEY -S/b.json -S/secret.yaml"),
        (&outdated, "main", 4, "+MAIN +RELEASE KEY<WAIT-9/KEY S/a.yaml<WAIT-9/S/a.yaml S/b.yaml<WAIT-9/S/b.yaml -WAIT-9 -S/b.json -S/secret.yaml"),
        (&outdated, "main", 1, "lacks a"),
        (&outdated, "main", 2, "lacks b"),
    ];
    for (held, id, serial, expected) in cases {
        let found = match plan(held, id, serial, u64::MAX) {
            Ok(plan) => {
                assert_eq!(plan.is_unseen(), expected.starts_with("+WAIT"), "{expected}");
                describe(&plan)
            }
            Err(Error::MissingSource { id }) => format!("lacks {id}"),
            Err(error) => panic!("{error}"),
        };
        assert_eq!(found, expected, "{id} of release {serial}");
    }
}

#[test]
fn what_waits_is_bounded_in_size_and_a_source_sent_again_counts_once() {
    let held = held(place(1, "RELEASE"), [(0, place(2, "RELEASE S/a.json S/b.yaml"))]);
    // Each of the two files pushed counts for 4,096 octets, and each that stays has 5,000.
    for (id, serial, size) in [("a", 3, 8192), ("a", 2, 13_192), ("secret", 2, 18_192)] {
        assert!(plan(&held, id, serial, size).is_ok());
        let refused = plan(&held, id, serial, size - 1);
        assert!(matches!(refused, Err(Error::WaitingTooLarge { limit }) if limit == size - 1));
    }
}

#[test]
fn a_release_of_another_format_is_refused() {
    struct Other;
    impl Mapping for Other {
        fn name(&self) -> &'static str {
            "other"
        }

        fn file_name(&self) -> &'static str {
            "other.json"
        }
    }
    impl Format for Other {}
    let set = set().with_proofs(release(1)).unwrap();
    let outcome = Push::new(&Other, &Role::Main, &set, None);
    assert!(matches!(outcome, Err(Error::Untrusted(Refusal::WrongFormat { .. }))));
}

#[test]
fn a_replacement_drops_every_other_stored_file_and_all_that_waits() {
    let held = held(place(1, "MAIN RELEASE KEY S/a.yaml"), [(0, place(2, "")), (1, place(3, ""))]);
    let files = BTreeMap::from([(long("MAIN"), Bytes::new())]);
    assert_eq!(
        describe(&Plan::replace(&held, &files, Layout::Usual)),
        "+MAIN -WAIT -WAIT-1 -RELEASE -KEY -S/a.yaml"
    );
}
