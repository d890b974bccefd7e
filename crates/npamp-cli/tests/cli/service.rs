use std::fs;

use npamp_bridge::MessageKind;
use npamp_testkit::raw::Raw;

use crate::support::*;

fn serves(it: &Sandbox, locator: &str, version: u32) -> bool {
    Run::of(&mut it.command(&format!("get {locator}"))).stdout == manifest(version)
}

#[npamp_testkit::needs_data]
#[test]
fn the_public_catalog_lists_and_mirrors_all_five() {
    let data = npamp_testkit::data("agents-json");
    let it = sandbox();
    let server = Daemon::server(it.command(&format!("serve {SIGN}")).arg(&data));
    let listed = it.ok(&format!("ls {} --json", server.locator)).json();
    assert_eq!(listed["entries"].as_array().unwrap().len(), 5);
    for (index, (name, sources)) in PUBLIC.into_iter().enumerate() {
        let locator = listed["entries"][index]["locator"].as_str().unwrap();
        assert_eq!(
            it.ok(&format!("mirror {locator} {name} {TRUST} {}", covering(name)))
                .stdout
                .lines()
                .count(),
            1 + sources.len()
        );
        assert!(
            it.read(&format!("{name}/agents.json"))
                == fs::read_to_string(data.join(name).join("agents.json")).unwrap()
        );
    }
    it.exits(4, "catalog of 5 entries", &format!("get {}", server.locator));
}

#[test]
#[cfg_attr(windows, ignore = "needs signals")]
fn cc_doc_4_a_catalog_refuses_a_stale_entry_and_reloads_only_what_changed() {
    let it = sandbox();
    ["good", "other", "stale"].iter().for_each(|name| publish(&it, &format!("root/{name}"), 1));
    it.write("root/stale/a.yaml", "edited");
    let server = it.serve("serve root");
    it.exits(4, "DigestUnstable", &format!("get {}", server.entry("stale")));

    write_api(&it, "root/good", 2);
    server.await_log("the previous version stays in service");
    assert!(serves(&it, &server.entry("good"), 1));
    publish(&it, "root/good", 2);
    assert!(soon(|| serves(&it, &server.entry("good"), 2)));
    assert_eq!(
        server.log().lines().filter(|line| line.starts_with("reloaded")).collect::<Vec<_>>(),
        ["reloaded entry=good"]
    );

    publish(&it, "new", 3);
    fs::rename(it.path("new"), it.path("root/new")).unwrap();
    fs::remove_dir_all(it.path("root/other")).unwrap();
    server.await_log("withdrew other");
    server.signal(Signal::HUP);
    assert!(soon(|| serves(&it, &server.entry("new"), 3)));
    it.exits(4, "NotDelivered", &format!("get {}", server.entry("other")));
}

#[test]
fn a_half_copied_document_is_not_put_in_service() {
    let it = sandbox();
    let server = it.serve("serve api");
    it.write("api/agents.json", &manifest(2)[..20]);
    server.await_log("no longer valid JSON");
    assert!(serves(&it, &server.locator, 1));
    it.write("api/agents.json", manifest(2));
    assert!(soon(|| serves(&it, &server.locator, 2)));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn watch_follows_changes_and_outlives_its_server() {
    let it = sandbox();
    publish(&it, "api", 1);
    let serve = format!("serve api --listen 127.0.0.1:{}", free_port());
    let server = it.serve(&serve);
    let watch = format!("watch {} {TRUST} --release api", server.locator);
    let file = Daemon::start(
        it.command(&format!("{watch} -o out --exec")).arg(r#"cat "$NPAMP_UPDATED" >> seen"#),
    );
    let _folder = Daemon::start(&mut it.command(&format!("{watch} --dir copy")));
    let holds = |version| {
        soon(|| {
            it.read("seen").ends_with(&manifest(version))
                && it.read("copy/sources/b.yaml") == format!("b: {version}\n")
        })
    };
    assert!(holds(1));
    publish(&it, "api", 2);
    assert!(holds(2));

    drop(server);
    file.await_log("out stays as it is");
    publish(&it, "old", 1);
    let old = it.serve(&serve.replace("api", "old"));
    file.await_log("rolled back");
    drop(old);
    publish(&it, "api", 3);
    let _server = it.serve(&serve);
    assert!(holds(3));
    assert_eq!(it.read("seen"), [1, 2, 3].map(manifest).concat());
}

#[test]
#[cfg_attr(windows, ignore = "needs signals")]
fn a_transfer_finishes_from_its_snapshot_through_a_reload_and_a_drain() {
    let it = sandbox();
    it.write("api/a.yaml", "x".repeat(24 << 20));
    let metrics = format!("127.0.0.1:{}", free_port());
    let mut server = it.serve_raw(&format!("serve api --metrics {metrics}"));
    let mut peer = Raw::connect(server.address()).unwrap().establish().unwrap();
    peer.request(1, "agents-json/source/get", r#"{"id":"a"}"#).unwrap();
    let mut chunks = vec![peer.receive().unwrap()];
    assert!(
        http(&metrics, "/health").contains("200 OK")
            && http(&metrics, "/metrics").contains("\nnpamp_sets_served_total 1\n")
    );

    write_api(&it, "api", 2);
    server.await_log("reloaded");
    server.signal(Signal::TERM);
    assert!(soon(|| http(&metrics, "/health").contains("503")));
    it.exits(3, "cannot connect", &format!("get {}", server.locator));
    while chunks.last().unwrap().envelope.kind != MessageKind::StreamEnd {
        chunks.push(peer.receive().unwrap());
    }
    assert!(chunks.len() == 384 && chunks.iter().all(|chunk| chunk.body.ends_with(b"xxxx")));
    drop(peer);
    assert!(server.child.wait().unwrap().success());
}

#[test]
#[cfg_attr(windows, ignore = "Wine cannot run QUIC")]
fn variables_stand_in_for_flags_and_logs_can_be_json() {
    let it = sandbox();
    let variables = [
        ("NPAMP_PATH", "api"),
        ("NPAMP_SIGN", "ed.key.pem:ml.key.pem"),
        ("NPAMP_QUIC", "1"),
        ("NPAMP_LOG_FORMAT", "json"),
    ];
    let server = Daemon::server(it.command("serve").envs(variables));
    let run = Run::of(
        it.command(&format!("get {} --json", server.locator))
            .env("NPAMP_TRUST", "ed.pub.pem:ml.pub.pem"),
    );
    assert_eq!([&run.json()["transport"], &run.json()["checked"]], ["quic", "signature"]);
    let first: serde_json::Value =
        serde_json::from_str(server.log().lines().next().unwrap()).unwrap();
    assert_eq!(first["message"], "the main document is agents.json");
}

#[test]
fn a_new_working_keys_release_waits_for_its_binding() {
    let it = sandbox();
    let bind = |key| it.ok(&format!("bind api --root ed.key.pem --key {key}.pub.pem"));
    let publish = |key, version| {
        write_api(&it, "api", version);
        it.ok(&format!("keygen --alg ed25519 --out {key}"));
        it.ok(&format!("publish api --name api --key {key}.key.pem"));
    };
    publish("first", 1);
    bind("first");
    let server = it.serve("serve api");
    publish("second", 2);
    server.await_log("lost its key binding");
    assert!(serves(&it, &server.locator, 1));
    bind("second");
    assert!(soon(|| serves(&it, &server.locator, 2)));
}
