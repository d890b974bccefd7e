use npamp_sdk::report::Published;

use crate::support::*;

const YEAR: u64 = 365 * 24 * 60 * 60;

async fn publish(it: &Scene, seed: u8, draft: impl Into<Draft>) -> Result<Published> {
    it.publisher(seed).publish(it.path("api"), draft).await
}

/// A folder with a release by the key 9.
async fn planted(serial: u64, life: u64) -> Scene {
    let it = Scene::new();
    it.write_api("api", 1);
    publish(&it, 9, Draft::from("api").with_serial(serial).with_expiry(in_seconds(life)))
        .await
        .unwrap();
    it.warnings();
    it
}

#[tokio::test]
async fn a_second_signer_joins_and_is_told_whom() {
    let it = planted(1 << 53, 10 * YEAR).await;
    let published = publish(&it, 1, "api").await.unwrap();
    assert_eq!((published.release.serial(), published.joined), (1 << 53, vec![public(9).handle()]));
    it.consumer(Policy::signed_by([public(1), public(9)]).release("api"))
        .verify(it.path("api"))
        .await
        .unwrap();
}

#[tokio::test]
async fn anything_but_a_further_signer_of_the_same_release_starts_the_next() {
    for (seed, draft, edit) in [
        (9, Draft::from("api"), None),
        (1, Draft::from("other"), None),
        (1, Draft::from("api").with_serial(6), None),
        (1, Draft::from("api").with_expiry(in_seconds(60)), None),
        (1, Draft::from("api"), Some("a: 2")),
    ] {
        let it = planted(5, YEAR).await;
        edit.inspect(|text| it.files.write("api/a.yaml", text));
        let published = publish(&it, seed, draft.clone()).await.unwrap();
        assert!(published.joined.is_empty() && published.release.serial() > 5, "{draft:?}");
    }
    let expired = planted(5, 0).await;
    assert!(publish(&expired, 1, "api").await.unwrap().joined.is_empty());
    assert_eq!(expired.warnings(), [Warning::SignerDropped(public(9).handle())]);
}

#[tokio::test]
async fn a_release_without_a_valid_signature_is_not_joined() {
    let file = "api/agents.json.release.json";
    let forged = data_encoding::BASE64.encode(&[0; 64]);
    for (pointer, value) in [
        ("/signatures", serde_json::json!([])),
        ("/signatures/0/sig", forged.into()),
        ("/signatures/0/publicKey", "".into()),
    ] {
        let it = planted(5, YEAR).await;
        let mut envelope: serde_json::Value = serde_json::from_str(&it.files.read(file)).unwrap();
        *envelope.pointer_mut(pointer).unwrap() = value;
        it.files.write(file, envelope.to_string());
        let published = publish(&it, 1, "api").await.unwrap();
        assert!(
            published.release.serial() > 5 && published.release.expires() < in_seconds(YEAR / 2),
            "{pointer}"
        );
    }
}

#[tokio::test]
async fn a_huge_serial_or_a_distant_expiry_is_never_taken_over() {
    let is_huge =
        |outcome| matches!(outcome, Err(Error::Unpublishable(Unpublishable::HugeSerial(_))));
    for serial in [(1 << 53) + 1, u64::MAX] {
        let it = planted(serial, YEAR).await;
        let before = it.files.read("api/agents.json.release.json");
        assert!(is_huge(publish(&it, 1, "api").await), "joining");
        assert!(is_huge(publish(&it, 1, "other").await), "counting on");
        assert_eq!(it.files.read("api/agents.json.release.json"), before);
    }
    let it = planted(1 << 53, YEAR).await;
    assert!(is_huge(publish(&it, 1, "other").await));
    publish(&it, 1, Draft::from("api").with_serial(1 << 60)).await.expect("its user chose it");

    let it = planted(5, 11 * YEAR).await;
    assert!(matches!(
        publish(&it, 1, "api").await,
        Err(Error::Unpublishable(Unpublishable::DistantExpiry(_)))
    ));
    publish(&it, 1, Draft::from("api").with_expiry(in_seconds(60))).await.unwrap();
}

#[tokio::test]
async fn counting_on_from_a_strangers_serial_gets_a_warning() {
    let is_foreign = |it: &Scene| it.warnings().contains(&Warning::ForeignSerial(1 << 40));
    for (seed, expected) in [(1, true), (9, false)] {
        let it = planted(1 << 40, YEAR).await;
        assert_eq!(publish(&it, seed, "other").await.unwrap().release.serial(), (1 << 40) + 1);
        assert_eq!(is_foreign(&it), expected);
    }
}

#[tokio::test]
async fn another_key_of_the_same_root_is_a_rotation_and_of_another_root_a_second_signer() {
    let it = Scene::new();
    it.write_api("api", 1);
    for (root, working) in [(1, 2), (1, 3), (5, 6)] {
        it.publisher(root).bind(it.path("api"), public(working), in_seconds(YEAR)).await.unwrap();
    }
    for (seed, joins) in [(2, false), (3, false), (1, false), (2, false), (6, true)] {
        assert_eq!(!publish(&it, seed, "api").await.unwrap().joined.is_empty(), joins, "{seed}");
    }
}

#[tokio::test]
async fn neither_an_identity_nor_nobody_signs() {
    let it = Scene::new();
    it.write_api("api", 1);
    keys::own_handle(&it.settings).unwrap();
    let identity = keys::read_private(it.path("home/identity.ed25519.key.pem")).unwrap();
    let publisher = Publisher::new([identity.clone()]).with_settings(it.settings.clone());
    let mut service = Service::new(it.path("api")).with_settings(it.settings.clone());
    service.proving.signers.push(key(1));
    service.settings.identity.key = Some(key(1));
    for error in [
        publisher.sign(it.path("api")).await.err(),
        publisher.publish(it.path("api"), "api").await.err(),
        publisher.bind(it.path("api"), public(1), in_seconds(1)).await.err(),
        service.start().await.err(),
    ] {
        assert!(matches!(error, Some(Error::Misuse(Misuse::IdentityKey(_)))), "{error:?}");
    }
    let error = Publisher::new([]).publish(it.path("api"), "api").await.unwrap_err();
    assert!(matches!(error, Error::Misuse(Misuse::NoSigningKey)));
}
