//! Servers and pushers that lie. They hold the publisher's key, so only the checks of a tree stop them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use futures_util::future::{BoxFuture, FutureExt, ready};
use npamp_cc_doc::{
    Agreement, Authorizer, Bundle, DocumentSet, Effect, Error, Request, Route, Tree,
};
use npamp_crypto::{Digest, DigestAlg, Registry, SigningKey};
use npamp_net::{Catalog, Client, Config, Provider, Server};
use npamp_sdk::mappings::OpenApi;
use npamp_sdk::model::Listing;
use npamp_store::{Loader, Trees};
use npamp_testkit::raw::identity;
use npamp_trust::Release;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::support::*;

const MAIN: &str = "openapi: 3.1.0";
const FILE: &str = "title: file";

/// Answers each pull with the bundle that `choose` gives for its number.
struct Scripted<F> {
    choose: F,
    pulls: Arc<AtomicUsize>,
}

struct Mock {
    locator: String,
    pulls: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl<F: Fn(usize) -> Bundle + Send + Sync + 'static> Provider for Scripted<F> {
    fn bundle<'a>(&'a self, _: Option<&'a str>) -> BoxFuture<'a, Result<Arc<Bundle>, Error>> {
        ready(Ok(Arc::new((self.choose)(self.pulls.fetch_add(1, Ordering::SeqCst))))).boxed()
    }

    fn listing(&self) -> tokio::sync::watch::Receiver<npamp_net::Listing> {
        Catalog::default().listing()
    }
}

/// Sends nothing with the main document, as a peer that ignores that request.
struct OneByOne;

impl Authorizer for OneByOne {
    fn authorize(&self, request: &Request<'_>, _: Effect) -> Result<(), String> {
        request.label.map(drop).ok_or_else(String::new)
    }
}

impl Mock {
    fn serve(choose: impl Fn(usize) -> Bundle + Send + Sync + 'static) -> Self {
        Self::under((), choose)
    }

    fn under(
        authorizer: impl Authorizer,
        choose: impl Fn(usize) -> Bundle + Send + Sync + 'static,
    ) -> Self {
        let route = Route::new(Arc::new(OpenApi), Agreement::random(&OpenApi).unwrap()).unwrap();
        let pulls = Arc::<AtomicUsize>::default();
        let mut config =
            Config::new(identity()).serve(route, Scripted { choose, pulls: pulls.clone() });
        config.carriage.authorizer = Arc::new(authorizer);
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(Server::bind("127.0.0.1:0", config)).unwrap();
        let locator = server.locators()[0].to_string();
        runtime.spawn(server.run());
        Self { locator, pulls, _runtime: runtime }
    }
}

#[tokio::main]
async fn push(receiver: &Daemon, bundle: &Bundle) -> Result<(), npamp_net::Error> {
    let client = Client::new(Config::new(identity()), OpenApi);
    let remote = client.connect(&receiver.locator.parse().unwrap()).await?;
    let tree = bundle.tree.as_ref().unwrap();
    for file in tree.files() {
        remote.push_file(file.clone()).await?;
    }
    remote.push(Arc::new(tree.attach_to(&bundle.main)?)).await
}

fn receiver(it: &Sandbox, dir: &str, policy: &str) -> Daemon {
    let pusher = identity().public_key().handle();
    it.serve(&format!("receive {dir} --mapping openapi --allow {pusher} {policy}"))
}

fn entry(path: &str, text: &str) -> Value {
    json!({"path": path, "size": text.len(), "sha256": Digest::sha256(text.as_bytes()).hex()})
}

fn listing(others: impl IntoIterator<Item = Value>) -> Value {
    let files: Vec<_> = [entry("openapi.yaml", MAIN)].into_iter().chain(others).collect();
    json!({"version": 1, "main": "openapi.yaml", "files": files})
}

/// A release of [`MAIN`] with this listing, and the one file [`FILE`].
fn signed(it: &Sandbox, listing: &Value) -> Bundle {
    let registry = Registry::default();
    let main = DocumentSet::new(
        "openapi.yaml",
        "application/yaml",
        MAIN.into(),
        DigestAlg::SHA256,
        &registry,
    );
    let main = main.unwrap();
    let mut tree = Tree::new(listing.to_string().into());
    tree.insert(&DocumentSet::file(FILE.into()));
    let mut bundle = Bundle::new(main.clone());
    bundle.tree = Some(Arc::new(tree));
    let expires = SystemTime::now() + Duration::from_secs(3600);
    let mut release = Release::draft(&OpenApi, &bundle, "api", 1, expires).unwrap();
    release.sign(&SigningKey::from_pem(&it.read("ed.key.pem")).unwrap()).unwrap();
    bundle.main = Arc::new(main.with_proofs([release.to_proof()]).unwrap());
    bundle
}

fn load(it: &Sandbox, dir: &str) -> Bundle {
    let mut loader = Loader::new(OpenApi);
    loader.trees = Trees::Released;
    loader.load_path(&it.path(dir)).unwrap().bundle
}

#[test]
fn a_hostile_listing_is_refused_with_nothing_written() {
    let it = sandbox();
    let receivers = [receiver(&it, "deep/inbox", RELEASE), receiver(&it, "deep/open", "")];
    // The mocks are sound, and a file that is sent but not listed is not kept.
    for others in [files(&[]), files(&[("a.yaml", FILE)])] {
        let sound = signed(&it, &listing(others.iter().map(|(path, text)| entry(path, text))));
        receivers.iter().for_each(|receiver| push(receiver, &sound).unwrap());
        let server = Mock::serve(move |_| sound.clone());
        it.ok(&format!("mirror {} deep/copy {RELEASE}", server.locator));
        let expected = others.into_iter().chain(files(&[("openapi.yaml", MAIN)])).collect();
        for dir in ["deep/inbox", "deep/open", "deep/copy"] {
            assert_holds(&it, dir, &expected);
        }
    }
    let before = snapshot(&it.path(""));

    let at = |paths: &[&str]| listing(paths.iter().map(|path| entry(path, FILE)));
    let sized = |size: u64| {
        let mut listing = at(&["a.yaml"]);
        listing["files"][1]["size"] = size.into();
        listing
    };
    let mut other_main = at(&["a.yaml"]);
    other_main["main"] = "a.yaml".into();
    let mut other_source = at(&["a.yaml"]);
    other_source["sources"] = json!({"a": "a.yaml"});
    let too_many = (0..Listing::MAX_FILES).map(|number| entry(&number.to_string(), FILE));
    for (listing, status, cause) in [
        (at(&["../../../x"]), 5, "leaves the folder"),
        (at(&[&rooted(&it, "x")]), 5, "leaves the folder"),
        (at(&["a/.git/config"]), 5, "hidden"),
        (at(&["openapi.yaml.release.json"]), 5, "keeps for itself"),
        (at(&["a.yaml", "A.yaml"]), 5, "one name"),
        (at(&["a", "a/b"]), 5, "one name"),
        (listing(too_many), 5, "limit of 20000 files"),
        (listing([entry("a.yaml", "not offered")]), 5, "\"a.yaml\" is missing"),
        (sized(1), 5, "\"a.yaml\" is missing"),
        (sized(u64::MAX), 4, ""),
        (other_main, 5, "does not have these octets"),
        (other_source, 5, "source \"a\""),
        (json!({"version": 3}), 5, "newer npamp"),
    ] {
        let bundle = signed(&it, &listing);
        for receiver in &receivers {
            let refusal = push(receiver, &bundle).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
        let server = Mock::serve(move |_| bundle.clone());
        it.exits(status, cause, &format!("mirror {} deep/copy {RELEASE}", server.locator));
        it.exits(status, cause, &format!("mirror {} deep/new", server.locator));
        assert!(snapshot(&it.path("")) == before, "{cause}");
    }
}

#[test]
fn a_listing_that_is_not_the_releases_is_refused_before_any_file_is_fetched() {
    let it = sandbox();
    let mut bundle = signed(&it, &listing([]));
    bundle.tree = signed(&it, &listing([entry("a.yaml", FILE)])).tree;
    let cause = "not the one in the release";
    let refusal = push(&receiver(&it, "inbox", RELEASE), &bundle).unwrap_err();
    assert!(refusal.to_string().contains(cause), "{refusal}");
    let server = Mock::serve(move |_| bundle.clone());
    it.exits(5, cause, &format!("mirror {} copy {RELEASE}", server.locator));
    // The main document is pulled again, in case it changed meanwhile.
    assert_eq!(server.pulls.load(Ordering::SeqCst), 2);
}

#[test]
fn a_fetch_stops_at_the_first_file_that_is_not_as_listed() {
    let it = sandbox();
    let absent = (0..12_000).map(|number| entry(&number.to_string(), &number.to_string()));
    let bundle = signed(&it, &listing(absent));
    let server = Mock::serve(move |_| bundle.clone());
    it.exits(5, "is missing", &format!("mirror {} copy {RELEASE}", server.locator));
    // Only those that were asked for at once, before the first answer.
    assert!(server.pulls.load(Ordering::SeqCst) < 4100);
}

#[test]
fn a_reload_at_any_point_of_a_fetch_gives_one_release_whole() {
    let it = sandbox();
    let [old, new] = [1, 2].map(|version| {
        release(&it, &format!("v{version}"), &description(version), version);
        load(&it, &format!("v{version}"))
    });
    // A fetch is four pulls. The older release goes first, for the history's sake.
    for (reload_at, version) in [(4, 1), (3, 2), (2, 2), (1, 2)] {
        let (old, new) = (old.clone(), new.clone());
        let server =
            Mock::under(OneByOne, move |pull| if pull < reload_at { &old } else { &new }.clone());
        it.ok(&format!("mirror {} copy{reload_at} {RELEASE}", server.locator));
        assert_holds(&it, &format!("copy{reload_at}"), &description(version));
    }
}
