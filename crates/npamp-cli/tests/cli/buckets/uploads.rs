use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use super::support::*;

#[test]
fn one_upload_with_its_tree_serves_replicas_and_the_web() {
    let site = Site::new();
    site.upload(1).expect(0, "uploaded");
    site.assert_copies_are(1);
    assert_eq!(site.served(), Some(1));
    let endpoint = site.s3.endpoint();
    assert_eq!(site.serial_at(&format!("{endpoint}/docs/apis/api/")), Some(1));

    let object = site
        .s3
        .objects()
        .into_iter()
        .find(|(key, octets)| key.contains("/sha256/") && *octets == manifest(1).as_bytes());
    for (key, media_type, caching) in [
        (INDEX, "application/json", "no-cache"),
        ("apis/api/agents.json", "application/json", "no-cache"),
        ("apis/api/schemas/pet.yaml", "application/yaml", "no-cache"),
        (&object.unwrap().0, "application/octet-stream", "max-age=31536000, immutable"),
    ] {
        let reply = http(&endpoint["http://".len()..], &format!("/docs/{key}"));
        assert!(reply.contains(&format!("content-type: {media_type}\r")), "{reply}");
        assert!(reply.contains(&format!("cache-control: {caching}\r")), "{reply}");
    }
}

#[test]
fn what_is_there_is_not_sent_again_unless_it_is_damaged() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let source = site.it.read("v1/a.yaml").into_bytes();
    let sent_as = |serial| {
        site.s3.take_calls();
        site.upload(serial).expect(0, "");
        let calls = site.s3.take_calls().into_iter().filter(|call| call.body == source);
        calls.map(|call| call.key).collect::<Vec<_>>()
    };
    assert_eq!(sent_as(2), [""; 0]);
    let mut objects = site.s3.objects().into_iter();
    let (key, _) =
        objects.find(|(key, octets)| key.contains("sha256") && *octets == source).unwrap();
    site.s3.write(&key, source.to_ascii_uppercase());
    assert_eq!(sent_as(3), [key]);
}

#[test]
fn objects_are_sent_in_parallel() {
    let site = Site::new();
    let waiting = Arc::new(AtomicUsize::new(0));
    site.s3.script(move |call| {
        if call.key.contains("/sha256/") && !call.body.is_empty() {
            waiting.fetch_add(1, SeqCst);
            return fault_if(!soon(|| waiting.load(SeqCst) >= 4), Fault::Status(400));
        }
        Fault::None
    });
    site.upload(1).expect(0, "");
    let calls = site.s3.take_calls();
    assert_eq!(calls.iter().filter(|call| call.body == manifest(1).as_bytes()).count(), 2);
}

#[test]
fn neither_an_older_serial_nor_the_same_one_replaces_a_release() {
    let site = Site::new();
    site.upload(5).expect(0, "");
    let before = site.s3.objects();
    site.upload(4).expect(1, "the serial 5, which this one, with 4, may not replace");
    site.run(&format!("publish api --name api --key ed.key.pem --serial 5 --upload {URL}"))
        .expect(1, "higher --serial");
    assert_eq!(site.s3.objects(), before);

    // A further signature is the same release.
    site.it.ok("countersign v5 --key ml.key.pem --trust ed.pub.pem");
    site.run(&format!("export v5 {URL}")).expect(0, "");
    let replica = site.replica();
    site.it.ok(&format!("get {} {TRUST} --release api", replica.entry("api")));
}

#[test]
fn an_upload_of_another_mapping_removes_no_source_and_replaces_no_index_in_silence() {
    let site = Site::new();
    site.upload(5).expect(0, "");
    let before = site.s3.objects();
    site.it.write("plain/openapi.yaml", "openapi: 3.1.0\n");
    let publish =
        |url| site.run(&format!("publish plain --name api --key ed.key.pem --upload {url}"));
    publish(URL).expect(1, "holds an entry of agents-json");
    assert_eq!(site.s3.objects(), before);

    publish("s3://docs/both").expect(0, "");
    site.run("export v5 s3://docs/both").expect(1, "holds an entry of openapi");
    site.run("export v5 s3://docs/both --force").expect(0, "");
    assert_eq!(site.s3.read("both/openapi.yaml"), "openapi: 3.1.0\n");
}

/// Holds the first write to `key` by the upload of `slow`, until that of `quick` is over.
fn overtake(site: &Site, key: &'static str, slow: u32, quick: u32) -> Run {
    let meeting = Arc::new(Barrier::new(2));
    let held = meeting.clone();
    let is_first = AtomicBool::new(true);
    site.s3.script(move |call| {
        if is_put(call, key) && is_first.swap(false, SeqCst) {
            held.wait();
            held.wait();
        }
        Fault::None
    });
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| site.upload(slow));
        meeting.wait();
        let quick = site.upload(quick);
        meeting.wait();
        quick.expect(0, "");
        slow.join().unwrap()
    })
}

#[test]
fn whoever_is_overtaken_the_higher_serial_stays() {
    let site = Site::new();
    overtake(&site, INDEX, 1, 2).expect(1, "may not replace");
    site.assert_copies_are(2);
    overtake(&site, INDEX, 3, 4).expect(1, "may not replace");
    site.assert_copies_are(4);
    overtake(&site, INDEX, 6, 5).expect(0, "");
    site.assert_copies_are(6);
    overtake(&site, "apis/api/b.yaml", 7, 8).expect(0, "");
    site.assert_copies_are(8);
    assert_eq!(site.served(), Some(8));
}

#[test]
fn a_loser_restores_the_copy_that_it_removed_or_replaced_too_late() {
    // The winner brings back the first release's files, so it finds them in place.
    let late_calls: [fn(&Call) -> bool; 2] =
        [|call| call.verb == "DELETE", |call| is_put(call, "apis/api/agents.json")];
    for is_late in late_calls {
        let site = Site::new();
        let publish = |serial: u32, version: u32| {
            let dir = format!("v{serial}");
            write_api(&site.it, &dir, version);
            if version == 1 {
                site.it.write(&format!("{dir}/agents.json.0x7001.proof"), "outside");
            }
            site.run(&format!("publish {dir} --name api {KEYS} --serial {serial} --upload {URL}"))
        };
        publish(1, 1).expect(0, "");
        let meeting = Arc::new(Barrier::new(2));
        let held = meeting.clone();
        site.s3.script(move |call| {
            if is_late(call) {
                held.wait();
                held.wait();
            }
            Fault::None
        });
        std::thread::scope(|scope| {
            let loser = scope.spawn(|| publish(2, 2));
            meeting.wait();
            site.s3.script(|_| Fault::None);
            let winner = publish(3, 1);
            meeting.wait();
            winner.expect(0, "");
            loser.join().unwrap().expect(0, "");
        });
        assert!(site.s3.objects().keys().any(|key| key.ends_with(".proof")));
        assert_eq!(site.s3.read("apis/api/agents.json"), manifest(1));
    }
}

#[test]
fn an_upload_cut_short_at_any_write_leaves_a_whole_release_and_the_next_run_mends_it() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let mut serial = 1;
    for (key, message, is_committed) in [
        ("/sha256/", "cannot upload", false),
        (INDEX, "cannot upload", false),
        ("schemas/pet.yaml", "plain copies are not in step", true),
        (".release.json", "plain copies are not in step", true),
    ] {
        site.s3.script(move |call| {
            let is_hit = call.verb == "PUT" && call.key.contains(key) && !call.body.is_empty();
            fault_if(is_hit, Fault::Status(403))
        });
        site.upload(serial + 1).expect(1, message);
        serial += u32::from(is_committed);
        assert_eq!(site.served(), Some(serial), "{key}");
    }
    site.s3.script(|_| Fault::None);
    site.upload(1).expect(1, "may not replace");
    site.assert_copies_are(serial);
}

#[test]
fn a_lost_reply_or_a_conflict_at_the_index_is_no_failure() {
    let site = Site::new();
    for (serial, fault) in [(1, Fault::Status(409)), (2, Fault::LostReply), (3, Fault::Status(503))]
    {
        let is_first = AtomicBool::new(true);
        site.s3.script(move |call| {
            fault_if(is_put(call, INDEX) && is_first.swap(false, SeqCst), fault)
        });
        site.upload(serial).expect(0, "");
        site.assert_copies_are(serial);
    }
}

#[test]
fn a_store_without_conditional_writes_or_permissions_keeps_what_it_had() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    let before = site.s3.objects();
    for fault in [Fault::IgnoredCondition, Fault::Status(501)] {
        site.s3.script(move |call| fault_if(call.is_conditional(), fault));
        site.upload(2).expect(1, "made no conditional write");
    }
    for (verb, message) in [("LIST", "cannot list"), ("GET", "cannot read")] {
        site.s3.script(move |call| fault_if(call.verb == verb, Fault::Status(403)));
        assert!(site.upload(2).expect(1, message).stderr.contains("s3:ListBucket"));
    }
    site.s3.script(|_| Fault::None);
    let mut upload = site.command(&format!("publish api --name api {KEYS} --upload {URL}"));
    Run::of(upload.env("AWS_CONDITIONAL_PUT", "disabled")).expect(2, "an upload needs them");
    assert_eq!(site.s3.objects(), before);
}

#[test]
fn a_write_may_outlast_the_limit_on_a_read() {
    let site = Site::new();
    site.s3.script(|call| {
        if is_put(call, INDEX) {
            std::thread::sleep(Duration::from_secs(11));
        }
        Fault::None
    });
    site.upload(1).expect(0, "");
    assert_eq!(site.s3.take_calls().iter().filter(|call| is_put(call, INDEX)).count(), 1);
}

#[test]
fn a_dropped_file_leaves_its_path_and_on_request_the_bucket() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    site.s3.write("apis/api/index.html", "the operator's");
    let holders = || {
        let objects = site.s3.objects().into_iter();
        objects.filter(|(_, octets)| octets == b"title: 1\n").count()
    };
    assert_eq!(holders(), 2);
    publish(&site.it, "api", 2);
    site.run(&format!("export api {URL}")).expect(0, "3 objects: 3 new, 0 pruned");
    assert_eq!(holders(), 1);
    site.run(&format!("export api {URL} --prune")).expect(0, "0 new, 5 pruned");
    assert_eq!(holders(), 0);
    assert_eq!(site.s3.read("apis/api/a.yaml"), "a: 2\n");
    assert_eq!(site.s3.read("apis/api/index.html"), "the operator's");
}

#[test]
fn an_index_of_a_later_version_is_neither_replaced_nor_served() {
    let site = Site::new();
    site.upload(1).expect(0, "");
    site.s3.write(INDEX, r#"{"version":2,"mapping":"agents-json"}"#);
    site.upload(2).expect(1, "needs a newer npamp");
    assert_eq!(site.served(), None);

    site.s3.write(INDEX, "{");
    assert_eq!(site.served(), None);
    // Nothing shows any more which of the referenced files an upload wrote.
    site.upload(2).expect(1, "is not as an export wrote it");
    site.run(&format!("export v2 {URL} --force")).expect(0, "");
    assert_eq!(site.served(), Some(2));
}

#[test]
fn a_bad_variable_or_name_is_refused_before_signing() {
    let site = Site::new();
    let upload = |url: &str| site.command(&format!("publish api --name api {KEYS} --upload {url}"));
    let bare = site.s3.endpoint().replace("http://", "");
    for (name, value) in [
        ("AWS_ENDPOINT", &bare[..]),
        ("AWS_ACCESS_KEY_ID", "test\n"),
        ("AWS_SESSION_TOKEN", "test\r\n"),
        ("AWS_REGION", "us-east-1\n"),
    ] {
        Run::of(upload(URL).env(name, value)).expect(2, name);
        Run::of(site.command("serve s3://docs").env(name, value)).expect(2, name);
    }
    for url in ["s3://do\"cs/api", "s3://docs?x/api", "s3://docs/a//b"] {
        Run::of(&mut upload(url)).expect(2, "not of the form");
    }
    assert!(!site.it.path("api/agents.json.release.json").exists());
    assert!(site.s3.take_calls().is_empty());
}

#[test]
fn a_restricted_source_is_uploaded_only_on_request_and_served_to_allowed_peers() {
    let site = Site::new();
    let it = &site.it;
    it.write("card/agent-card.json", r#"{"name":"n","skills":[]}"#);
    it.write("card/agent-card.extended.json", "{}");
    let publish =
        format!("publish card --mapping a2a-card --name n {KEYS} --upload s3://docs/card");
    site.run(&publish).expect(0, "was not exported");
    assert!(!site.s3.objects().values().any(|octets| octets == b"{}"));
    site.run(&format!("{publish} --with-restricted")).expect(0, "must not be public");

    it.ok("keygen --alg ed25519 --out friend");
    let serve =
        format!("serve s3://docs/card --mapping a2a-card --allow {}", id(it, "friend.pub.pem"));
    let replica = Daemon::server(&mut site.command(&serve));
    let get = format!("get {} --source extended", replica.locator);
    it.exits(4, "SafetyPolicy", &get);
    assert_eq!(it.ok(&format!("{get} --identity friend.key.pem")).stdout, "{}");
    replica.await_log("must not be public");

    site.run("export card s3://docs/public --mapping a2a-card").expect(0, "was not exported");
    let mut objects = site.s3.objects().into_iter();
    assert!(!objects.any(|(key, octets)| key.starts_with("public/") && octets == b"{}"));
}

#[test]
fn an_upload_loses_no_revocation_no_release_and_nobody_elses_key() {
    let site = Site::new();
    let it = &site.it;
    write_api(it, "owner", 1);
    it.ok("revoke owner --root ed.key.pem --key ml.pub.pem --serial 1 --force");
    site.s3.write("apis/api/agents.json", "theirs");
    let upload = format!("publish owner --name api --key ed.key.pem --serial 2 --upload {URL}");
    site.run(&upload).expect(1, "agents.json would be lost");
    assert_eq!(site.s3.read("apis/api/agents.json"), "theirs");
    site.run(&format!("export owner {URL} --force")).expect(0, "");

    site.s3.write("apis/api/sources/notes.txt", "theirs");
    site.upload(3).expect(0, "");
    assert_eq!(site.s3.read("apis/api/sources/notes.txt"), "theirs");
    let replica = site.replica();
    let claims = it.ok(&format!("inspect {} --json", replica.entry("api"))).json();
    assert_eq!(claims["revocations"][0]["key"], id(it, "ml.pub.pem"));
    site.run(&format!("export api {URL}")).expect(1, "this export has none");
    assert_eq!(site.served(), Some(3));
}
