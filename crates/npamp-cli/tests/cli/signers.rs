//! `inspect`, `countersign`, `bind --name` and `publish --strict`.

use serde_json::json;

use crate::support::*;

const RELEASE_FILE: &str = "api/agents.json.release.json";

#[test]
fn a_scoped_key_signs_only_releases_of_its_names() {
    let it = sandbox();
    it.ok("keygen --alg ed25519 --out working");
    it.ok("bind api --root ed.key.pem --key working.pub.pem --name api --name beta");
    for name in ["api", "beta"] {
        it.ok(&format!("publish api --name {name} --key working.key.pem"));
        it.against("api", &format!("mirror @ {name}-copy --trust ed.pub.pem --release {name}"));
        it.ok(&format!("verify {name}-copy --trust ed.pub.pem"));
    }
    let scope = r#"only for releases named ["api", "beta"]"#;
    it.exits(1, scope, "publish api --name API --key working.key.pem");
    it.exits(1, scope, "sign api --key working.key.pem");
    // Whoever has the key can sign where the binding is not.
    write_api(&it, "apart", 1);
    it.ok("publish apart --name API --key working.key.pem");
    it.copy("apart", "api");
    it.exits(5, scope, "verify api --trust ed.pub.pem --release API");
    it.exits(5, scope, "verify api --trust ed.pub.pem");

    std::fs::remove_file(it.path(RELEASE_FILE)).unwrap();
    it.ok("sign apart --key working.key.pem");
    it.copy("apart", "api");
    std::fs::remove_file(it.path(RELEASE_FILE)).unwrap();
    it.exits(5, scope, "verify api --trust ed.pub.pem");
    it.exits(2, "1 to 255 octets", "bind api --root ed.key.pem --key working.pub.pem --name=");
}

#[test]
fn a_countersignature_is_added_only_to_a_release_that_verifies() {
    let it = sandbox();
    let countersign = "countersign api --key ml.key.pem --trust ed.pub.pem";
    it.ok("sign api --key ed.key.pem");
    it.exits(1, "no release to countersign", countersign);

    it.ok("keygen --alg ed25519 --out stranger");
    let publish = |options: &str| {
        drop(std::fs::remove_file(it.path(RELEASE_FILE)));
        it.ok(&format!("publish api --name api {options}"));
    };
    let refuses = |status, message, line: &str| {
        let before = it.read(RELEASE_FILE);
        it.exits(status, message, line);
        assert_eq!(it.read(RELEASE_FILE), before);
    };
    publish("--key stranger.key.pem");
    refuses(5, "the release has 0 of the 1", countersign);
    publish_expired(&it, "api", 1, &["ed"]);
    refuses(5, "expired", countersign);
    publish("--key ed.key.pem --serial 9007199254740993");
    refuses(1, "2^53", countersign);
    publish("--key ed.key.pem --serial 5");
    refuses(2, "needs a trusted key", "countersign api --key ml.key.pem");
    refuses(5, r#"expected release "other""#, &format!("{countersign} --release other"));
    it.write("api/a.yaml", "a: changed\n");
    refuses(5, "a.yaml", countersign);
    it.ok("sign api/a.yaml --key ed.key.pem");
    write_api(&it, "api", 1);
    refuses(5, "does not match", countersign);
    it.ok("sign api --key ed.key.pem");
    it.write("api/sources/a.json", "a: 1\n");
    it.write("api/a.yaml", "a: rival\n");
    refuses(5, "could be taken for it", countersign);
    std::fs::remove_dir_all(it.path("api/sources")).unwrap();

    write_api(&it, "api", 1);
    it.exits(0, r#"added a signature to release "api" serial 5"#, countersign);
    it.ok(&format!("verify api {TRUST} --release api"));
}

#[test]
fn a_countersigner_checks_the_tree_too() {
    let it = sandbox();
    it.write("api/a.yaml", "openapi: 3.1.0\ncomponents:\n  schemas:\n    P: {$ref: pet.yaml}\n");
    it.write("api/pet.yaml", "title: pet\n");
    it.ok("publish api --name api --key ed.key.pem");
    let countersign = "countersign api --key ml.key.pem --trust ed.pub.pem";
    it.write("api/pet.yaml", "title: other\n");
    it.exits(5, "pet.yaml", countersign);
    it.write("api/pet.yaml", "title: pet\n");
    it.exits(0, "a tree of 4 files", countersign);
}

#[test]
fn strict_signs_nothing_after_any_warning() {
    let it = sandbox();
    let strict = "publish api --name api --key ed.key.pem --strict";
    it.ok(strict);
    let refuses = |warning: &str, line: &str| {
        let before = snapshot(&it.path("api"));
        it.exits(1, warning, line).expect(1, "warnings count as failures");
        assert_eq!(snapshot(&it.path("api")), before);
    };
    refuses("has not signed this one", "publish api --name other --key ml.key.pem --strict");
    it.ok("sign api --key ed.key.pem");
    it.write("api/a.yaml", "a: changed\n");
    refuses("does not match", strict);
}

#[test]
fn inspect_shows_the_same_claims_from_every_origin() {
    let it = sandbox();
    for key in ["working", "old"] {
        it.ok(&format!("keygen --alg ed25519 --out {key}"));
    }
    it.ok("bind api --root ed.key.pem --key working.pub.pem --name api --expires 2090-01-01T00:00:00Z");
    it.ok("revoke api --root ed.key.pem --key old.pub.pem --serial 3 --force");
    publish_expired(&it, "api", 4, &["working"]);
    let [root, working, old] =
        ["ed", "working", "old"].map(|key| id(&it, &format!("{key}.pub.pem")));

    let claims = it.ok("inspect api --json").json();
    let release = &claims["release"];
    assert_eq!(
        [&release["name"], &release["serial"], &release["expired"]],
        [&json!("api"), &json!(4), &json!(true)]
    );
    assert_eq!(release["signers"], json!([{ "key": working, "alg": "ed25519", "holds": true }]));
    assert_eq!(release["documents"][0], claims["document"]);
    assert_eq!(release["documents"][2]["doc_id"], "source/b");
    let binding = &claims["bindings"][0];
    assert_eq!([&binding["key"], &binding["signers"][0]["key"]], [&working, &root]);
    assert_eq!(
        [&binding["names"], &binding["expires"]],
        [&json!(["api"]), &json!("2090-01-01T00:00:00Z")]
    );
    assert_eq!(
        [&claims["revocations"][0]["key"], &claims["revocations"][0]["serial"]],
        [&json!(old), &json!(3)]
    );

    assert_eq!(it.against("api", "inspect @ --json").json(), claims);
    assert_eq!(it.ok(&format!("inspect {RELEASE_FILE} --json")).json()["release"], *release);
    let text = it.exits(0, "these are claims", "inspect api").stdout;
    assert!(text.contains("release \"api\" serial 4, EXPIRED at 2020-01-01T00:00:00Z\n"), "{text}");
    assert!(!it.path("home/revocations.json").exists());
}

#[test]
fn inspect_shows_what_does_not_match() {
    let it = sandbox();
    assert!(it.ok("inspect api").stdout.contains("no release"));
    it.ok("publish api --name api --key ed.key.pem");
    let mut release: serde_json::Value = serde_json::from_str(&it.read(RELEASE_FILE)).unwrap();
    release["signatures"][0]["sig"] = format!("{}==", "A".repeat(86)).into();
    it.write(RELEASE_FILE, release.to_string());
    it.write("api/b.yaml", "b: changed\n");
    let text = it.ok("inspect api").stdout;
    assert!(
        text.contains("NOT signed by") && text.contains("problem: api/b.yaml does not match"),
        "{text}"
    );
}

#[test]
fn a_countersigner_needs_even_a_restricted_source() {
    let it = sandbox();
    it.write("card/agent-card.json", "{}");
    it.write("card/agent-card.extended.json", "{}");
    it.ok("publish card --name card --key ed.key.pem");
    std::fs::remove_file(it.path("card/agent-card.extended.json")).unwrap();
    it.ok("verify card --trust ed.pub.pem --release card");
    it.exits(
        1,
        "vouches only for what it has",
        "countersign card --key ml.key.pem --trust ed.pub.pem",
    );
}
