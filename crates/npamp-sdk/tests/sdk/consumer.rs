use serde_json::json;

use crate::support::*;

fn is_rollback<T>(outcome: Result<T>) -> bool {
    matches!(outcome, Err(Error::NotTrusted(Refusal::Rollback { .. })))
}

#[tokio::test]
async fn every_origin_shares_one_history_unless_there_is_none() {
    let it = Scene::new();
    it.release("old", 1).await;
    it.release("new", 2).await;
    let server = it.serve("old").await;
    let consumer = it.consumer(policy());
    assert_eq!(
        consumer.get(it.path("new"), Role::Main).await.unwrap().octets(),
        manifest(2).as_bytes()
    );

    for old in [Origin::from(server.locator()), it.path("old").into()] {
        let wanted = Wanted::in_file(Role::Source("a".into()), it.path("out"));
        assert!(is_rollback(consumer.get(old.clone(), wanted).await));
        assert!(is_rollback(consumer.mirror(old.clone(), it.path("copy")).await));
        assert!(!it.path("out").exists() && !it.path("copy/agents.json").exists());
        let forgetful = consumer.clone().without_history();
        assert_eq!(forgetful.get(old, Role::Main).await.unwrap().octets(), manifest(1).as_bytes());
    }
}

#[tokio::test]
async fn a_copy_is_never_rolled_back_even_from_a_fresh_home() {
    let it = Scene::new();
    it.release("old", 1).await;
    it.release("new", 2).await;
    it.consumer(policy()).mirror(it.path("new"), it.path("copy")).await.unwrap();
    let fresh = Consumer::new(policy()).with_settings(Settings::at_home(it.path("fresh")));
    assert!(is_rollback(fresh.mirror(it.path("old"), it.path("copy")).await));
    assert_eq!(it.files.read("copy/agents.json"), manifest(2));

    fresh.without_history().mirror(it.path("old"), it.path("copy")).await.unwrap();
    assert_eq!(it.files.read("copy/sources/a.yaml"), "a: 1\n");
}

#[tokio::test]
async fn a_mirror_that_waits_for_its_folder_holds_up_no_other_and_writes_nothing_after_it_fails() {
    let mut it = Scene::new();
    it.release("api", 1).await;
    it.consumer(policy()).mirror(it.path("api"), it.path("copy")).await.unwrap();
    it.release("api", 2).await;
    it.settings.timeout = std::time::Duration::from_secs(2);
    let consumer = it.consumer(policy());

    let lock = store::Folder::new(it.path("copy")).lock().unwrap();
    let other = async {
        while !it.files.read("home/releases.json").contains(": 2") {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        std::fs::File::open(it.path("home/lock")).unwrap().lock().unwrap();
    };
    let mut mirror = std::pin::pin!(consumer.mirror(it.path("api"), it.path("copy")));
    tokio::select! {
        () = other => {}
        _ = &mut mirror => panic!("the history was locked for the whole wait"),
    }
    assert!(matches!(mirror.await, Err(Error::Store(store::Error::TimedOut { .. }))));
    drop(lock);
    assert_eq!(it.files.read("copy/agents.json"), manifest(1));
}

#[tokio::test]
async fn a_folder_that_was_edited_is_refused_by_name_with_keys_or_without() {
    let it = Scene::new();
    it.release("api", 1).await;
    it.files.write("api/a.yaml", "a: 1\r\n");
    for policy in [policy(), Policy::digest_only()] {
        let consumer = it.consumer(policy);
        let mirrored = consumer.mirror(it.path("api"), it.path("copy")).await.unwrap_err();
        for error in [mirrored, consumer.verify(it.path("api")).await.unwrap_err()] {
            let message = error.to_string();
            assert_eq!(error.kind(), ErrorKind::NotTrusted);
            assert!(message.contains("a.yaml") && message.contains("CRLF"), "{message}");
        }
    }
}

#[tokio::test]
async fn a_strangers_release_neither_chooses_the_sources_nor_is_stored() {
    let it = Scene::new();
    it.write_api("api", 1);
    it.publisher(1).sign(it.path("api")).await.unwrap();
    std::fs::rename(it.path("api/a.yaml"), it.path("a.yaml")).unwrap();
    let mut keeping = it.settings.clone();
    keeping.external = External::Keep;
    it.publisher(9).with_settings(keeping).publish(it.path("api"), "api").await.unwrap();
    std::fs::rename(it.path("a.yaml"), it.path("api/a.yaml")).unwrap();

    let consumer = it.consumer(Policy::signed_by([public(1)]));
    let mirrored = consumer.mirror(it.path("api"), it.path("copy")).await.unwrap();
    assert_eq!(mirrored.documents.len(), 2);
    assert!(!it.path("copy/agents.json.release.json").exists());
    consumer.verify(it.path("copy")).await.unwrap();
}

#[tokio::test]
async fn a_report_names_the_working_key_and_the_first_expiry() {
    let it = Scene::new();
    it.write_api("api", 1);
    let ends = trust::parse_time("2031-01-01T00:00:00Z").unwrap();
    it.publisher(1).bind(it.path("api"), public(2), ends).await.unwrap();
    let later = trust::parse_time("2032-01-01T00:00:00Z").unwrap();
    let draft = Draft::from("api").with_serial(7).with_expiry(later);
    it.publisher(2).publish(it.path("api"), draft).await.unwrap();
    let server = it.serve("api").await;

    let fetched = it.consumer(policy()).get(server.locator(), Role::Main).await.unwrap();
    let [root, working] = [1, 2].map(|seed| public(seed).handle().to_string());
    assert_eq!(
        fetched.document.checked(),
        format!(
            r#"release "api" serial 7, valid until 2031-01-01T00:00:00Z, when a key binding ends, signed by {working} for {root}"#
        )
    );
    let report = serde_json::to_value(&fetched).unwrap();
    assert_eq!(
        report["signers"],
        json!([{"trusted": root, "key": working, "binding_expires": "2031-01-01T00:00:00Z"}])
    );
    assert_eq!(
        report["release"],
        json!({"name": "api", "serial": 7, "expires": "2032-01-01T00:00:00Z"})
    );
    assert_eq!(
        [&report["ok"], &report["transport"], &report["document"]],
        [&json!(true), &json!("tcp"), &json!(manifest(1))]
    );
}

#[tokio::test]
async fn a_signed_document_that_nobody_checked_gets_a_warning() {
    let it = Scene::new();
    it.write_api("plain", 1);
    it.release("signed", 1).await;
    it.warnings();
    for (dir, policy, expected) in [
        ("plain", Policy::digest_only(), vec![]),
        ("signed", policy(), vec![]),
        ("signed", Policy::digest_only(), vec![Warning::SignatureUnchecked]),
    ] {
        let consumer = it.consumer(policy);
        consumer.get(it.path(dir), Role::Main).await.unwrap();
        assert_eq!(it.warnings(), expected);
        consumer.mirror(it.path(dir), it.path("copy")).await.unwrap();
        assert_eq!(it.warnings(), expected);
    }
}

#[tokio::test]
async fn only_a_fetch_that_keeps_state_needs_a_home() {
    let it = Scene::new();
    it.release("api", 1).await;
    it.files.write("file", "");
    let server = it.serve("api").await;
    let homeless =
        |policy| Consumer::new(policy).with_settings(Settings::at_home(it.path("file/home")));

    homeless(Policy::digest_only()).get(server.locator(), Role::Main).await.unwrap();
    homeless(policy()).without_history().get(server.locator(), Role::Main).await.unwrap();
    let error = homeless(policy()).get(server.locator(), Role::Main).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Local);

    it.files.write("home/identity.ed25519.key.pem", "damaged");
    let error =
        it.consumer(Policy::digest_only()).get(server.locator(), Role::Main).await.unwrap_err();
    assert!(error.to_string().contains("identity.ed25519.key.pem"), "{error}");
}

#[tokio::test]
async fn class_opaque_meets_no_policy_that_asks_for_anything() {
    let it = Scene::new();
    it.release("api", 1).await;
    let server = it.serve("api").await;
    let mut locator = server.locator().clone();
    locator.opaque = true;
    let opaque = it.consumer(Policy::digest_only()).get_opaque(&locator, Role::Main).await.unwrap();
    assert_eq!(opaque.unverified.octets, manifest(1));
    for policy in [policy(), Policy::digest_only().release("api")] {
        assert!(it.consumer(policy).get_opaque(&locator, Role::Main).await.is_err());
    }
}

#[test]
fn a_folder_gets_the_one_mapping_that_fits() {
    let it = Scene::new();
    for path in [
        "card/Agent-Card.json",
        "both/agent-card.json",
        "both/agents.json",
        "two/agent-card.json",
        "two/oasf-record.json",
        "catalog/a/oasf-record.json",
        "catalog/b/notes.txt",
        "empty/notes.txt",
    ] {
        it.files.write(path, "{}");
    }
    it.files.write("swagger.json", r#"{"swagger": "2.0"}"#);
    it.files.write("card.json", r#"{"name": "a", "skills": []}"#);
    let fitting = |path| it.settings.loader_for(&it.path(path)).map(|it| it.mapping.name());
    for (path, name) in [
        ("card", "a2a-card"),
        ("both", "agents-json"),
        ("catalog", "oasf"),
        ("empty", "agents-json"),
        ("card/Agent-Card.json", "a2a-card"),
        ("swagger.json", "openapi"),
        ("card.json", "a2a-card"),
    ] {
        assert_eq!(fitting(path).unwrap(), name, "{path}");
    }
    assert!(matches!(fitting("two"), Err(Error::Misuse(Misuse::SeveralMappings { .. }))));
    it.publisher(1).blocking().publish(it.path("card"), "card").unwrap();
    assert_eq!(fitting("card/Agent-Card.json").unwrap(), "a2a-card");
}

#[tokio::test]
async fn the_blocking_twin_works_inside_a_runtime_too() {
    let it = Scene::new();
    it.release("api", 1).await;
    let server =
        Service::new(it.path("api")).with_settings(it.settings.clone()).blocking().start().unwrap();
    let consumer = it.consumer(policy()).blocking();
    let mut updates = consumer.watch(server.locator(), Role::Main).unwrap();
    assert_eq!(updates.next().unwrap().unwrap().octets(), manifest(1).as_bytes());
    it.release("api", 2).await;
    assert_eq!(updates.next().unwrap().unwrap().octets(), manifest(2).as_bytes());
    assert_eq!(consumer.list(server.locator()).unwrap().entries.len(), 1);

    drop(updates);
    server.drain().unwrap();
    assert_eq!(
        consumer.get(server.locator(), Role::Main).unwrap_err().kind(),
        ErrorKind::NoAssociation
    );
}
