use crate::support::*;

fn inbox(it: &Scene, policy: Policy) -> Inbox {
    let allowed = keys::own_handle(&it.settings).unwrap();
    Inbox::new(it.path("inbox"), [allowed], policy).with_settings(it.settings.clone())
}

async fn push(it: &Scene, dir: &str, to: &Running) -> Result<()> {
    it.publisher(1).push(it.path(dir), to.locator(), Proving::default(), Delivery::Confirmed).await
}

#[tokio::test]
async fn an_inbox_stores_only_what_is_trusted_and_no_older() {
    let it = Scene::new();
    it.release("old", 1).await;
    it.release("new", 2).await;
    it.write_api("unsigned", 3);
    let server = inbox(&it, policy()).start().await.unwrap();
    push(&it, "new", &server).await.unwrap();
    for (dir, reason) in [("old", "rolled back"), ("unsigned", "carries no release")] {
        let message = push(&it, dir, &server).await.unwrap_err().to_string();
        assert!(message.starts_with("SafetyPolicy") && message.contains(reason), "{message}");
    }
    let checked = it.consumer(policy()).verify(it.path("inbox")).await.unwrap();
    assert_eq!(checked.documents[1].document.octets(), b"a: 2\n");
}

#[tokio::test]
async fn a_server_admits_only_the_peers_that_it_was_given() {
    let it = Scene::new();
    it.release("api", 1).await;
    let mut closed = inbox(&it, policy());
    closed.allow = vec![public(7).handle()];
    let refused = push(&it, "api", &closed.start().await.unwrap()).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::NoAssociation);
    closed.allow.clear();
    assert!(matches!(closed.start().await.err(), Some(Error::Misuse(Misuse::NoPusher))));

    let mut service = Service::new(it.path("api")).with_settings(it.settings.clone());
    service.allow = vec![public(7).handle()];
    let server = service.start().await.unwrap();
    let refused = it.consumer(policy()).get(server.locator(), Role::Main).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::NoAssociation);
    let mut settings = it.settings.clone();
    settings.identity.key = Some(key(7));
    Consumer::new(policy())
        .with_settings(settings)
        .get(server.locator(), Role::Main)
        .await
        .unwrap();
}
