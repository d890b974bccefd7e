use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use npamp_cc_doc::{Bundle, ErrorCode};
use npamp_map_agents_json::AgentsJson;
use npamp_net::{Bucket, Provider};
use npamp_store::Loader;
use object_store::ObjectStoreExt;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::throttle::{ThrottleConfig, ThrottledStore};

use crate::support::*;

fn bucket(store: &Arc<InMemory>, prefix: &str, cache_size: u64) -> Bucket {
    Bucket::new(
        store.clone(),
        prefix.into(),
        Loader::new(AgentsJson),
        cache_size,
        Default::default(),
    )
}

#[tokio::test]
async fn half_an_upload_is_never_served() {
    let store = Arc::new(InMemory::new());
    let (publisher, warm, cold) = (
        bucket(&store, "root/api", 0),
        bucket(&store, "root", 1 << 20),
        bucket(&store, "root", 1 << 20),
    );
    let served = async |replica: &Bucket| {
        assert_eq!(replica.refresh().await.unwrap(), 1);
        replica.bundle(Some("api")).await.map(Arc::unwrap_or_clone).map_err(|error| error.code())
    };
    publisher.upload(&released(1), Default::default()).await.unwrap();
    assert_eq!(served(&warm).await, Ok(released(1)));

    // Without the index, the plain copies are all that there is.
    store.delete(&"root/api/npamp/index.json".into()).await.unwrap();
    store.put(&"root/api/sources/a.json".into(), "[1,2]".into()).await.unwrap();
    assert_eq!(
        [served(&warm).await, served(&cold).await],
        [Ok(released(1)), Err(ErrorCode::DIGEST_UNSTABLE)]
    );
    publisher.upload(&released(2), Default::default()).await.unwrap();
    assert_eq!([served(&warm).await, served(&cold).await], [Ok(released(2)), Ok(released(2))]);
}

#[tokio::test]
async fn the_cache_drops_what_was_used_least_recently() {
    let store = Arc::new(InMemory::new());
    for name in ["a", "b", "c"] {
        bucket(&store, name, 0).upload(&released(1), Default::default()).await.unwrap();
    }
    let replica = bucket(&store, "", released(1).size() * 2);
    replica.refresh().await.unwrap();
    for name in ["a", "b", "a", "c"] {
        replica.bundle(Some(name)).await.unwrap();
    }
    for (name, is_cached) in [("a", true), ("b", false), ("c", true)] {
        for file in ["agents.json", "npamp/index.json"] {
            store.delete(&format!("{name}/{file}").into()).await.unwrap();
        }
        assert_eq!(replica.bundle(Some(name)).await.is_ok(), is_cached, "{name}");
    }
}

#[tokio::test]
async fn a_load_that_its_request_abandons_is_not_repeated() {
    let store = Arc::new(InMemory::new());
    bucket(&store, "api", 0).upload(&released(1), Default::default()).await.unwrap();
    let config =
        ThrottleConfig { wait_get_per_call: Duration::from_millis(20), ..Default::default() };
    let slow = Arc::new(ThrottledStore::new(store, config));
    let replica =
        Bucket::new(slow, "".into(), Loader::new(AgentsJson), 1 << 20, Default::default());
    replica.refresh().await.unwrap();

    // No request waits as long as a load takes, so only one that outlives its request can end.
    for _ in 0..2000 {
        if let Some(bundle) = replica.bundle(Some("api")).now_or_never() {
            return assert_eq!(*bundle.unwrap(), released(1));
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("every request began a load of its own");
}

#[tokio::test]
async fn a_store_whose_client_has_no_conditional_writes_gets_the_plain_copies() {
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(LocalFileSystem::new_with_prefix(folder.path()).unwrap());
    let bucket = Bucket::new(store, "api".into(), Loader::new(AgentsJson), 0, Default::default());
    for serial in [1, 2] {
        bucket.upload(&released(serial), Default::default()).await.unwrap();
        bucket.refresh().await.unwrap();
        assert_eq!(*bucket.bundle(None).await.unwrap(), released(serial));
    }
    assert!(bucket.upload(&released(1), Default::default()).await.is_err());
    assert!(!folder.path().join("api/npamp/index.json").exists());
}

#[tokio::test]
async fn documents_without_a_release_follow_the_index() {
    let store = Arc::new(InMemory::new());
    let bucket = bucket(&store, "api", 0);
    let served = async || {
        bucket.refresh().await.unwrap();
        bucket.bundle(None).await.unwrap()
    };
    let unsigned = |version: u32| {
        let main = format!(r#"{{"sources":[{{"id":".a"}}],"v":{version}}}"#);
        let mut bundle = Bundle::new(set("agents.json", main));
        bundle.sources.insert(".a".into(), set("source/.a", format!("[{version}]")).into());
        bundle
    };
    bucket.upload(&unsigned(1), Default::default()).await.unwrap();
    bucket.upload(&unsigned(2), Default::default()).await.unwrap();
    // The plain copies lag behind the index.
    store.put(&"api/sources/.a.json".into(), "[1]".into()).await.unwrap();
    assert_eq!(*served().await, unsigned(2));

    store.put(&"api/agents.json".into(), "{}".into()).await.unwrap();
    assert_eq!(*served().await, unsigned(2));
}

#[tokio::test]
async fn the_condition_has_the_loaded_entries_and_each_version_that_failed() {
    let store = Arc::new(InMemory::new());
    bucket(&store, "api", 0).upload(&released(1), Default::default()).await.unwrap();
    store.put(&"broken/agents.json".into(), "{}".into()).await.unwrap();
    store.put(&"broken/agents.json.release.json".into(), "{}".into()).await.unwrap();
    let replica = bucket(&store, "", 1 << 20);
    replica.refresh().await.unwrap();
    for name in ["api", "broken", "broken"] {
        assert_eq!(replica.bundle(Some(name)).await.is_ok(), name == "api");
    }
    let condition = replica.condition();
    assert_eq!((condition.first_expiries(9).len(), condition.failed_loads()), (1, 1));

    for file in ["api/agents.json", "api/npamp/index.json"] {
        store.delete(&file.into()).await.unwrap();
    }
    replica.refresh().await.unwrap();
    assert!(condition.first_expiries(9).is_empty());
}

#[tokio::test]
async fn the_expiry_follows_an_upload_that_nobody_asks_for() {
    let store = Arc::new(InMemory::new());
    bucket(&store, "api", 0).upload(&released(1), Default::default()).await.unwrap();
    let replica = bucket(&store, "", 1 << 20);
    replica.refresh().await.unwrap();
    replica.bundle(Some("api")).await.unwrap();
    let expiry = || replica.condition().first_expiries(1).into_values().next().unwrap();
    let first = expiry();

    bucket(&store, "api", 0).upload(&released(2), Default::default()).await.unwrap();
    replica.refresh().await.unwrap();
    for _ in 0..2000 {
        if expiry() > first {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("the expiry is still that of the replaced release");
}
