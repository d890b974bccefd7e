//! What released commits stored still opens whole. `tests/stored/README.md` describes the samples.

use std::fs;
use std::path::Path;

use npamp_crypto::Digest;
use npamp_map_agents_json::AgentsJson;
use npamp_net::{Client, Config, KeyAlg};
use npamp_store::{Home, Loader};
use npamp_testkit::web::Host;
use serde_json::{Value, json};

use crate::support::*;

const FIRST: &str = "89cd4a1";
const SECOND: &str = "4ddc0e2";
const POLICY: &str = "--trust keys/root.pub.pem --release tides";
const SOURCE: &str = "tides é/1";
const BINDING_ENDS: &str = "2098-01-01T00:00:00Z";
const RELEASE_ENDS: &str = "2099-01-01T00:00:00Z";

/// A copy of one commit's samples, with an empty home.
fn samples(commit: &str) -> Sandbox {
    let it = Sandbox::new(env!("CARGO_BIN_EXE_npamp"));
    it.copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(commit), ".");
    it
}

/// The samples with the consumer's home.
fn consumer(commit: &str) -> Sandbox {
    let it = samples(commit);
    it.copy("homes/consumer", "home");
    it
}

/// The samples inside the project, as on a machine that has only cloned it.
fn clone() -> Sandbox {
    let it = samples(SECOND);
    it.copy("project", ".");
    it
}

/// The project on the machine that made it. Its state is kept under the digest of its path.
fn project() -> Sandbox {
    let it = clone();
    let root = npamp_os::files::real_path(it.path("")).unwrap();
    let key = Digest::sha256(root.as_os_str().as_encoded_bytes()).hex();
    it.copy("homes/project/projects/KEY", &format!("home/projects/{}", &key[..32]));
    it
}

fn remove(it: &Sandbox, path: &str) {
    let path = it.path(path);
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
}

#[track_caller]
fn edit(it: &Sandbox, path: &str, old: &str, new: &str) {
    let text = it.read(path);
    assert!(text.contains(old), "no {old:?} in {path}");
    it.write(path, text.replace(old, new));
}

/// Makes the origin of the pin `signed` offer one of the published folders.
fn offer(it: &Sandbox, folder: &str) {
    let _ = fs::remove_dir_all(it.path("origins/signed"));
    it.copy(folder, "origins/signed");
}

/// Asserts that `dir` verifies with `serial`, and has exactly the documents of the folder
/// `original`. Returns the report.
#[track_caller]
fn assert_holds(it: &Sandbox, dir: &str, original: &str, serial: u64) -> Value {
    let report = it.ok(&format!("verify {dir} {POLICY} --json")).json();
    let documents = report["documents"].as_array().unwrap();
    let expected = [(Value::Null, "agents.json"), (SOURCE.into(), "tides.yaml")];
    assert_eq!(documents.len(), expected.len(), "{dir}");
    for (document, (source, file)) in documents.iter().zip(expected) {
        let digest = Digest::sha256(it.read(&format!("{original}/{file}")).as_bytes()).hex();
        assert_eq!(document["source"], source, "{dir}");
        assert_eq!(document["digest"], format!("sha256:{digest}"), "{dir}");
        assert_eq!(
            document["release"],
            json!({ "name": "tides", "serial": serial, "expires": RELEASE_ENDS }),
            "{dir}"
        );
    }
    report
}

/// Asserts that `dir` holds all of the commit's `published`, with each of its proofs.
#[track_caller]
fn assert_whole(it: &Sandbox, commit: &str, dir: &str) {
    let report = assert_holds(it, dir, "published", 7);
    for document in report["documents"].as_array().unwrap() {
        assert_eq!(document["valid_until"], BINDING_ENDS, "{dir}");
        assert_eq!(document["signers"][0]["key"], id(it, "keys/working.pub.pem"), "{dir}");
    }
    let claims = it.ok(&format!("inspect {dir} --json")).json();
    assert_eq!(claims["bindings"][0]["not_before"], "2020-01-01T00:00:00Z", "{dir}");
    if commit == FIRST {
        let proofs = report["documents"][0]["proofs"].as_array().unwrap();
        for alg in ["0x0807", "0x7001"] {
            assert!(proofs.iter().any(|proof| proof["proof_alg"] == alg), "no {alg} in {dir}");
        }
    } else {
        assert_eq!(claims["bindings"][0]["names"], json!(["tides"]), "{dir}");
        assert_eq!(claims["revocations"][0]["key"], id(it, "keys/stolen.pub.pem"), "{dir}");
        assert_eq!(claims["revocations"][0]["serial"], 5, "{dir}");
        assert_eq!(report["references"]["files"], 3, "{dir}");
        let mut bundle = it.command(&format!("get {dir} {POLICY} --bundle --source"));
        let bundled = Run::of(bundle.arg(SOURCE)).expect(0, "").json();
        assert_eq!(bundled["components"]["schemas"]["Tide"]["title"], "Tide 7", "{dir}");
    }
}

/// Asserts that a new mirror of `from` is whole.
#[track_caller]
fn assert_gives_all(it: &Sandbox, commit: &str, from: &str) {
    it.ok(&format!("mirror {from} copy {POLICY}"));
    assert_whole(it, commit, "copy");
    remove(it, "copy");
}

#[test]
fn public_keys_keep_their_handles() {
    for (commit, key, handle) in [
        (FIRST, "root", "bciqndvi33fdyxi3ehcpw5i6zwu4mzxcalpwxisv6xw75dksaqeoxqda"),
        (FIRST, "ml", "bciqaj7jxi35djwhjo7inqrbeptzkztmzulimhcdtcsfy5zqfmdiwfby"),
        (SECOND, "root", "bciqnxzatqwxjsqo3iqshjw6hx7dmufi5hy7lxa4ktvhuo2zwcr7ttoa"),
    ] {
        assert_eq!(id(&samples(commit), &format!("keys/{key}.pub.pem")), handle);
    }
}

#[test]
fn raw_signatures_verify_by_key_and_by_handle() {
    let it = samples(FIRST);
    for (path, key, documents) in
        [("signed", "root", 2), ("signed/agents.json --keep-external", "ml", 1)]
    {
        let file = format!("keys/{key}.pub.pem");
        let handle = id(&it, &file);
        for trusted in [&file, &handle] {
            let report = it.ok(&format!("verify {path} --trust {trusted} --json")).json();
            let found = report["documents"].as_array().unwrap();
            assert_eq!(found.len(), documents);
            assert!(found.iter().all(|document| document["vouched_by"] == json!([handle])));
        }
    }
    edit(&it, "signed/agents.json", "Tide tables", "Other tables");
    it.exits(5, "", "verify signed --trust keys/root.pub.pem");
    it.exits(5, "", "verify signed/agents.json --keep-external --trust keys/ml.pub.pem");
}

#[test]
fn raw_signatures_in_a_stored_folder_verify() {
    let it = samples(FIRST);
    for dir in ["mirrored", "received"] {
        remove(&it, &format!("{dir}/agents.json.release.json"));
        let report = it.ok(&format!("verify {dir} --trust keys/root.pub.pem --json")).json();
        assert_eq!(report["documents"][1]["source"], SOURCE);
        assert_eq!(report["documents"][1]["valid_until"], BINDING_ENDS);
    }
}

#[test]
fn a_hybrid_release_verifies_by_handles_alone() {
    let it = samples(FIRST);
    let [root, ml] = ["root", "ml"].map(|key| id(&it, &format!("keys/{key}.pub.pem")));
    let verify = format!("verify older --trust {root} --trust {ml} --release tides --json");
    let report = it.ok(&verify).json();
    let vouching = report["documents"][1]["vouched_by"].as_array().unwrap();
    assert!(vouching.contains(&root.into()) && vouching.contains(&ml.into()), "{vouching:?}");
    assert_holds(&it, "older", "older", 6);
}

#[test]
fn a_publishers_folder_is_served_and_its_serial_counts() {
    for commit in [FIRST, SECOND] {
        let it = samples(commit).with_keys();
        assert_whole(&it, commit, "published");
        assert_gives_all(&it, commit, &it.serve("serve published").locator);

        it.ok("bind published --root ml.key.pem --key ed.pub.pem");
        it.exits(2, "", "publish published --name tides --key ed.key.pem --serial 7");
        it.ok("publish published --name tides --key ed.key.pem --serial 8");
    }
}

#[test]
fn a_scoped_binding_counts_for_no_other_name() {
    let it = samples(SECOND);
    it.ok("verify misnamed --trust keys/working.pub.pem --release other");
    it.exits(5, "", "verify misnamed --trust keys/root.pub.pem --release other");
}

#[test]
fn a_listing_covers_the_referenced_file() {
    for (dir, file) in
        [("published", "schemas/tide.yaml"), ("mirrored", "npamp/tree/schemas/tide.yaml")]
    {
        let it = samples(SECOND);
        it.ok(&format!("verify {dir} {POLICY}"));
        edit(&it, &format!("{dir}/{file}"), "Tide 7", "Tide 9");
        it.exits(5, "", &format!("verify {dir} {POLICY}"));
    }
}

#[test]
fn a_web_mirrors_links_resolve() {
    let bundled = samples(SECOND).ok("get web-mirrored --bundle").json();
    assert_eq!(bundled["components"]["schemas"]["Tide"], json!({ "title": "Tide 1" }));
}

#[test]
fn a_revocation_refuses_its_key_wherever_it_was_stored() {
    for dir in ["published", "mirrored", "exported"] {
        let it = samples(SECOND);
        assert_holds(&it, "stolen", "stolen", 900);
        it.ok(&format!("get {dir} {POLICY}"));
        it.exits(5, "", &format!("get stolen {POLICY}"));
    }
}

#[test]
fn a_homes_code_points_are_those_of_the_locator() {
    let it = consumer(FIRST);
    // Drawing for another mapping rewrites the file.
    it.write("other/openapi.yaml", it.read("published/tides.yaml"));
    drop(it.serve("serve other"));
    let locator = it.serve("serve published").locator.clone();
    for parameter in ["binding-tag=0x1cfb", "protocol-id=0x4e"] {
        assert!(locator.split(['?', '&']).any(|found| found == parameter), "{locator}");
    }
}

#[test]
fn a_homes_serial_refuses_a_rollback() {
    for commit in [FIRST, SECOND] {
        samples(commit).ok(&format!("get older {POLICY}"));
        let it = consumer(commit).with_keys();
        it.exits(5, "", &format!("get older {POLICY}"));

        // Another publisher's release rewrites the history.
        it.write("other/openapi.yaml", it.read("older/tides.yaml"));
        it.ok("publish other --name other --key ed.key.pem");
        it.ok("get other --trust ed.pub.pem --release other");
        it.exits(5, "", &format!("get older {POLICY}"));
        it.ok(&format!("get published {POLICY}"));
    }
}

/// The owner signed serial 7 and a thief 900, and the revocation's is 5.
#[test]
fn a_homes_signers_keep_the_owners_serial_from_being_lowered() {
    consumer(SECOND).exits(5, "", &format!("get older {POLICY}"));
    let it = consumer(SECOND);
    remove(&it, "home/signers.json");
    it.ok(&format!("get older {POLICY}"));
}

#[test]
fn a_homes_revocation_refuses_its_key() {
    let it = consumer(SECOND);
    it.exits(5, "", &format!("get stolen {POLICY}"));
    it.exits(5, "", &format!("verify stolen {POLICY}"));
    let it = consumer(SECOND);
    remove(&it, "home/revocations.json");
    it.ok(&format!("get stolen {POLICY}"));
}

#[test]
fn a_stored_folder_is_served_refuses_a_rollback_and_is_replaced() {
    for (commit, dir) in [(FIRST, "mirrored"), (FIRST, "received"), (SECOND, "mirrored")] {
        let it = samples(commit);
        assert_whole(&it, commit, dir);
        assert_gives_all(&it, commit, &it.serve(&format!("serve {dir}")).locator);

        // With an empty home, only the folder knows the serial.
        let it = samples(commit);
        it.exits(5, "", &format!("mirror older {dir} {POLICY}"));
        assert_whole(&it, commit, dir);
        it.ok(&format!("mirror newer {dir} {POLICY}"));
        assert_holds(&it, dir, "newer", 8);
        let files = snapshot(&it.path(dir));
        assert!(!files.keys().any(|path| path.ends_with("tide.yaml")), "{:?}", files.keys());
    }
}

#[test]
fn waiting_sources_go_into_place_with_their_main_document() {
    for (commit, release, serial) in
        [(FIRST, "newer", 8), (SECOND, "older", 6), (SECOND, "newer", 8)]
    {
        let it = samples(commit);
        let receiver = it.serve(&format!("receive waiting --allow {} {POLICY}", id(&it, "")));
        push_main_alone(&it, release, &receiver);
        assert_holds(&it, "waiting", release, serial);
    }
}

/// The command would send the source again.
#[tokio::main]
async fn push_main_alone(it: &Sandbox, dir: &str, receiver: &Daemon) {
    let identity = Home::new(it.path("home")).identity(KeyAlg::Ed25519).unwrap();
    let bundle = Loader::new(AgentsJson).load_path(&it.path(dir)).unwrap().bundle;
    let client = Client::new(Config::new(identity), AgentsJson);
    let remote = client.connect(&receiver.locator.parse().unwrap()).await.unwrap();
    remote.push(bundle.main).await.unwrap();
}

#[test]
fn an_export_is_fetched_by_its_index_alone() {
    for dir in ["exported", "bucket/apis/tides"] {
        let it = samples(SECOND);
        it.copy(format!("{dir}/npamp"), "site/npamp");
        let host = Host::http(it.path("site"));
        assert_gives_all(&it, SECOND, &host.url("/"));
    }
}

#[test]
fn the_next_export_removes_the_proofs_that_the_index_names() {
    let it = samples(SECOND);
    assert_whole(&it, SECOND, "exported");
    it.ok("export newer exported");
    assert!(!it.path("exported/agents.json.tree.json").exists());
    let host = Host::http(it.path("exported"));
    it.ok(&format!("mirror {} copy {POLICY}", host.url("/")));
    assert_holds(&it, "copy", "newer", 8);
}

#[cfg(feature = "s3")]
#[test]
fn a_bucket_is_served_refuses_a_rollback_and_is_replaced() {
    for (commit, prefix) in [(FIRST, ""), (SECOND, ""), (SECOND, "apis/tides/npamp/")] {
        let it = samples(commit);
        let s3 = npamp_testkit::web::S3::in_memory();
        for (path, octets) in snapshot(&it.path("bucket")) {
            let key = &npamp_os::files::with_slashes(path.strip_prefix(it.path("bucket")).unwrap());
            if key.starts_with(prefix) {
                s3.write(key, octets);
            }
        }
        let command = |line: &str| {
            let mut command = it.command(line);
            command.env("AWS_ENDPOINT", s3.endpoint());
            command
        };
        let replica = || Daemon::server(&mut command("serve s3://docs/apis"));
        Run::of(&mut command("export older s3://docs/apis/tides")).expect(1, "");
        assert_gives_all(&it, commit, &replica().entry("tides"));

        Run::of(&mut command("export newer s3://docs/apis/tides")).expect(0, "");
        let replica = replica();
        it.ok(&format!("mirror {} copy {POLICY}", replica.entry("tides")));
        assert_holds(&it, "copy", "newer", 8);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_project_matches_its_lock_and_its_origins() {
    let it = project();
    it.ok("sync --offline");
    assert_whole(&it, SECOND, "pinned/signed");
    offer(&it, "published");
    it.copy("project/pinned/plain", "origins/plain");
    remove(&it, "origins/plain/.npamp");
    assert_eq!(it.ok("diff --json").json()["changes"], json!([]));

    remove(&it, "pinned");
    it.exits(5, "", "sync --offline");
    it.ok("sync");
    it.ok("sync --offline");
    assert_whole(&it, SECOND, "pinned/signed");
    for file in ["pinned/plain/openapi.yaml", "pinned/tools/tools.json"] {
        assert_eq!(it.read(file), it.read(&format!("project/{file}")));
    }
}

#[test]
fn a_second_copy_of_a_tree_goes_at_the_next_change() {
    let it = project();
    it.write("mirrored/notes.md", "mine");
    it.ok(&format!("mirror newer mirrored {POLICY}"));
    offer(&it, "newer");
    it.exits(6, "", "diff signed");
    let digest = it.exits(6, "", "diff signed --json").json()["candidates"][0]["digest"].clone();
    it.ok(&format!("approve signed@{}", digest.as_str().unwrap()));
    it.ok("sync --offline");
    for dir in ["mirrored", "pinned/signed"] {
        assert_eq!(
            it.read(&format!("{dir}/schemas/tide.yaml")),
            it.read("newer/schemas/tide.yaml")
        );
        assert!(!it.path(&format!("{dir}/npamp/tree")).exists());
        assert_holds(&it, dir, "newer", 8);
    }
    assert_eq!(it.read("mirrored/notes.md"), "mine");
    assert!(!it.path(".npamp-aside").exists() && !it.path("mirrored/.npamp-aside").exists());
}

#[test]
fn a_locks_digests_cover_each_pin() {
    for (file, old) in [
        ("plain/openapi.yaml", "Tides"),
        ("signed/npamp/tree/schemas/tide.yaml", "Tide"),
        ("tools/tools.json", "The next tide"),
    ] {
        let it = clone();
        it.ok("sync --offline");
        edit(&it, &format!("pinned/{file}"), old, "Other");
        it.exits(5, "", "sync --offline");
    }
}

#[test]
fn a_locks_policy_refuses_an_edited_one() {
    let [root, working] =
        ["root", "working"].map(|key| id(&clone(), &format!("keys/{key}.pub.pem")));
    for (old, new) in [
        (&root[..], &working[..]),
        ("threshold = 1", "threshold = 2"),
        ("release = \"tides\"", ""),
        ("mapping = \"openapi\"", "mapping = \"oasf\""),
    ] {
        let it = clone();
        it.ok("sync --offline");
        edit(&it, "npamp.toml", old, new);
        it.exits(5, "", "sync --offline");
    }
}

#[test]
fn a_locks_serial_refuses_a_rollback() {
    let it = clone();
    offer(&it, "older");
    it.exits(5, "", "diff signed");
    offer(&it, "newer");
    it.exits(6, "", "diff signed");
}

#[test]
fn a_locks_signer_can_be_revoked() {
    let it = clone();
    it.ok("sync --offline");
    it.copy("working-revoked", "newer");
    it.exits(5, "", &format!("get newer {POLICY}"));
    it.exits(5, "", "sync --offline");
}

#[test]
fn a_locks_expiry_is_warned_of() {
    const PAST: &str = "2021-02-03T00:00:00Z";
    let it = clone();
    edit(&it, "npamp.lock", BINDING_ENDS, PAST);
    it.exits(0, PAST, "sync --offline");
}

#[test]
fn a_pins_size_limit_counts() {
    let it = clone();
    let padded = |len| it.read("newer/tides.yaml") + "#" + &" ".repeat(len) + "\n";
    it.write("origins/plain/openapi.yaml", padded(1000));
    it.exits(6, "", "diff plain");
    it.write("origins/plain/openapi.yaml", padded(1 << 20));
    it.exits(1, "", "diff plain");
}

#[test]
fn candidates_are_approved_by_the_digests_that_were_shown() {
    clone().exits(1, "", "approve plain");
    let it = project();
    it.ok("approve plain@278d9b42c3189a47 signed@bd4f1759d3c6fc02");
    it.ok("sync --offline");
    assert!(it.read("pinned/plain/openapi.yaml").contains("version: \"2\""));
    assert_holds(&it, "pinned/signed", "newer", 8);

    // The candidate's serial and signer went into the lock.
    remove(&it, "home");
    offer(&it, "published");
    it.exits(5, "", "diff signed");
    it.copy("working-revoked", "newer");
    it.exits(5, "", &format!("get newer {POLICY}"));
    it.exits(5, "", "sync --offline");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn an_allowed_command_runs() {
    clone().exits(1, "", "diff tools");
    let it = project();
    it.ok("diff tools");
    edit(&it, "server.sh", "The next tide", "The last tide");
    it.exits(6, "", "diff tools");
}
