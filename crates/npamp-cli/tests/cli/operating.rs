//! What an operator sets and measures on a server that runs for months.

use std::fs;

use crate::support::*;

const CARD: &str = r#"{"name":"a","skills":[]}"#;

fn serves(it: &Sandbox, locator: &str, document: &str) -> bool {
    Run::of(&mut it.command(&format!("get {locator}"))).stdout == document
}

/// A catalog with an entry of each of three mappings.
fn mixed() -> Sandbox {
    let it = sandbox();
    write_api(&it, "root/plain", 1);
    it.write("root/card/agent-card.json", CARD);
    it.write("root/tools/tools.json", r#"{"tools":[]}"#);
    it
}

fn locators(it: &Sandbox, server: &Daemon) -> Vec<String> {
    let listed = it.ok(&format!("ls {} --json", server.locator)).json();
    let entries = listed["entries"].as_array().unwrap().iter();
    entries.map(|entry| entry["locator"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn one_catalog_has_entries_of_several_mappings_and_names_those_that_it_skips() {
    let it = mixed();
    let server =
        it.serve("serve root --mapping a2a-card --mapping agents-json --mapping agents-json");
    let [card, plain] = &locators(&it, &server)[..] else { panic!() };
    assert!(serves(&it, card, CARD) && serves(&it, plain, &manifest(1)));
    assert_eq!(server.log().matches("skipped").count(), 1);
    server.await_log("skipped: it is mcp-tools");

    it.write("root/card/agent-card.json", CARD.replace('a', "b"));
    assert!(soon(|| serves(&it, card, &CARD.replace('a', "b"))));
    it.write("root/late/openapi.yaml", "openapi: 3.1.0\n");
    server.await_log("skipped: it is openapi");
    it.exits(
        2,
        "one file has one mapping",
        "serve api/agents.json --mapping oasf --mapping openapi",
    );
}

#[test]
fn a_skipped_entry_is_named_however_it_comes() {
    let it = sandbox();
    write_api(&it, "root/plain", 1);
    fs::create_dir(it.path("root/late")).unwrap();
    it.write("spec/cafe.yaml", "openapi: 3.1.0\n");
    it.ok("publish spec/cafe.yaml --name cafe --key ed.key.pem");
    it.ok("export spec/cafe.yaml root/exported");
    let server = it.serve("serve root");

    it.write("root/late/tools.json", r#"{"tools":[]}"#);
    server.await_log("skipped: it is mcp-tools");
    server.await_log("skipped: it is openapi");

    it.write("root/late/notes.txt", "");
    it.write("root/later/agent-card.json", CARD);
    server.await_log("skipped: it is a2a-card");
    it.write("root/named/cafe.yaml", "openapi: 3.1.0\n");
    it.ok("publish root/named/cafe.yaml --name cafe --key ed.key.pem");
    server.await_log("skipped: its main document is called cafe.yaml");
    assert_eq!(server.log().matches("skipped").count(), 4);

    it.ok("export spec/cafe.yaml exports/cafe");
    assert!(it.serve("serve exports").locator.contains("/openapi?"));
}

#[test]
fn a_named_file_is_published_as_what_it_holds_whatever_its_last_release_says() {
    let it = sandbox();
    it.write("card/agent-card.json", CARD);
    let publish = "publish card/agent-card.json --name card --key ed.key.pem";
    it.ok(&format!("{publish} --mapping agents-json"));
    it.ok(publish);
    it.ok("verify card --mapping a2a-card --trust ed.pub.pem --release card");
}

#[test]
fn mappings_never_share_a_protocol_id() {
    let it = mixed();
    let server = it.serve("serve root --mapping agents-json,a2a-card,mcp-tools --binding-tag 0x1d0c --protocol-id 0x42");
    let locators = locators(&it, &server);
    let ids: Vec<_> =
        locators.iter().map(|locator| locator.rsplit_once("protocol-id=").unwrap().1).collect();
    assert_eq!(ids, ["0x02", "0x42", "0x44"]);
    assert!(serves(&it, &locators[2], r#"{"tools":[]}"#));
}

#[test]
fn a_public_card_opens_no_other_mapping_to_strangers() {
    let it = mixed();
    let server = it.serve(&format!(
        "serve root --mapping agents-json,a2a-card --allow {}",
        id(&it, "ed.pub.pem")
    ));
    let [card, plain] = &locators(&it, &server)[..] else { panic!() };
    assert!(serves(&it, card, CARD));
    it.exits(4, "only for allowed peers", &format!("get {plain}"));
    it.exits(4, "only for allowed peers", &format!("get {plain}&class=opaque"));
    it.ok(&format!("get {plain} --identity ed.key.pem"));
}

#[test]
fn the_locator_has_the_advertised_address() {
    let it = sandbox();
    for address in ["docs.example.com:7443", "[2001:db8::1]:443"] {
        let server = it.serve(&format!("serve api --advertise {address}"));
        assert!(server.locator.starts_with(&format!("npamp://{address}/agents-json?")));
        server.await_log("listening on 127.0.0.1:");
    }
    for address in
        ["example.com", "example.com:0", "https://example.com:1", "a@b:1", "a:1/b", "a:1?b"]
    {
        it.exits(2, "must be HOST:PORT", &format!("serve api --advertise {address}"));
    }
}

#[test]
fn the_access_log_says_who_fetched_what() {
    let it = sandbox();
    publish(&it, "root/api", 1);
    let quiet = it.serve("serve root");
    let server = it.serve("serve root --access-log --log error --log-format json");
    for server in [&quiet, &server] {
        it.ok(&format!("get {} --source a", server.entry("api")));
    }
    server.await_log("served");
    let line: serde_json::Value = serde_json::from_str(&server.log()).unwrap();
    assert_eq!(
        [&line["peer"], &line["entry"], &line["document"]],
        [&id(&it, ""), "api", "source/a"]
    );
    assert!(line["address"].as_str().unwrap().starts_with("127.0.0.1:") && line["size"] == 5);
    assert!(!quiet.log().contains("served"));
}

#[test]
fn metrics_give_each_expiry_and_count_failed_reloads() {
    let it = sandbox();
    write_api(&it, "root/soon", 1);
    it.ok("publish root/soon --name api --key ed.key.pem --expires 1h");
    write_api(&it, "root/over", 1);
    publish_expired(&it, "root/over", 1, &["ed"]);
    let address = format!("127.0.0.1:{}", free_port());
    let server = it.serve(&format!("serve root --metrics {address}"));
    let value = |series: &str| {
        let metrics = http(&address, "/metrics");
        metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse::<f64>().ok())
    };
    let expiry = |entry| {
        value(&format!(r#"npamp_entry_expiry_seconds{{entry="{entry}",mapping="agents-json"}}"#))
    };
    let failed = || value(r#"npamp_reloads_failed_total{mapping="agents-json"}"#);
    assert!((3000.0..=3600.0).contains(&expiry("soon").unwrap()) && expiry("over").unwrap() < 0.0);
    assert_eq!(failed(), Some(0.0));

    it.write("root/soon/a.yaml", "edited");
    server.await_log("stays in service");
    assert_eq!(failed(), Some(1.0));
    fs::remove_dir_all(it.path("root/over")).unwrap();
    assert!(soon(|| expiry("over").is_none()));
}

#[test]
#[cfg_attr(windows, ignore = "Wine cannot run QUIC")]
fn sighup_reloads_the_certificate_and_signs_nothing_again() {
    let it = sandbox();
    let issue = |name: &str| {
        let [certificate, key] = npamp_testkit::raw::fresh_certificate();
        it.write(name, &certificate);
        it.write("tls.pem", certificate);
        it.write("tls.key", key);
    };
    issue("first.pem");
    let server = it.serve(&format!("serve api {SIGN} --quic --tls-cert tls.pem --tls-key tls.key"));
    let quic = &server.locator;
    let tcp = quic.replace("&transport=quic", "");
    let version = |ca: &str| {
        it.ok(&format!("ls {tcp} --json --tls-ca {ca}")).json()["entries"][0]["version"].clone()
    };
    let before = version("first.pem");

    it.write("tls.key", "half a ke");
    server.signal(Signal::HUP);
    server.await_log("the previous TLS certificate stays");
    version("first.pem");

    issue("second.pem");
    server.signal(Signal::HUP);
    server.await_log("read the TLS certificate again");
    it.exits(3, "certificate", &format!("get {tcp} --tls-ca first.pem"));
    assert_eq!(
        it.ok(&format!("get {quic} --json --tls-ca second.pem")).json()["transport"],
        "quic"
    );
    assert_eq!(version("second.pem"), before);
    assert!(!server.log().contains("reloaded"));
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_large_catalog_notices_each_kind_of_change() {
    let it = sandbox();
    (0..200).for_each(|n| write_api(&it, &format!("v1/api{n}"), 1));
    npamp_testkit::unix::symlink("v1", it.path("root")).unwrap();
    let server = it.serve("serve root");
    let comes = |entry, version| soon(|| serves(&it, &server.entry(entry), &manifest(version)));

    write_api(&it, "root/api7", 2);
    publish(&it, "next", 3);
    fs::rename(it.path("root/api8"), it.path("old")).unwrap();
    fs::rename(it.path("next"), it.path("root/api8")).unwrap();
    write_api(&it, "root/new", 4);
    fs::remove_dir_all(it.path("root/api9")).unwrap();
    assert!(comes("api7", 2) && comes("api8", 3) && comes("new", 4));
    server.await_log("withdrew api9");

    it.copy(it.path("v1"), "v2");
    write_api(&it, "v2/api150", 5);
    npamp_testkit::unix::symlink("v2", it.path("link")).unwrap();
    fs::rename(it.path("link"), it.path("root")).unwrap();
    assert!(comes("api150", 5));
    assert_eq!(server.log().matches("reloaded").count(), 4);
}
