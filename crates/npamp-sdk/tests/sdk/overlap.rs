//! A writer is at work in a folder at the very moment that it is read.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use npamp_cc_doc::{DocumentSet, Source, parse_json};
use npamp_model::Format;
use npamp_net::Folders;
use npamp_store::Loader;
use npamp_testkit::sandbox::soon;
use serde_json::Value;

use crate::support::*;

/// A JSON format that lets a writer in, once, when a load has just read the document `at`.
struct Overlapped {
    at: &'static str,
    write: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    /// The write comes when the load is over, and the document is reviewed.
    is_late: bool,
}

impl Overlapped {
    fn new(at: &'static str, write: impl FnOnce() + Send + 'static) -> Self {
        Self { at, write: Mutex::new(Some(Box::new(write))), is_late: false }
    }

    fn has_read(&self, document: &[u8]) {
        if let Some(write) = self.write.lock().unwrap().take_if(|_| document == self.at.as_bytes())
        {
            write();
        }
    }
}

impl Mapping for Overlapped {
    fn name(&self) -> &'static str {
        "overlapped"
    }

    fn file_name(&self) -> &'static str {
        "main.json"
    }

    fn sources(&self, document: &[u8]) -> Result<Vec<Source>, String> {
        if !self.is_late {
            self.has_read(document);
        }
        Ok(Vec::new())
    }
}

impl Format for Overlapped {
    fn review(
        &self,
        document: &[u8],
        _: &[(&str, &DocumentSet)],
        _: &npamp_model::Findings,
    ) -> Result<Vec<String>, String> {
        self.has_read(document);
        parse_json::<Value>(document).map(|_| Vec::new())
    }
}

fn rewrite(it: &Scene, text: &'static str) -> impl FnOnce() + Send + use<> {
    let file = it.path("api/main.json");
    move || fs::write(file, text).unwrap()
}

/// Makes a file that the load looks for, and removes it before the folder is looked at again.
fn flicker(it: &Scene) -> impl FnOnce() + Send + use<> {
    let file = it.path("api/passing.pub.pem");
    move || {
        fs::write(&file, "").unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(A_MOMENT);
            fs::remove_file(file)
        });
    }
}

const A_MOMENT: Duration = Duration::from_millis(60);

/// What a new watch of `api` gives first, if `write` follows its first look.
async fn first_update_after(it: &Scene, write: impl FnOnce()) -> Vec<u8> {
    let consumer = it.consumer(Policy::digest_only());
    let mut updates = consumer.watch(it.path("api"), Role::Main).await.unwrap();
    // One poll starts the look, and the watch gets no further without another.
    assert!(updates.next().now_or_never().is_none());
    tokio::time::sleep(A_MOMENT).await;
    write();
    bounded(updates.next()).await.unwrap().unwrap().octets().to_vec()
}

/// What a new watch of `path` gives first.
async fn first_update(mut it: Scene, mapping: Overlapped, path: &str) -> Result<Vec<u8>> {
    it.settings.mapping = Some(Arc::new(mapping));
    let mut updates = it.consumer(Policy::digest_only()).watch(it.path(path), Role::Main).await?;
    Ok(bounded(updates.next()).await.unwrap()?.octets().to_vec())
}

fn scene(document: &str) -> Scene {
    let it = Scene::new();
    it.files.write("api/main.json", document);
    it
}

#[tokio::test]
async fn a_watch_that_starts_during_a_write_waits_for_it() {
    let it = scene("[1]");
    let mapping = Overlapped::new("[1]", rewrite(&it, "[2]"));
    assert_eq!(first_update(it, mapping, "api").await.unwrap(), b"[2]");
}

#[tokio::test]
async fn a_watch_that_starts_on_a_half_written_file_waits_for_the_rest() {
    let it = scene("[1,");
    let mapping = Overlapped { is_late: true, ..Overlapped::new("[1,", rewrite(&it, "[1,2]")) };
    assert_eq!(first_update(it, mapping, "api/main.json").await.unwrap(), b"[1,2]");
}

#[tokio::test]
async fn a_watch_reads_again_after_a_file_that_came_and_went() {
    let it = scene("[1]");
    let mapping = Overlapped::new("[1]", flicker(&it));
    assert_eq!(first_update(it, mapping, "api").await.unwrap(), b"[1]");
}

#[tokio::test]
async fn a_watch_that_starts_on_a_half_copied_folder_does_not_pass_it_on() {
    let it = Scene::new();
    it.files.write("api/agents.json", &manifest(1)[..9]);
    assert_eq!(first_update_after(&it, || it.write_api("api", 1)).await, manifest(1).as_bytes());
}

#[tokio::test]
async fn a_watch_that_starts_while_its_folder_is_replaced_waits_for_the_new_one() {
    const DESCRIPTION: &[u8] = b"openapi: 3.1.0\n";
    for was_there in [true, false] {
        let it = Scene::new();
        if was_there {
            fs::create_dir(it.path("api")).unwrap();
        }
        let write = || it.files.write("api/openapi.yaml", DESCRIPTION);
        assert_eq!(first_update_after(&it, write).await, DESCRIPTION);
    }
}

#[tokio::test]
async fn a_watch_says_so_when_a_writer_never_pauses() {
    let it = scene("log");
    let consumer = it.consumer(Policy::digest_only());
    let mut updates = consumer.watch(it.path("api/main.json"), Role::Main).await.unwrap();
    let write = async {
        for line in 0.. {
            it.files.write("api/main.json", format!("log {line}"));
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let is_wanted = |warning: &Warning| warning.to_string().contains("changed while");
    tokio::select! {
        // A write comes before each look, however late this thread runs.
        biased;
        () = write => {}
        () = bounded(it.await_warning(is_wanted)) => {}
        ended = updates.next() => panic!("{:?}", ended.map(|outcome| outcome.err())),
    }
}

#[tokio::test]
async fn a_fault_that_stays_still_ends_a_new_watch() {
    let it = scene("[1,");
    let mapping = Overlapped::new("[1,", rewrite(&it, "[1,2,"));
    let error = first_update(it, mapping, "api/main.json").await.unwrap_err();
    assert!(matches!(error, Error::Misuse(Misuse::NotADocument { .. })), "{error}");
}

#[tokio::test]
async fn a_service_reloads_again_after_a_file_that_came_and_went() {
    let mut it = scene("[1]");
    it.settings.mapping = Some(Arc::new(Overlapped::new("[2]", flicker(&it))));
    let server = it.serve("api").await;
    let consumer = it.consumer(Policy::digest_only());
    let mut updates = consumer.watch(server.locator(), Role::Main).await.unwrap();
    assert_eq!(bounded(updates.next()).await.unwrap().unwrap().octets(), b"[1]");
    it.files.write("api/main.json", "[2]");
    assert_eq!(bounded(updates.next()).await.unwrap().unwrap().octets(), b"[2]");
}

#[test]
fn an_entry_that_was_away_for_a_moment_is_served_again() {
    let it = Scene::new();
    it.files.write("all/a/main.json", "[1]");
    it.files.write("all/b/main.json", "[2]");
    let (place, away) = (it.path("all/a"), it.path("away"));
    let mapping = Overlapped::new("[4]", move || fs::rename(place, away).unwrap());
    let mut folders = Folders::open(Loader::new(mapping), &it.path("all")).unwrap();
    let catalog = folders.catalog();

    // It goes after the root was compared, while its reload waits to go into service.
    it.files.write("all/a/main.json", "[3]");
    folders.refresh(false);
    std::thread::sleep(Duration::from_millis(300));
    it.files.write("all/b/main.json", "[4]");
    folders.refresh(false);
    assert!(catalog.get(Some("a")).is_err());

    fs::rename(it.path("away"), it.path("all/a")).unwrap();
    assert!(soon(|| {
        folders.refresh(false);
        catalog.get(Some("a")).is_ok()
    }));
}
