//! What one binary stored, the other opens whole; and today's writes every released field.

use npamp_map_agents_json::AgentsJson;
use npamp_net::{Client, Config, KeyAlg};
use npamp_store::{Home, Loader};
use serde_json::Value;

use crate::kept::*;
use crate::support::*;

fn json(it: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&it.read(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[test]
fn keys_and_raw_signatures() {
    each_way(|writer, reader| {
        for alg in ["ed25519", "ml-dsa-87"] {
            let handle = writer.ok(&format!("keygen --alg {alg} --out {alg}")).stdout;
            assert_eq!(id(reader, &format!("{alg}.key.pem")), handle.trim());
            assert_eq!(id(reader, &format!("{alg}.pub.pem")), handle.trim());
            for (dir, signer, verifier) in [("one", writer, reader), ("two", reader, writer)] {
                write_api(signer, dir, 1);
                signer.ok(&format!("sign {dir} --key {alg}.key.pem"));
                verifier.ok(&format!("verify {dir} --trust {alg}.pub.pem"));
                verifier.ok(&format!("verify {dir} --trust {handle}"));
            }
        }
    });
}

#[test]
fn today_writes_every_file_and_field_of_a_publishers_folder() {
    let Versions { released, today } = versions();
    publish_with_every_proof(&released, "released");
    publish_with_every_proof(&today, "today");
    // An ML-DSA-87 signature is randomised, so the files that hold one alone are compared by name.
    for file in std::fs::read_dir(released.path("released")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        if name.contains(".ml-dsa-87.") {
            for dir in ["released", "today"] {
                std::fs::remove_file(released.path(&format!("{dir}/{name}"))).expect(&name);
            }
        }
    }
    assert_files_kept(&released.path("released"), &today.path("today"), &["sig", "notBefore"]);
}

#[test]
fn releases() {
    each_way(|writer, reader| {
        publish(writer, "api", 7);
        let by_handle = format!("--trust {} --release api", id(writer, "ml.pub.pem"));
        let report = reader.ok(&format!("verify api {by_handle} --json")).json();
        assert_eq!(
            report["documents"][2]["release"],
            serde_json::json!({ "name": "api", "serial": 7, "expires": "2100-01-01T00:00:00Z" })
        );
        reader.exits(2, "", &format!("publish api --name api {KEYS} --serial 7"));

        // A new signer changes nothing else. It joins no release that lasts over ten years.
        writer.ok(&format!("publish api --name api {KEYS} --expires 9y"));
        let before = envelope(reader.read("api/agents.json.release.json").as_bytes());
        reader.ok("keygen --alg ed25519 --out third");
        reader.ok("publish api --name api --key third.key.pem");
        let mut after = envelope(reader.read("api/agents.json.release.json").as_bytes());
        after["signatures"].as_array_mut().unwrap().pop();
        assert_json_kept("the release", &before, &after, &[]);
        writer.ok(&format!("verify api {RELEASE} --trust third.pub.pem"));

        writer.ok(&format!("publish api --name api {KEYS} --expires 2020-01-01T00:00:00Z"));
        reader.exits(5, "expired", &format!("verify api {RELEASE}"));
    });
}

#[test]
fn key_bindings() {
    each_way(|writer, reader| {
        write_api(writer, "api", 1);
        writer.ok("publish api --name api --key ed.key.pem");
        let verify = "verify api --trust ml.pub.pem --release api";
        reader.exits(5, "", verify);
        writer.ok("bind api --root ml.key.pem --key ed.pub.pem");
        reader.ok(verify);
        writer.ok("bind api --root ml.key.pem --key ed.pub.pem --expires 0s");
        assert!(soon(|| Run::of(&mut reader.command(verify)).status == Some(5)));
    });
}

#[test]
fn identities_and_agreements_give_the_same_locator() {
    each_way(|writer, reader| {
        write_api(writer, "api", 1);
        let locator = |it: &Sandbox, flags: &str| {
            let server = it.serve(&format!("serve api/agents.json {flags}"));
            server.locator.replace(&server.address().to_string(), "")
        };
        let flags = ["", "--min-profile sovereign", "--mapping a2a-card"];
        let first = flags.map(|flags| locator(writer, flags));
        assert_eq!(flags.map(|flags| locator(reader, flags)), first);

        let before = json(writer, "home/agreements.json");
        let added = locator(reader, "--mapping oasf");
        let after = json(reader, "home/agreements.json");
        assert_ne!(before, after);
        assert_json_kept("agreements.json", &before, &after, &[]);
        assert_eq!(locator(writer, "--mapping oasf"), added);
    });
}

#[test]
fn a_rollback_is_still_refused_and_a_rewritten_history_loses_nothing() {
    each_way(|writer, reader| {
        publish(writer, "catalog/older", 1);
        publish(writer, "catalog/newer", 2);
        write_api(writer, "catalog/other", 1);
        writer.ok("publish catalog/other --name other --key ed.key.pem");
        let server = writer.serve("serve catalog");
        let rollback = |key| format!("get {} --trust {key} --release api", server.entry("older"));

        writer.ok(&format!("get {} {RELEASE}", server.entry("newer")));
        let before = json(writer, "home/releases.json");
        reader.ok(&format!("get {} --trust ed.pub.pem --release other", server.entry("other")));
        let after = json(reader, "home/releases.json");
        assert_ne!(before, after);
        assert_json_kept("releases.json", &before, &after, &[]);
        for it in [reader, writer] {
            it.exits(5, "rolled back", &rollback("ed.pub.pem"));
            it.exits(5, "rolled back", &rollback("ml.pub.pem"));
        }
    });
}

#[test]
fn mirrored_and_received_folders() {
    let Versions { released, today } = versions();
    publish_with_every_proof(&released, "api");
    let server = released.serve("serve api");
    for (dir, it) in [("released", &released), ("today", &today)] {
        it.ok(&format!("mirror {} {dir}/mirrored {RELEASE}", server.locator));
        let receiver = it.serve(&format!("receive {dir}/received --allow {}", id(it, "")));
        released.ok(&format!("push api {}", receiver.locator));
    }
    assert_files_kept(&released.path("released"), &today.path("today"), &[]);

    // Today's serves each on with every proof, and replaces it.
    publish(&released, "next", 2);
    let next = released.serve("serve next");
    for dir in ["released/mirrored", "released/received"] {
        for (copy, it) in [("expected", &released), ("found", &today)] {
            let server = it.serve(&format!("serve {dir}"));
            released.ok(&format!("mirror {} {copy}", server.locator));
        }
        assert_files_kept(&released.path("expected"), &today.path("found"), &[]);
        assert_holds(&today, dir, 1);
        today.ok(&format!("mirror {} {dir} {RELEASE}", next.locator));
        assert_holds(&today, dir, 2);
    }
}

#[test]
fn sources_that_wait_go_into_place_with_their_main_document() {
    each_way(|writer, reader| {
        write_api(writer, "api", 1);
        writer.write("api/agents.json", manifest(1) + &" ".repeat(60_000));
        writer.ok(&format!("publish api --name api {KEYS}"));
        let receive = format!("receive inbox --allow {} {RELEASE}", id(writer, ""));
        let too_small = writer.serve(&format!("{receive} --max-size 50KiB"));
        writer.exits(4, "SetIncomplete", &format!("push api {}", too_small.locator));
        assert_eq!(writer.read("inbox/.npamp-waiting/sources/a.yaml"), "a: 1\n");

        push_main_alone(writer, &reader.serve(&receive));
        assert_eq!(reader.read("inbox/sources/a.yaml"), "a: 1\n");
        assert_eq!(reader.ok(&format!("verify inbox {RELEASE}")).stdout.lines().count(), 3);
    });
}

/// The command would send the sources again.
#[tokio::main]
async fn push_main_alone(it: &Sandbox, receiver: &Daemon) {
    let identity = Home::new(it.path("home")).identity(KeyAlg::Ed25519).unwrap();
    let bundle = Loader::new(AgentsJson).load_path(&it.path("api")).unwrap().bundle;
    let client = Client::new(Config::new(identity), AgentsJson);
    let remote = client.connect(&receiver.locator.parse().unwrap()).await.unwrap();
    remote.push(bundle.main).await.unwrap();
}

#[test]
fn buckets() {
    let bucket = |it: &Sandbox, line: &str| {
        let program = it.binary().with_file_name("examples/bucket");
        Run::of(&mut it.program(program, line)).expect(0, "");
    };
    let Versions { released, today } = versions();
    publish_with_every_proof(&released, "api");
    bucket(&released, "upload api objects");
    bucket(&today, "upload api todays-objects");
    assert_files_kept(&released.path("objects"), &today.path("todays-objects"), &[]);

    bucket(&released, "download objects expected");
    bucket(&today, "download objects found");
    assert_files_kept(&released.path("expected"), &today.path("found"), &[]);
    assert_holds(&today, "found", 1);
}
