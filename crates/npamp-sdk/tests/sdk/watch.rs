use std::fs;

use npamp_sdk::report::Fetched;

use crate::support::*;

async fn next_version(updates: &mut Watch<Fetched>) -> String {
    let fetched = bounded(updates.next()).await.unwrap().unwrap();
    String::from_utf8(fetched.octets().to_vec()).unwrap()
}

/// Polls a watch that must stay silent, until a warning comes.
async fn await_warning<T: Send + 'static>(
    it: &Scene,
    updates: &mut Watch<T>,
    is_wanted: impl Fn(&Warning) -> bool,
) {
    tokio::select! {
        () = bounded(it.await_warning(is_wanted)) => {}
        _ = updates.next() => panic!("there was an update"),
    }
}

fn is_retrying(cause: &str) -> impl Fn(&Warning) -> bool {
    move |warning| matches!(warning, Warning::Retrying { cause: found, .. } if found.contains(cause))
}

#[tokio::test]
async fn a_folder_is_followed_past_a_half_written_release_and_its_own_absence() {
    let it = Scene::new();
    it.release("api", 1).await;
    let mut updates =
        it.consumer(policy()).watch_mirror(it.path("api"), it.path("copy")).await.unwrap();
    bounded(updates.next()).await.unwrap().unwrap();

    it.write_api("api", 2);
    await_warning(&it, &mut updates, is_retrying("does not match the release")).await;
    fs::remove_dir_all(it.path("api")).unwrap();
    await_warning(&it, &mut updates, is_retrying("cannot read")).await;
    assert_eq!(it.files.read("copy/sources/a.yaml"), "a: 1\n");
    it.release("api", 3).await;
    bounded(updates.next()).await.unwrap().unwrap();
    assert_eq!(it.files.read("copy/sources/a.yaml"), "a: 3\n");
}

#[tokio::test]
async fn a_half_copied_unsigned_folder_is_not_passed_on() {
    let it = Scene::new();
    it.write_api("api", 1);
    let mut updates =
        it.consumer(Policy::digest_only()).watch(it.path("api"), Role::Main).await.unwrap();
    assert_eq!(next_version(&mut updates).await, manifest(1));
    it.files.write("api/agents.json", &manifest(2)[..9]);
    await_warning(&it, &mut updates, is_retrying("no longer valid JSON")).await;
    it.files.write("api/agents.json", manifest(2));
    assert_eq!(next_version(&mut updates).await, manifest(2));
}

#[tokio::test]
async fn a_failed_write_ends_a_new_watch_but_is_tried_again_in_one_that_worked() {
    let it = Scene::new();
    it.release("api", 1).await;
    let server = it.serve("api").await;
    let consumer = it.consumer(policy());
    let watch =
        || consumer.watch(server.locator(), Wanted::in_file(Role::Main, it.path("place/out")));
    let mut updates = watch().await.unwrap();
    assert_eq!(bounded(updates.next()).await.unwrap().unwrap_err().kind(), ErrorKind::Local);
    assert!(updates.next().await.is_none());

    fs::create_dir(it.path("place")).unwrap();
    let mut updates = watch().await.unwrap();
    assert_eq!(next_version(&mut updates).await, manifest(1));
    fs::rename(it.path("place"), it.path("away")).unwrap();
    it.release("api", 2).await;
    await_warning(&it, &mut updates, is_retrying("cannot write")).await;
    fs::rename(it.path("away"), it.path("place")).unwrap();
    assert_eq!(next_version(&mut updates).await, manifest(2));
    assert_eq!(it.files.read("place/out"), manifest(2));
}

#[tokio::test]
async fn a_watcher_says_when_the_release_or_its_binding_expires() {
    async fn expires(binding: u64, release: u64) {
        let it = Scene::new();
        it.write_api("api", 1);
        it.publisher(1).bind(it.path("api"), public(2), in_seconds(binding)).await.unwrap();
        it.publisher(2)
            .publish(it.path("api"), Draft::from("api").with_expiry(in_seconds(release)))
            .await
            .unwrap();
        let mut updates = it.consumer(policy()).watch(it.path("api"), Role::Main).await.unwrap();
        assert_eq!(next_version(&mut updates).await, manifest(1));
        await_warning(&it, &mut updates, |warning| matches!(warning, Warning::CopyExpired { .. }))
            .await;
    }
    tokio::join!(expires(3600, 5), expires(5, 3600));
}
