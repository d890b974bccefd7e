//! A working key is stolen, and taken back.

use std::fs;

use crate::support::*;

const POLICY: &str = "--trust ed.pub.pem --release api";
const REVOKED: &str = "it has revoked the signer";

/// `api` has the owner's release under the key `stolen`, and `thief` the highest serial under the same.
fn theft() -> Sandbox {
    let it = sandbox();
    for key in ["stolen", "fresh"] {
        it.ok(&format!("keygen --alg ed25519 --out {key}"));
    }
    it.ok("bind api --root ed.key.pem --key stolen.pub.pem");
    it.ok("publish api --name api --key stolen.key.pem");
    it.copy(it.path("api"), "thief");
    write_api(&it, "thief", 666);
    it.ok(&format!("publish thief --name api --key stolen.key.pem --serial {}", u64::MAX));
    it
}

fn recover(it: &Sandbox, dir: &str) {
    it.exits(0, "publish again", &format!("revoke {dir} --root ed.key.pem --key stolen.pub.pem"));
    it.ok(&format!("bind {dir} --root ed.key.pem --key fresh.pub.pem"));
    write_api(it, dir, 2);
    it.ok(&format!("publish {dir} --name api --key fresh.key.pem --strict"));
}

fn revocation(it: &Sandbox, dir: &str) -> std::path::PathBuf {
    let mut files = snapshot(&it.path(dir)).into_keys();
    files.find(|file| file.to_str().unwrap().ends_with(".revocation.json")).unwrap()
}

#[test]
fn the_owner_wins_back_a_consumer_who_accepted_the_thief() {
    let it = theft();
    it.ok("publish api --name api --key ed.key.pem --serial 4000000000");
    fs::rename(it.path("api"), it.path("ahead")).unwrap();
    it.copy(it.path("thief"), "api");
    write_api(&it, "older", 0);
    it.ok("publish older --name api --key ed.key.pem --serial 1000");

    let thief = it.serve("serve thief");
    let mirror = |from: &str| format!("mirror {from} copy {POLICY}");
    it.ok(&mirror(&thief.locator));
    assert_eq!(it.read("copy/agents.json"), manifest(666));
    it.exits(5, "rolled back", &mirror("ahead"));

    // The thief has had the owner's folder too.
    recover(&it, "api");
    let owner = it.serve("serve api");
    it.ok(&mirror(&owner.locator));
    it.exits(5, REVOKED, &mirror(&thief.locator));
    it.exits(5, REVOKED, &format!("get {} {POLICY} --source a", thief.locator));
    it.exits(5, REVOKED, &format!("verify thief {POLICY}"));
    it.exits(5, "rolled back", &mirror("older"));
    assert_eq!(it.read("copy/agents.json"), manifest(2));
    it.ok(&mirror(&owner.locator));
}

#[test]
fn a_revocation_is_remembered_even_if_the_documents_were_refused() {
    for from in ["api", "site"] {
        let it = theft();
        it.ok("revoke api --root ed.key.pem --key stolen.pub.pem");
        it.ok("export api site");
        it.exits(5, REVOKED, &format!("get {from} {POLICY}"));
        it.exits(5, REVOKED, &format!("get thief {POLICY}"));
    }
}

#[test]
fn it_covers_raw_signatures() {
    let it = theft();
    fs::remove_file(it.path("thief/agents.json.release.json")).unwrap();
    it.ok("sign thief --key stolen.key.pem");
    it.exits(0, "checked signature", "get thief --trust ed.pub.pem");
    recover(&it, "api");
    it.against("api", &format!("get @ --trust {}", id(&it, "ed.pub.pem")));
    it.exits(5, REVOKED, "get thief --trust ed.pub.pem");
}

#[test]
fn a_folder_lowers_and_remembers_without_any_history() {
    let it = theft();
    write_api(&it, "older", 0);
    it.ok("publish older --name api --key ed.key.pem --serial 1000");
    // The thief leaves the key out of the envelope, so that only its binding names it.
    let mut release: serde_json::Value =
        serde_json::from_str(&it.read("thief/agents.json.release.json")).unwrap();
    release["signatures"][0].as_object_mut().unwrap().remove("publicKey");
    it.write("thief/agents.json.release.json", release.to_string());
    it.ok("sign thief --key stolen.key.pem");
    it.ok(&format!("mirror thief copy {POLICY}"));

    recover(&it, "api");
    fs::copy(revocation(&it, "api"), it.path("older/a.revocation.json")).unwrap();
    for (status, message, from) in
        [(5, "rolled back", "older"), (0, "", "api"), (5, REVOKED, "thief")]
    {
        fs::remove_dir_all(it.path("home")).unwrap();
        it.exits(status, message, &format!("mirror {from} copy {POLICY}"));
    }
}

#[test]
fn a_mirror_that_trusts_nobody_passes_it_on() {
    let it = theft();
    recover(&it, "api");
    it.ok("mirror api relay");
    it.ok("export relay site");
    it.against("site", &format!("get @ {POLICY}"));
    it.exits(5, REVOKED, &format!("get thief {POLICY}"));
}

#[test]
fn a_receiver_takes_the_owner_back() {
    let it = theft();
    let inbox = it.serve(&format!("receive inbox --allow {} {POLICY}", id(&it, "")));
    let push = |dir: &str| format!("push {dir} {}", inbox.locator);
    it.ok(&push("thief"));
    recover(&it, "api");
    it.ok(&push("api"));
    it.exits(4, REVOKED, &push("thief"));
    assert_eq!(it.read("inbox/agents.json"), manifest(2));
}

#[test]
fn a_running_watch_takes_the_owner_back() {
    let it = theft();
    let server = it.serve("serve thief");
    let watcher =
        Daemon::start(&mut it.command(&format!("watch {} -o copy.json {POLICY}", server.locator)));
    let holds =
        |version| soon(|| fs::read_to_string(it.path("copy.json")).ok() == Some(manifest(version)));
    assert!(holds(666));
    it.copy(it.path("thief"), "again");
    recover(&it, "thief");
    assert!(holds(2));

    fs::remove_file(revocation(&it, "thief")).unwrap();
    it.copy(it.path("again"), "thief");
    watcher.await_log(REVOKED);
    assert!(holds(2));
}

#[test]
fn a_pin_with_a_revoked_signer_is_reported_until_the_owner_is_approved() {
    let it = theft();
    it.ok(&format!("add api thief {POLICY}"));
    it.copy(it.path("thief"), "again");
    it.ok("revoke thief --root ed.key.pem --key stolen.pub.pem");
    it.exits(5, "pin api was signed by", "diff");
    it.exits(5, "has revoked", "sync");
    it.exits(5, "has revoked", "sync --offline");

    // The same documents, so only the signer differs.
    it.ok("bind thief --root ed.key.pem --key fresh.pub.pem");
    it.ok("publish thief --name api --key fresh.key.pem");
    let changes = it.exits(6, "has revoked", "diff --json").json()["changes"].clone();
    assert_eq!(changes[0]["old"], id(&it, "stolen.pub.pem"));
    it.ok("approve api");
    it.ok("sync");
    it.ok("diff");

    // The project's own files carry it to a machine that never saw it.
    fs::remove_dir_all(it.path("home")).unwrap();
    fs::remove_dir_all(it.path("thief")).unwrap();
    it.copy(it.path("again"), "thief");
    it.exits(5, REVOKED, "diff");
}

#[test]
fn a_candidate_cannot_be_approved_once_its_signer_is_revoked() {
    let it = theft();
    it.copy(it.path("api"), "origin");
    it.ok(&format!("add api origin {POLICY}"));
    it.copy(it.path("thief"), "origin");
    it.exits(6, "", "diff");
    recover(&it, "api");
    it.ok(&format!("get api {POLICY}"));
    it.exits(5, "has revoked", "approve api");
    assert_eq!(it.read("pinned/api/agents.json"), manifest(1));
}

#[test]
fn a_revoked_key_signs_nothing_more_in_that_folder() {
    let it = theft();
    it.ok(&format!("revoke api --root ed.key.pem --key {} --serial 7", id(&it, "stolen.pub.pem")));
    let before = snapshot(&it.path("api"));
    for line in [
        "publish api --name api --key stolen.key.pem",
        "sign api --key stolen.key.pem",
        "bind api --root ed.key.pem --key stolen.pub.pem",
        "countersign api --key stolen.key.pem --trust ed.pub.pem",
    ] {
        it.exits(1, "has revoked", line);
    }
    it.exits(0, "count as 7", "revoke api --root ed.key.pem --key stolen.pub.pem");
    it.exits(
        2,
        "below 2^53",
        "revoke api --root ed.key.pem --key stolen.pub.pem --serial 9007199254740992",
    );
    assert_eq!(snapshot(&it.path("api")), before);
    it.exits(2, "above the last one, 7", "publish api --name api --key ed.key.pem --serial 7");
    it.ok("publish api --name api --key ed.key.pem --serial 8");
}

#[test]
fn consumers_of_a_stolen_root_are_sent_for_the_next_one() {
    let it = theft();
    let get = |root: &str| format!("get site --trust {root} --release api");
    let handle = it.ok("id ed.pub.pem").stdout;
    it.ok("export thief site");
    it.ok(&get("ed.pub.pem"));

    // The owner has restored the documents, and left the thief's release.
    write_api(&it, "thief", 2);
    it.ok("revoke thief --root ed.key.pem --key ed.pub.pem");
    it.ok("bind thief --root ml.key.pem --key fresh.pub.pem --name api");
    it.ok("publish thief --name api --key fresh.key.pem");
    it.ok("export thief site");

    it.exits(5, "for their new key", &get("ed.pub.pem"));
    it.exits(5, "for their new key", &get(handle.trim()));
    assert_eq!(it.ok(&get("ml.pub.pem")).stdout, manifest(2));
}

#[test]
fn a_likely_mistake_is_refused_or_warned_of() {
    let it = theft();
    let before = snapshot(&it.path("api"));
    it.exits(1, "check --root and --key", "revoke api --root ml.key.pem --key stolen.pub.pem");
    it.exits(1, "check --root and --key", "revoke api --root ed.key.pem --key fresh.pub.pem");
    assert_eq!(snapshot(&it.path("api")), before);
    it.ok(&format!("verify api {POLICY}"));
    it.exits(
        0,
        "only with the documents of its own folder",
        "revoke . --root ed.key.pem --key stolen.pub.pem",
    );
    it.exits(0, "revokes itself", "revoke api --root ed.key.pem --key ed.pub.pem");
    it.exits(5, "it has revoked itself", &format!("verify api {POLICY}"));

    write_api(&it, "small", 1);
    it.ok("revoke small --root ed.key.pem --key stolen.pub.pem --force");
    it.exits(1, "that of a revocation", "publish small --name api --key ed.key.pem --serial 2");
}

#[test]
fn a_damaged_revocation_stops_every_command_and_changes_nothing() {
    let it = theft();
    recover(&it, "api");
    let file = revocation(&it, "api");
    let good = fs::read_to_string(&file).unwrap();
    let name = file.file_name().unwrap().to_str().unwrap();
    let mut forged: serde_json::Value = serde_json::from_str(&good).unwrap();
    forged["signatures"][0]["sig"] = format!("{}==", "A".repeat(86)).into();
    for damaged in [&good[..good.len() / 2], "", &forged.to_string(), &good.replace(".v1+", ".v2+")]
    {
        fs::write(&file, damaged).unwrap();
        let before = snapshot(&it.path("api"));
        it.exits(5, name, &format!("mirror api copy {POLICY}"));
        it.exits(5, name, &format!("verify api {POLICY}"));
        it.exits(1, name, "publish api --name api --key fresh.key.pem");
        it.exits(1, name, "export api site");
        it.exits(1, name, "serve api");
        assert_eq!(snapshot(&it.path("api")), before);
        assert!(!it.path("copy/agents.json").exists());
    }
    fs::write(&file, format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap();
    it.ok(&format!("get api {POLICY}"));
    it.exits(5, REVOKED, &format!("get thief {POLICY}"));

    it.write("home/revocations.json", "{");
    it.exits(1, "revocations.json", &format!("get thief {POLICY}"));
}

/// Runs `line` as a machine that has seen nothing.
#[track_caller]
fn afresh(it: &Sandbox, status: i32, message: &str, line: &str) {
    drop(fs::remove_dir_all(it.path("home")));
    it.exits(status, message, line);
}

fn edit_json(it: &Sandbox, file: &str, edit: impl FnOnce(&mut serde_json::Value)) {
    let mut json = serde_json::from_str(&it.read(file)).unwrap();
    edit(&mut json);
    it.write(file, json.to_string());
}

/// `origin` gets the owner's next release, from a server that strips the revocation.
fn strip(it: &Sandbox, version: u32) {
    write_api(it, "api", version);
    it.ok("publish api --name api --key fresh.key.pem");
    it.copy(it.path("api"), "origin");
    fs::remove_file(revocation(it, "origin")).unwrap();
}

#[test]
fn a_folder_keeps_a_revocation_that_a_later_release_lacks() {
    let it = theft();
    recover(&it, "api");
    it.ok(&format!("mirror api copy {POLICY}"));
    let inbox = it.serve(&format!("receive inbox --allow {} {POLICY}", id(&it, "")));
    it.ok(&format!("push api {}", inbox.locator));
    strip(&it, 3);
    it.ok(&format!("push origin {}", inbox.locator));
    it.ok(&format!("mirror origin copy {POLICY}"));
    for dir in ["copy", "inbox"] {
        assert_eq!(it.read(&format!("{dir}/agents.json")), manifest(3));
        afresh(&it, 5, REVOKED, &format!("mirror thief {dir} {POLICY}"));
    }
}

#[test]
fn a_pin_keeps_a_revocation_that_a_later_release_lacks() {
    let it = theft();
    recover(&it, "api");
    it.copy(it.path("api"), "origin");
    it.ok(&format!("add api origin {POLICY}"));
    strip(&it, 3);
    it.exits(6, "", "diff");
    it.ok("approve api");
    it.ok("sync --offline");

    // A renewal that `sync` fetches keeps it too.
    strip(&it, 3);
    fs::remove_file(it.path("pinned/api/agents.json.release.json")).unwrap();
    it.ok("sync");
    it.copy(it.path("thief"), "origin");
    afresh(&it, 5, REVOKED, "diff");
}

#[test]
fn a_thief_s_signature_on_the_owner_s_release_allows_no_rollback() {
    let it = theft();
    recover(&it, "api");
    it.copy(it.path("api"), "older");
    write_api(&it, "api", 3);
    it.ok("publish api --name api --key fresh.key.pem");

    let file = revocation(&it, "api");
    fs::rename(&file, it.path("aside")).unwrap();
    it.ok("countersign api --key stolen.key.pem --trust fresh.pub.pem");
    fs::rename(it.path("aside"), &file).unwrap();
    it.ok(&format!("mirror api copy {POLICY}"));
    it.exits(5, "rolled back", &format!("get older {POLICY}"));
    afresh(&it, 5, "rolled back", &format!("mirror older copy {POLICY}"));
}

#[test]
fn a_root_that_revokes_itself_lowers_all_that_was_signed_for_it() {
    let policy = "--trust ed.pub.pem --trust ml.pub.pem --threshold 1 --release api";
    for signer in ["stolen", "ed"] {
        let it = theft();
        fs::remove_file(it.path("thief/agents.json.release.json")).unwrap();
        it.ok(&format!("publish thief --name api --key {signer}.key.pem --serial {}", u64::MAX));
        it.copy(it.path("thief"), "api");
        if signer == "ed" {
            edit_json(&it, "thief/agents.json.release.json", |release| {
                release["signatures"][0].as_object_mut().unwrap().remove("publicKey");
            });
        }
        it.ok(&format!("mirror thief copy {policy}"));

        it.exits(0, "publish again with another", "revoke api --root ed.key.pem --key ed.pub.pem");
        it.ok("publish api --name api --key ml.key.pem");
        it.ok(&format!("mirror api copy {policy}"));
    }
}

#[test]
fn a_revocation_that_the_thief_left_does_not_stop_the_owner() {
    let it = theft();
    it.ok("revoke thief --root stolen.key.pem --key ed.pub.pem --force");
    it.exits(1, "not your root", "publish thief --name api --key ed.key.pem");
    recover(&it, "thief");
    it.ok(&format!("verify thief {POLICY}"));
}

#[test]
fn an_owner_who_rotated_before_revoking_is_told_to_publish_again() {
    let it = theft();
    it.ok(&format!("get thief {POLICY}"));
    it.ok("bind api --root ed.key.pem --key fresh.pub.pem");
    fs::remove_file(it.path("api/agents.json.release.json")).unwrap();
    it.ok("publish api --name api --key fresh.key.pem --serial 5");
    it.exits(
        0,
        "lower serial than the revocation",
        "revoke api --root ed.key.pem --key stolen.pub.pem",
    );
    it.exits(5, "rolled back", &format!("get api {POLICY}"));
    it.ok("publish api --name api --key fresh.key.pem");
    it.ok(&format!("get api {POLICY}"));
}

#[test]
fn a_thief_s_release_that_was_stored_unchecked_with_its_revocation_is_lowered() {
    let it = theft();
    recover(&it, "api");
    fs::copy(revocation(&it, "api"), it.path("thief/a.revocation.json")).unwrap();
    it.ok("mirror thief copy");
    it.ok(&format!("mirror api copy {POLICY}"));
}

#[test]
fn a_folder_lowers_nothing_that_only_another_root_signed() {
    let it = sandbox();
    let policy = "--trust ed.pub.pem --trust ml.pub.pem --threshold 1 --release api";
    it.ok("publish api --name api --key ml.key.pem --serial 5");
    it.copy(it.path("api"), "older");
    it.ok("publish api --name api --key ml.key.pem --serial 6");
    it.ok(&format!("mirror api copy {policy}"));
    it.ok("revoke older --root ed.key.pem --key ed.pub.pem --serial 1");
    afresh(&it, 5, "rolled back", &format!("mirror older copy {policy}"));
}

#[test]
fn each_root_s_revocation_is_remembered_but_a_folder_holds_on_to_no_stranger_s() {
    let it = theft();
    recover(&it, "api");
    it.ok(&format!("get api {POLICY}"));
    write_api(&it, "other", 1);
    it.ok("revoke other --root ml.key.pem --key stolen.pub.pem --force");
    it.ok("publish other --name api --key ml.key.pem");
    it.ok("mirror other copy --trust ml.pub.pem");
    it.exits(5, REVOKED, &format!("get thief {POLICY}"));

    strip(&it, 3);
    it.ok(&format!("mirror origin copy {POLICY}"));
    assert_eq!(it.ok("inspect copy --json").json()["revocations"], serde_json::json!([]));
}

#[test]
fn a_receiver_remembers_the_revocation_of_a_push_that_it_refused() {
    let it = theft();
    let inbox = it.serve(&format!("receive inbox --allow {} {POLICY}", id(&it, "")));
    it.ok("revoke api --root ed.key.pem --key stolen.pub.pem");
    for dir in ["api", "thief"] {
        it.exits(4, REVOKED, &format!("push {dir} {}", inbox.locator));
    }
}

#[test]
fn a_watch_remembers_the_revocation_of_an_update_that_it_refused() {
    let it = theft();
    let server = it.serve("serve api");
    let watcher =
        Daemon::start(&mut it.command(&format!("watch {} -o copy.json {POLICY}", server.locator)));
    assert!(soon(|| it.path("copy.json").exists()));
    it.ok("revoke api --root ed.key.pem --key stolen.pub.pem");
    watcher.await_log(REVOKED);
    it.exits(5, REVOKED, &format!("get thief {POLICY}"));
}

#[test]
fn a_watch_of_raw_signatures_heeds_what_another_run_has_seen() {
    let it = theft();
    fs::remove_file(it.path("thief/agents.json.release.json")).unwrap();
    it.ok("sign thief --key stolen.key.pem");
    let server = it.serve("serve thief");
    let watch = format!("watch {} -o copy.json --trust ed.pub.pem", server.locator);
    let watcher = Daemon::start(&mut it.command(&watch));
    assert!(soon(|| it.path("copy.json").exists()));
    recover(&it, "api");
    it.ok(&format!("get api {POLICY}"));

    write_api(&it, "thief", 667);
    it.ok("sign thief --key stolen.key.pem");
    watcher.await_log("has revoked");
    assert_eq!(it.read("copy.json"), manifest(666));
}

#[test]
fn a_pin_is_neither_restored_nor_loaded_once_its_signer_is_revoked() {
    let it = theft();
    it.ok(&format!("add api thief {POLICY}"));
    it.copy(it.path("pinned"), "approved");
    it.ok("revoke thief --root ed.key.pem --key stolen.pub.pem");
    it.ok("publish thief --name api --key ed.key.pem");
    fs::remove_dir_all(it.path("pinned")).unwrap();
    it.exits(5, "has revoked", "sync");

    it.copy(it.path("approved"), "pinned");
    it.exits(5, "has revoked", "mcp guard api -- true");
    fs::copy(revocation(&it, "thief"), it.path("pinned/api/a.revocation.json")).unwrap();
    afresh(&it, 5, "has revoked", "sync --offline");
}

#[test]
fn a_pin_takes_no_renewal_from_a_revoked_key() {
    let it = theft();
    it.ok("publish api --name api --key ed.key.pem");
    it.ok(&format!("add api api {POLICY}"));
    it.ok("publish api --name api --key stolen.key.pem");
    it.ok(&format!("mirror api renewed {POLICY}"));
    it.copy(it.path("renewed"), "pinned/api");
    drop(fs::remove_file(it.path("pinned/api/.npamp-lock")));
    it.ok("sync --offline");

    recover(&it, "api");
    it.ok(&format!("get api {POLICY}"));
    it.exits(5, "the lock", "sync --offline");
}

#[test]
fn a_countersigner_applies_the_revocations_seen_before() {
    let it = theft();
    it.copy(it.path("api"), "stripped");
    recover(&it, "api");
    it.ok(&format!("get api {POLICY}"));
    it.exits(5, REVOKED, "countersign stripped --key ml.key.pem --trust ed.pub.pem");
}

#[test]
fn the_serial_of_a_revocation_that_is_ahead_of_the_clock_is_passed_only_on_purpose() {
    let it = theft();
    it.ok("revoke api --root ed.key.pem --key stolen.pub.pem --serial 20991231000");
    let publish = "publish api --name api --key ed.key.pem";
    it.exits(1, "ahead of the clock", publish);
    it.exits(1, "that of a revocation", &format!("{publish} --serial 20991230999"));
    it.ok(&format!("{publish} --serial 20991231001"));
}

#[test]
fn an_export_from_an_older_checkout_keeps_the_sites_revocation() {
    let it = theft();
    it.ok("bind api --root ed.key.pem --key fresh.pub.pem");
    it.copy(it.path("api"), "checkout");
    recover(&it, "api");
    it.ok("export api site");
    it.exits(1, "has revoked a key that signed", "export thief site --force");
    it.ok("publish checkout --name api --key fresh.key.pem --serial 99999999999");
    it.ok("export checkout site");
    it.ok(&format!("verify site {POLICY}"));
    let host = crate::web::Host::http(it.path("site"));
    it.ok(&format!("get {} {POLICY}", host.url("")));
    it.exits(5, REVOKED, &format!("get thief {POLICY}"));
}
