use super::support::*;

/// Puts the plain copies of one moment beside the index and objects of now.
fn restore_copies(site: &Site, objects: &std::collections::BTreeMap<String, Vec<u8>>) {
    for (key, octets) in objects.iter().filter(|(key, _)| !key.contains("/npamp/")) {
        site.s3.write(key, octets.clone());
    }
}

#[test]
fn the_index_is_served_whatever_the_plain_copies_are() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let first = site.s3.objects();
    site.upload(2).expect(0, "");
    let second = site.s3.objects();
    restore_copies(&site, &first);
    assert_eq!(site.served(), Some(2));

    restore_copies(&site, &second);
    let warm = site.replica();
    assert_eq!(site.serial_at(&warm.entry("api")), Some(2));
    site.s3.write(INDEX, first[INDEX].clone());
    // An uploader goes by the index too, and puts the copies in step with it.
    site.upload(1).expect(0, "");
    site.assert_copies_are(1);
    assert_eq!(site.served(), Some(1));
    assert!(soon(|| {
        assert_eq!(site.serial_at(&warm.entry("api")), Some(2));
        warm.log().contains("has the serial 1, but 2 is in service")
    }));

    restore_copies(&site, &first);
    site.s3.write(INDEX, second[INDEX].clone());
    site.s3.remove("apis/api/npamp/sha256/");
    assert_eq!(site.served(), None);
}

#[test]
fn an_index_alone_is_an_entry_of_its_own_mapping() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    site.s3.remove("apis/api/agents.json");
    site.s3
        .write("apis/other/npamp/index.json", site.s3.read(INDEX).replace("agents-json", "oasf"));
    let replica = site.replica();
    assert_eq!(site.it.ok(&format!("ls {}", replica.locator)).stdout.matches("entry\t").count(), 1);
    assert_eq!(site.serial_at(&replica.entry("api")), Some(1));
    let single = Daemon::server(&mut site.command(&format!("serve {URL}")));
    assert_eq!(site.serial_at(&single.locator), Some(1));
}

#[test]
fn an_entry_of_a_mapping_that_is_not_served_is_named_once() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    site.s3.write("apis/api/openapi.yaml", "a source");
    site.s3.write("apis/card/agent-card.json", "{}");
    site.s3.write("apis/tools/tools.json", "{}");
    let line = "serve s3://docs/apis --poll 0.1 --mapping a2a-card,agents-json";
    let replica = Daemon::server(&mut site.command(line));
    replica.await_log("skipped: it is mcp-tools");

    site.s3.write("apis/late/npamp/index.json", site.s3.read(INDEX).replace("agents-json", "oasf"));
    replica.await_log("skipped: it is oasf");
    site.s3.write("apis/own/npamp/index.json", site.s3.read(INDEX).replace("agents-json", "own"));
    replica.await_log("skipped: its index names the unknown mapping own");
    site.s3.write("apis/torn/npamp/index.json", "{");
    replica.await_log("skipped: its index is damaged");
    assert_eq!(replica.log().matches("skipped").count(), 4);

    let single = Daemon::server(&mut site.command("serve s3://docs/apis/tools"));
    single.await_log("skipped: it is mcp-tools");
}

#[test]
fn the_folders_of_a_lone_entry_are_no_entries_of_another_mapping() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    site.s3.write("apis/api/sources/openapi.yaml", "a source");
    site.s3.write("apis/api/schemas/tools.json", "{}");
    let replica =
        Daemon::server(&mut site.command(&format!("serve {URL} --mapping openapi,agents-json")));
    assert_eq!(site.it.ok(&format!("ls {}", replica.locator)).stdout.matches("entry\t").count(), 1);
    replica.await_log("has no documents yet mapping=\"openapi\"");
    assert!(!replica.log().contains("skipped"));
}

#[test]
fn a_document_that_hides_a_catalog_is_named_once() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let replica = site.replica();
    site.s3.write("apis/agents.json", "{}");
    replica.await_log("withdrew api");
    site.s3.write("apis/notes.txt", "");
    site.s3.take_calls();
    for _ in 0..2 {
        assert!(soon(|| site.s3.take_calls().iter().any(|call| call.verb == "LIST")));
    }
    assert_eq!(replica.log().matches("the entries below it are not served").count(), 1);
}

#[test]
fn a_listing_that_fails_is_counted() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let address = format!("127.0.0.1:{}", free_port());
    let line = format!("serve s3://docs/apis --poll 0.1 --metrics {address}");
    let _replica = Daemon::server(&mut site.command(&line));
    let none_failed = r#"npamp_reloads_failed_total{mapping="agents-json"} 0"#;
    assert!(http(&address, "/metrics").contains(none_failed));
    site.s3.script(|call| fault_if(call.verb == "LIST", Fault::Status(403)));
    assert!(soon(|| !http(&address, "/metrics").contains(none_failed)));
}

#[test]
fn keys_that_are_no_paths_stop_nothing() {
    let site = Site::new();
    for key in ["apis//x", "apis/api/a//b", "apis/api/../x", "apis/api/\u{1}", "apis/agents.json/"]
    {
        site.s3.write(key, "x");
    }
    site.upload(1).expect(0, "");
    assert_eq!(site.served(), Some(1));
}

#[test]
fn a_watcher_hears_of_the_release_that_a_brief_fault_kept_from_it() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let replica = site.replica();
    let watch = format!("watch {} --dir copy {RELEASE}", replica.entry("api"));
    let _watcher = Daemon::start(&mut site.command(&watch));
    assert!(soon(|| site.it.read("copy/agents.json") == manifest(1)));

    // Only a replica reads objects, and the bucket's last change comes while it cannot.
    site.s3.script(|call| {
        let is_new_object = call.verb == "GET" && call.key.contains("/sha256/");
        fault_if(is_new_object && call.key.ends_with(&digest_of(&manifest(2))), Fault::Status(403))
    });
    site.upload(2).expect(0, "");
    let polls = std::cell::Cell::new(0);
    site.s3.take_calls();
    assert!(soon(|| {
        let calls = site.s3.take_calls();
        polls.set(polls.get() + calls.iter().filter(|call| call.verb == "LIST").count());
        polls.get() > 15
    }));
    replica.await_log("the previous version stays in service");
    assert_eq!(site.it.read("copy/agents.json"), manifest(1));
    site.s3.script(|_| Fault::None);
    assert!(soon(|| site.it.read("copy/agents.json") == manifest(2)));
}

fn digest_of(text: &str) -> String {
    npamp_crypto::Digest::sha256(text.as_bytes()).hex()
}

#[test]
fn a_withdrawn_entry_does_not_come_back_with_half_of_its_successor() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let replica = site.replica();
    let entries =
        || site.it.ok(&format!("ls {}", replica.locator)).stdout.matches("entry\t").count();
    assert_eq!(site.serial_at(&replica.entry("api")), Some(1));
    let release = site.s3.read("apis/api/agents.json.release.json");
    site.s3.remove("apis/api/");
    assert!(soon(|| entries() == 0));

    site.s3.write("apis/api/agents.json.release.json", release);
    site.s3.write("apis/api/agents.json", manifest(2));
    assert!(soon(|| entries() == 1));
    site.it.exits(4, "DigestUnstable", &format!("get {}", replica.entry("api")));
}

#[test]
fn the_owner_replaces_a_thiefs_highest_serial_and_the_revocation_travels() {
    let site = Site::new();
    let it = &site.it;
    for key in ["stolen", "fresh", "stranger"] {
        it.ok(&format!("keygen --alg ed25519 --out {key}"));
    }
    write_tree(it, "thief", 666);
    it.ok("bind thief --root ed.key.pem --key stolen.pub.pem --expires 1d");
    it.copy("thief", "earlier");
    // Anyone can sign a revocation, and this one must not count against the owner.
    it.ok("revoke thief --root stranger.key.pem --key fresh.pub.pem --serial 1 --force");
    let theft = format!("publish thief --name api --key stolen.key.pem --serial {}", u64::MAX);
    site.run(&format!("{theft} --upload {URL}")).expect(0, "");
    let stolen = site.s3.objects();
    let warm = site.replica();
    assert_eq!(site.serial_at(&warm.entry("api")), Some(666));

    let publish = |serial: u32| {
        let dir = format!("v{serial}");
        write_tree(it, &dir, serial);
        it.copy("statements", &dir);
        site.run(&format!(
            "publish {dir} --name api --key fresh.key.pem --serial {serial} --upload {URL}"
        ))
    };
    write_api(it, "statements", 0);
    it.ok("bind statements --root ed.key.pem --key fresh.pub.pem --expires 1d");
    let keep_statements_only = || {
        for file in ["agents.json", "a.yaml", "b.yaml"] {
            std::fs::remove_file(it.path(&format!("statements/{file}"))).unwrap();
        }
    };
    keep_statements_only();
    publish(11).expect(1, "may not replace");
    write_api(it, "statements", 0);
    it.ok("revoke statements --root ed.key.pem --key stolen.pub.pem --serial 10 --force");
    keep_statements_only();
    publish(9).expect(1, "that of a revocation");
    publish(10).expect(0, "");
    site.assert_copies_are(10);
    assert!(soon(|| site.serial_at(&warm.entry("api")) == Some(10)), "{}", warm.log());

    site.run(&format!("export thief {URL} --force")).expect(1, "has revoked a key that signed");
    restore_copies(&site, &stolen);
    assert_eq!(site.served(), Some(10));

    // A consumer that has been to the replica refuses the stolen key anywhere.
    it.ok("publish earlier --name api --key stolen.key.pem --serial 20");
    it.ok(&format!("get {} {RELEASE}", warm.entry("api")));
    it.exits(5, "revoked", &format!("get earlier {RELEASE}"));
}

#[test]
fn sigstore_bundles_travel_by_the_index_and_by_the_plain_copies() {
    let site = Site::new();
    let bundles = ["agents.json.sigstore.json", "agents.json.release.json.sigstore.json"];
    site.it.ok("publish api --name api --no-key");
    for name in bundles {
        site.it.write(&format!("api/{name}"), format!("{{\"for\":{name:?}}}"));
    }
    site.run(&format!("export api {URL}")).expect(0, "");
    let whole = site.s3.objects();
    for gone in ["apis/api/agents.json", "apis/api/npamp/"] {
        restore_copies(&site, &whole);
        site.s3.remove(gone);
        let replica = site.replica();
        let _ = std::fs::remove_dir_all(site.it.path("copy"));
        site.it.ok(&format!("mirror {} copy", replica.entry("api")));
        for name in bundles {
            assert_eq!(site.it.read(&format!("copy/{name}")), site.it.read(&format!("api/{name}")));
        }
    }
}
