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
async fn publish_never_takes_over_the_terms_of_the_release_that_is_there() {
    let it = planted(5, 9 * YEAR).await;
    let published = publish(&it, 1, "api").await.unwrap();
    assert!(published.release.serial() > 5 && published.release.expires() < in_seconds(YEAR / 2));
    assert_eq!((published.joined, published.trust), (vec![], vec![public(1).handle()]));
    assert_eq!(it.warnings(), [Warning::SignerDropped(public(9).handle())]);
    let both = it.consumer(Policy::signed_by([public(1), public(9)]).release("api"));
    assert!(matches!(both.verify(it.path("api")).await, Err(Error::NotTrusted(_))));
}

#[tokio::test]
async fn a_second_signer_countersigns_and_is_told_whom() {
    let it = planted(1 << 53, 10 * YEAR).await;
    let first = Policy::signed_by([public(9)]);
    let published = it.publisher(1).countersign(it.path("api"), first).await.unwrap();
    assert_eq!((published.release.serial(), published.joined), (1 << 53, vec![public(9).handle()]));
    assert_eq!(published.trust.len(), 2);
    let both = it.consumer(Policy::signed_by([public(1), public(9)]).release("api"));
    both.verify(it.path("api")).await.unwrap();
}

#[tokio::test]
async fn a_huge_serial_or_a_distant_expiry_is_never_taken_over() {
    let countersign = async |it: &Scene| {
        it.publisher(1).countersign(it.path("api"), Policy::signed_by([public(9)])).await
    };
    let is_huge =
        |outcome| matches!(outcome, Err(Error::Unpublishable(Unpublishable::HugeSerial(_))));
    for serial in [(1 << 53) + 1, u64::MAX] {
        let it = planted(serial, YEAR).await;
        let before = it.files.read("api/agents.json.release.json");
        assert!(is_huge(countersign(&it).await));
        assert!(is_huge(publish(&it, 9, "api").await));
        assert_eq!(it.files.read("api/agents.json.release.json"), before);
    }
    let it = planted(1 << 53, YEAR).await;
    assert!(is_huge(publish(&it, 1, "other").await));
    publish(&it, 1, Draft::from("api").with_serial(1 << 60)).await.expect("its user chose it");

    let distant = countersign(&planted(5, 11 * YEAR).await).await;
    assert!(matches!(distant, Err(Error::Unpublishable(Unpublishable::DistantExpiry(_)))));
}

#[tokio::test]
async fn only_its_own_signer_counts_on_from_a_serial_ahead_of_the_clock() {
    let it = planted(1 << 40, YEAR).await;
    // Whoever planted the release can bind both keys under a root of their own.
    for working in [1, 9] {
        it.publisher(7).bind(it.path("api"), public(working), in_seconds(YEAR)).await.unwrap();
    }
    let refused = publish(&it, 1, "api").await;
    assert!(matches!(refused, Err(Error::Unpublishable(Unpublishable::ForeignSerial(_)))));
    assert_eq!(publish(&it, 9, "api").await.unwrap().release.serial(), (1 << 40) + 1);
}

#[tokio::test]
async fn a_release_lasts_until_the_longest_binding_of_the_first_root_to_end() {
    let it = Scene::new();
    it.write_api("api", 1);
    let bind = async |root, life| {
        it.publisher(root).bind(it.path("api"), public(2), in_seconds(life)).await.unwrap()[0]
            .expires
    };
    let sooner = bind(1, 1000).await;
    bind(5, 2000).await;
    let mut published = publish(&it, 2, "api").await.unwrap();
    let mut roots = [public(1).handle(), public(5).handle()];
    roots.sort();
    assert_eq!((published.valid_until, &published.trust[..]), (sooner, &roots[..]));
    published = publish(&it, 2, Draft::from("api").with_expiry(in_seconds(500))).await.unwrap();
    assert_eq!(published.valid_until, published.release.expires());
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
