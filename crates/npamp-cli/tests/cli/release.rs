use serde_json::Value;

use crate::support::*;

#[npamp_testkit::needs_data]
#[test]
fn each_public_folder_is_published_served_mirrored_and_served_on() {
    let it = public_sandbox();
    for (name, sources) in PUBLIC {
        let covering = covering(name);
        let trust = format!("{TRUST} --release {name}");
        let policy = format!("{trust} {covering}");
        it.ok(&format!("publish data/{name} --name {name} {KEYS} {covering}"));
        it.ok(&format!("verify data/{name} {policy}"));
        let listed =
            it.against(&format!("data/{name}"), &format!("mirror @ {name} {policy}")).stdout;
        for (id, file) in sources {
            assert!(listed.contains(&format!("{id}\t{name}/sources/{id}.yaml\n")));
            assert!(
                it.read(&format!("{name}/sources/{id}.yaml"))
                    == it.read(&format!("data/{name}/{file}"))
            );
        }
        assert_eq!(
            it.ok(&format!("verify {name} {policy}")).stdout.matches("checked release").count(),
            1 + sources.len()
        );
        it.against(name, &format!("get @ {trust}")).expect(0, "checked release");
    }
}

/// Serves a folder whatever its proofs say, as a hostile mirror would.
fn serve_unchecked(it: &Sandbox, dir: &str) -> (tokio::runtime::Runtime, String) {
    use npamp_cc_doc::{Agreement, Route};
    use npamp_net::{Catalog, Config, Server};
    let loader = npamp_store::Loader::new(npamp_map_agents_json::AgentsJson);
    let catalog = Catalog::single(loader.load_path(&it.path(dir)).unwrap().bundle);
    let route =
        Route::new(loader.mapping.clone(), Agreement::random(&*loader.mapping).unwrap()).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let config = Config::new(npamp_testkit::raw::identity()).serve(route, catalog);
    let server = runtime.block_on(Server::bind("127.0.0.1:0", config)).unwrap();
    let locator = server.locators()[0].to_string();
    runtime.spawn(server.run());
    (runtime, locator)
}

#[test]
fn each_substitution_exits_5_and_keeps_the_last_good_copy() {
    let it = sandbox();
    publish(&it, "rollback", 1);
    publish(&it, "api", 2);
    let mirror = |locator: &str| format!("mirror {locator} copy {TRUST} --release api");
    it.ok(&mirror(&it.serve("serve api").locator));
    let good = snapshot(&it.path("copy"));

    ["named", "swapped", "stale", "expired", "unbound", "stripped"]
        .iter()
        .for_each(|dir| publish(&it, dir, 3));
    it.ok(&format!("publish named --name other {KEYS}"));
    it.write("swapped/a.yaml", "b: 3\n");
    it.write("swapped/b.yaml", "a: 3\n");
    it.write("stale/b.yaml", "b: 2\n");
    publish_expired(&it, "expired", 4, &["ed", "ml"]);
    it.ok("keygen --alg ed25519 --out working");
    it.ok("publish unbound --name api --key working.key.pem --key ml.key.pem");
    bind_expired(&it, "unbound", "ed", "working");
    let mut envelope: Value =
        serde_json::from_str(&it.read("stripped/agents.json.release.json")).unwrap();
    envelope["signatures"].as_array_mut().unwrap().pop();
    it.write("stripped/agents.json.release.json", envelope.to_string());

    for (dir, message) in [
        ("named", r#"expected release "api", but found release "other""#),
        ("swapped", r#"expected source "a", but the release lists these octets as source "b""#),
        ("stale", r#"source "b" is not the one in the release"#),
        ("rollback", "found serial 1, but serial 2 was seen before"),
        ("expired", r#"release "api" expired at 2020-01-01"#),
        ("unbound", "its key binding for"),
        ("stripped", "the release has 1 of the 2 required signatures"),
    ] {
        let (_runtime, locator) = serve_unchecked(&it, dir);
        it.exits(5, message, &mirror(&locator));
        assert!(snapshot(&it.path("copy")) == good, "{dir}");
    }
    it.exits(1, "stale/b.yaml does not match the release", "serve stale");
}

#[test]
fn a_second_signer_countersigns_and_a_threshold_needs_fewer() {
    let it = sandbox();
    it.ok("publish api --name api --key ed.key.pem");
    let verify = format!("verify api {TRUST} --release api");
    it.exits(5, "1 of the 2", &verify);
    it.ok(&format!("{verify} --threshold 1"));
    it.exits(0, "added a signature", "countersign api --key ml.key.pem --trust ed.pub.pem");
    let serial = || {
        it.ok(&format!("{verify} --json")).json()["documents"][0]["release"]["serial"]
            .as_u64()
            .unwrap()
    };
    let first = serial();
    it.ok(&format!("publish api --name api {KEYS}"));
    assert!(serial() > first && it.read("api/agents.json") == manifest(1));
    it.exits(2, "must be above", &format!("publish api --name api {KEYS} --serial 1"));
}

#[test]
fn a_rotation_changes_nothing_for_those_who_trust_the_root() {
    let it = sandbox();
    let policy = format!("--trust {} --release api", id(&it, "ml.pub.pem"));
    for (version, key) in [(1, "first"), (2, "second")] {
        write_api(&it, "api", version);
        it.ok(&format!("keygen --alg ml-dsa-87 --out {key}"));
        it.ok(&format!("bind api --root ml.key.pem --key {key}.pub.pem"));
        it.ok(&format!("publish api --name api --key {key}.key.pem"));
        it.against("api", &format!("mirror @ copy {policy}"));
        it.ok(&format!("verify copy {policy}"));
        assert_eq!(it.read("copy/agents.json"), manifest(version));
    }
}

#[test]
fn an_offline_failure_names_how_the_file_was_saved() {
    let it = sandbox();
    publish(&it, "api", 1);
    for (saved, cause) in [
        ("\u{feff}a: 1\n", "byte-order mark"),
        ("a: 1\r\n", "CRLF"),
        ("a: 1", "lost its final newline"),
    ] {
        it.write("api/a.yaml", saved);
        it.exits(5, cause, &format!("verify api {TRUST} --release api"));
        it.exits(5, cause, &format!("verify api/a.yaml {TRUST}"));
    }
}

#[test]
fn publishing_warns_of_what_an_agent_would_trip_on() {
    let it = sandbox();
    it.write("api/agents.json", r#"{"sources":[{"id":"a","path":"a.yaml"},{"id":"c","path":"c.yaml"}],"flows":[{"id":"f","actions":[{"sourceId":"a","operationId":"gone"}]}]}"#);
    it.write("api/a.yaml", "x: {$ref: 'other.yaml#/y'}");
    let run = it.ok(&format!("publish api --name api {KEYS} --keep-external"));
    run.expect(0, r#"source "c" was not found"#)
        .expect(0, r#"operationId "gone""#)
        .expect(0, r#"refers to "other.yaml""#);
    it.write("api/agents.json", r#"{"agents": []}"#);
    it.exits(0, "another shape", &format!("publish api --name api {KEYS}"));
}

#[test]
fn concurrent_runs_keep_the_highest_serial() {
    let it = sandbox();
    let start = |version| {
        publish(&it, &format!("v{version}"), version);
        it.serve(&format!("serve v{version}"))
    };
    let servers: Vec<_> = [3, 6, 1, 5, 2, 4].map(start).into();
    let get = |server: &Daemon| format!("get {} {TRUST} --release api -o out", server.locator);
    let runs: Vec<_> =
        servers.iter().map(|server| Daemon::start(&mut it.command(&get(server)))).collect();
    runs.into_iter()
        .for_each(|mut run| assert!(matches!(run.child.wait().unwrap().code(), Some(0 | 5))));
    assert_eq!(it.read("out"), manifest(6));
    it.exits(5, "serial 6 was seen before", &get(&servers[3]));
}

#[test]
fn a_folder_fails_when_another_file_could_be_taken_for_a_source() {
    let it = sandbox();
    publish(&it, "api", 1);
    it.write("api/sources/a.json", "a: 1\n");
    it.ok(&format!("verify api {TRUST}"));
    for rival in ["api/a.yaml", "api/sources/a.yaml"] {
        it.write(rival, "forged");
        it.exits(5, &format!("{rival} could be taken for it"), &format!("verify api {TRUST}"));
    }
}

#[test]
fn a_damaged_release_is_neither_served_nor_published_over() {
    let (it, file) = (sandbox(), "api/agents.json.release.json");
    publish(&it, "api", 1);
    publish(&it, "other", 1);
    it.ok(&format!("publish other --name api {KEYS}"));
    let [mut ours, other] = [file, "other/agents.json.release.json"]
        .map(|path| serde_json::from_str::<Value>(&it.read(path)).unwrap());
    ours["payload"] = other["payload"].clone();
    it.write(file, ours.to_string());
    it.exits(1, "does not match its signature by", "serve api");
    it.write(file, "{");
    it.exits(1, "its serial is unknown", &format!("publish api --name api {KEYS}"));
}

#[test]
fn a_destination_must_be_npamps_own_and_may_be_beside_the_state() {
    let it = sandbox();
    publish(&it, "api", 1);
    let server = it.serve("serve api");
    let mirror = |dir| format!("mirror {} {dir} {TRUST}", server.locator);
    it.ok(&mirror("home/copy"));
    it.exits(1, "working directory", &mirror("."));
    it.exits(1, "did not store", &mirror("api"));
    it.exits(1, "did not store", &format!("receive api --allow {}", id(&it, "")));
    it.exits(
        1,
        "another mapping",
        &format!("receive home/copy --mapping oasf --allow {}", id(&it, "")),
    );
}
