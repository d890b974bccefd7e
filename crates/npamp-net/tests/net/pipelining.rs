//! Many pulls at once, and what a server does for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use npamp_cc_doc::{
    Authorizer, Bundle, DocumentSet, Effect, Effort, Error, Request, RestWanted, Selector, Tree,
};
use npamp_map_agents_json::AgentsJson;
use npamp_model::ListedFile;
use npamp_origin::Origin;
use npamp_trust::Release;
use tokio::sync::watch;

use npamp_net::*;

use crate::support::*;

/// A main document, `sources` and `files`, under a release that [`policy`] takes.
fn release_of(sources: Vec<Vec<u8>>, files: usize) -> Bundle {
    let mut bundle = Bundle::new(set("agents.json", "{}"));
    for (id, octets) in sources.into_iter().enumerate() {
        bundle.sources.insert(id.to_string(), set(&format!("source/{id}"), octets).into());
    }
    if files > 0 {
        let files: Vec<_> = (0..files).map(|n| DocumentSet::file(format!("f{n}").into())).collect();
        let path = |set: &DocumentSet| format!("{}.json", set.sha256().hex());
        let all: Vec<_> = bundle.sets().map(|(_, set)| &**set).chain(&files).collect();
        let listed = all.iter().map(|set| listed(set, path(set)));
        let roots = bundle.sets().map(|(role, set)| (role, path(set))).collect();
        let listing = npamp_model::Listing::new(roots, listed.collect::<Vec<_>>()).unwrap();
        let mut tree = Tree::new(listing.to_json().unwrap().into());
        all.iter().for_each(|file| tree.insert(file));
        bundle.tree = Some(tree.into());
    }
    let expires = std::time::UNIX_EPOCH + Duration::from_secs(1 << 35);
    let mut release = Release::draft(&AgentsJson, &bundle, "api", 1, expires).unwrap();
    release.sign(&keys(9)[0]).unwrap();
    for set in bundle.sources.values_mut().chain([&mut bundle.main]) {
        *set = set.without_proofs().with_proofs([release.to_proof()]).unwrap().into();
    }
    bundle
}

fn listed(set: &DocumentSet, path: String) -> ListedFile {
    ListedFile::new(path, set.octets().len() as u64, set.sha256().hex())
}

/// Answers the first request with nothing unasked, and no other until `awaited` have come.
#[derive(Clone)]
struct Patient {
    catalog: Catalog,
    requests: watch::Sender<usize>,
    awaited: usize,
}

impl Authorizer for Patient {
    fn authorize(&self, request: &Request<'_>, _: Effect) -> Result<(), String> {
        request.label.ok_or_else(String::new)?;
        self.requests.send_modify(|requests| *requests += 1);
        Ok(())
    }
}

impl Provider for Patient {
    fn bundle<'a>(&'a self, entry: Option<&'a str>) -> BoxFuture<'a, Result<Arc<Bundle>, Error>> {
        async move {
            let is_time = |&requests: &usize| requests == 1 || requests == self.awaited;
            self.requests.subscribe().wait_for(is_time).await.unwrap();
            self.catalog.get(entry)
        }
        .boxed()
    }

    fn listing(&self) -> watch::Receiver<Listing> {
        self.catalog.listing()
    }
}

#[tokio::test]
async fn every_source_and_file_is_asked_for_in_one_round_trip_and_the_release_crosses_once() {
    let bundle = release_of((0..50).map(|n| format!("s{n}").into()).collect(), 150);
    let catalog = Catalog::single(bundle.clone());
    let patient = Patient { catalog, requests: watch::Sender::new(0), awaited: 201 };
    let mut config = config(1).serve(route(), patient.clone());
    config.carriage.authorizer = Arc::new(patient);
    config.compression = false;
    let remote = client().connect(&start(bind(config).await)).await.unwrap();

    assert_eq!(*bounded(remote.fetch_all(&policy())).await.unwrap().bundle(), bundle);
    let releases = 50 * bundle.main.proofs()[0].octets.len() as u64;
    assert!(remote.association().transferred() < releases / 2);
}

/// Counts the requests, and refuses the source "0" or none.
struct Counter(Arc<AtomicUsize>, bool);

impl Authorizer for Counter {
    fn authorize(&self, request: &Request<'_>, _: Effect) -> Result<(), String> {
        self.0.fetch_add(request.label.is_some().into(), Ordering::Relaxed);
        let is_secret = request.selector.unwrap().role == Some(Role::Source("0".into()));
        if self.1 && is_secret { Err("no".into()) } else { Ok(()) }
    }
}

#[tokio::test]
async fn a_snapshot_comes_with_the_first_request_as_far_as_it_fits_and_is_allowed() {
    let small = |count| (0..count).map(|n| format!("s{n}").into()).collect();
    let large = (0..3).map(|n| vec![n; 400_000]).collect();
    // A set has 255 proofs: the release, the listing, the sources' description, and 252 parts.
    for (bundle, has_secret, requests) in [
        (release_of(small(50), 150), false, 1),
        (release_of(small(2), 260), false, 11),
        (release_of(large, 0), false, 2),
        (release_of(small(2), 1), true, 2),
    ] {
        let count = Arc::<AtomicUsize>::default();
        let mut server = config(1).serve(route(), Catalog::single(bundle.clone()));
        server.carriage.authorizer = Arc::new(Counter(count.clone(), has_secret));
        let mut config = config(2);
        config.carriage.limits.set_size = 1 << 20;
        let locator = start(bind(server).await);
        let remote = Client::new(config, AgentsJson).connect(&locator).await.unwrap();
        match bounded(remote.fetch_all(&policy())).await {
            Ok(all) => assert!(*all.bundle() == bundle && !has_secret),
            Err(error) => assert!(has_secret && error.to_string().contains("no"), "{error}"),
        }
        assert_eq!(count.load(Ordering::Relaxed), requests);
    }
}

#[test]
fn a_source_that_a_peer_may_not_pull_is_in_no_part_of_the_rest() {
    let bundle = release_of(vec![b"secret".into(), b"open".into()], 1);
    let mut selector = Selector::new(None, Role::Main);
    selector.with_listing = true;
    selector.rest = Some(RestWanted::new(1 << 20, []));
    let may_pull = |pull: &Selector| pull.role != Some(Role::Source("0".into()));
    let answer = bundle.select_with_rest(&selector, may_pull).unwrap().set;
    let has = |octets: &str| answer.proofs().iter().any(|proof| proof.octets == octets);
    assert_eq!(["secret", "open", "f0"].map(has), [false, true, true]);
}

#[tokio::test]
async fn more_pulls_than_a_server_lets_wait_all_arrive() {
    let bundle = release_of(Vec::new(), 1);
    let file = bundle.tree.as_ref().unwrap().files().next().unwrap().clone();
    let listed = listed(&file, "a".into());
    let remote = client().connect(&serve(Catalog::single(bundle)).await).await.unwrap();
    let files = bounded(try_join_all((0..6000).map(|_| remote.pull_file(&listed)))).await.unwrap();
    assert!(files.iter().all(|found| *found == Some(file.clone())));
}

#[tokio::test]
async fn sources_that_together_pass_the_associations_limit_come_in_turn() {
    let bundle = release_of((0..4).map(|n| vec![n; 300_000]).collect(), 0);
    let locator = serve(Catalog::single(bundle.clone())).await;
    let mut config = config(2);
    config.compression = false;
    config.carriage.limits.association_size = 400_000;
    let remote = Client::new(config, AgentsJson).connect(&locator).await.unwrap();
    assert_eq!(*bounded(remote.fetch_all(&policy())).await.unwrap().bundle(), bundle);
}

#[tokio::test]
async fn compressed_files_that_nobody_has_taken_hold_up_the_rest() {
    let bundle = release_of((0..40).map(|n| vec![n; 1 << 20]).collect(), 1);
    let files: Vec<_> = bundle.sources.values().map(|set| listed(set, "a".into())).collect();
    let locator = serve(Catalog::single(bundle)).await;
    let mut config = config(2);
    config.carriage.limits.set_size = 2 << 20;
    let remote = Client::new(config, AgentsJson).connect(&locator).await.unwrap();
    let pull_all = || files.iter().map(|file| remote.pull_file(file).boxed()).collect::<Vec<_>>();
    // After this the server has every answer ready, and they fit in one read.
    bounded(try_join_all(pull_all())).await.unwrap();

    let mut pulls = pull_all();
    pulls.retain_mut(|pull| pull.now_or_never().is_none());
    tokio::time::sleep(Duration::from_millis(500)).await;
    pulls.retain_mut(|pull| tokio::task::unconstrained(pull).now_or_never().is_none());
    assert!(pulls.len() >= 32, "{} arrived", 40 - pulls.len());
    assert!(bounded(try_join_all(pulls)).await.unwrap().iter().all(Option::is_some));
}

#[tokio::test]
async fn a_set_is_compressed_when_first_asked_for_and_then_strongly() {
    let bundle = release_of(vec![vec![b'x'; 300_000], vec![b'y'; 300_000]], 0);
    let [asked, other] = ["0", "1"].map(|id| bundle.sources[id].clone());
    let remote = client().connect(&serve(Catalog::single(bundle)).await).await.unwrap();

    assert_eq!(remote.pull(Role::Source("0".into())).await.unwrap(), *asked);
    assert!(remote.association().transferred() < 10_000);
    bounded(async {
        while asked.left_to_compress(Effort::Strong) > 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
    assert_eq!(other.left_to_compress(Effort::Quick) as u64, other.size());
}
