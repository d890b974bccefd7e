//! Locks and pipes.

use std::fs::{self, File};
use std::path::Path;
use std::sync::{LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use npamp_cc_doc::Role;
use npamp_crypto::KeyAlg;
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

/// Fails, instead of hanging, if `work` does not end.
fn bounded<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(Duration::from_secs(10)).expect("it hangs")
}

fn make_fifo(path: &Path) {
    let _ = fs::remove_file(path);
    assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
#[cfg_attr(windows, ignore = "needs a lock on a folder")]
fn a_lock_on_the_users_folder_or_its_parent_holds_nothing_up() {
    let root = tempfile::tempdir().unwrap();
    let copy = root.path().join("copy");
    fs::create_dir(&copy).unwrap();
    let locks = [root.path(), &copy].map(|dir| File::open(dir).unwrap());
    locks.iter().for_each(|file| file.lock().unwrap());
    bounded(move || {
        drop(Folder::new(&copy).lock().unwrap());
        Destination::new(&copy, &AgentsJson).replace(&bundle("a", "1")).unwrap();
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a named pipe")]
fn a_pipe_in_the_place_of_one_of_our_files_is_refused() {
    type Action = fn(&Path) -> Result<(), Error>;
    let store: Action =
        |dir| Destination::new(dir, &AgentsJson).store(&Role::Main, &set("{}"), None);
    let cases: [(&str, Action); 8] = [
        (".npamp", store),
        (".npamp-lock", store),
        ("agents.json.release.json", store),
        ("agents.json", |dir| Folder::new(dir).read("agents.json", 9).map(drop)),
        ("lock", |dir| Home::new(dir).history().map(drop)),
        ("releases.json", |dir| Home::new(dir).history().map(drop)),
        ("agreements.json", |dir| Home::new(dir).agreement(&AgentsJson).map(drop)),
        ("identity.ed25519.key.pem", |dir| Home::new(dir).identity(KeyAlg::Ed25519).map(drop)),
    ];
    for (name, action) in cases {
        let dir = tempfile::tempdir().unwrap();
        make_fifo(&dir.path().join(name));
        let error = bounded(move || action(dir.path())).unwrap_err();
        assert!(error.to_string().contains(&format!("{name} is not a regular file")), "{error}");
    }
}

/// How many lines of the log mention `path`. The first call starts the log.
fn logged(path: &Path) -> usize {
    static LOG: LazyLock<tempfile::TempPath> = LazyLock::new(|| {
        let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
        tracing_subscriber::fmt().with_writer(file).init();
        path
    });
    fs::read_to_string(&*LOG).unwrap().matches(&npamp_os::files::with_slashes(path)).count()
}

fn await_log(path: &Path, count: usize) {
    let path = path.to_owned();
    bounded(move || {
        while logged(&path) < count {
            thread::sleep(Duration::from_millis(10));
        }
    });
}

#[test]
fn every_wait_for_a_lock_ends_at_its_timeout() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().to_owned();
    let _folder = Folder::new(&dir).lock().unwrap();
    let _history = Home::new(&dir).history().unwrap();
    let short = Duration::from_millis(20);
    let outcomes = bounded(move || {
        let destination = Destination::new(&dir, &AgentsJson).with_timeout(short);
        let home = Home::new(&dir).with_timeout(short);
        [
            destination.replace(&bundle("a", "1")),
            destination.store(&Role::Main, &set("{}"), None),
            Folder::new(&dir).with_timeout(short).lock().map(drop),
            home.history().map(drop),
            home.agreement(&AgentsJson).map(drop),
            home.identity(KeyAlg::Ed25519).map(drop),
        ]
    });
    for outcome in outcomes {
        assert!(matches!(outcome, Err(Error::TimedOut { waited, .. }) if waited == short));
    }
    assert!(!root.path().join("agents.json").exists());
}

#[test]
fn a_wait_for_a_lock_is_logged_once_and_ends_with_the_lock() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().to_owned();
    assert_eq!(logged(&dir), 0);
    let lock = Folder::new(&dir).lock().unwrap();
    let writer =
        thread::spawn(move || Destination::new(&dir, &AgentsJson).replace(&bundle("a", "1")));
    await_log(root.path(), 1);
    thread::sleep(Duration::from_millis(50));
    drop(lock);
    bounded(|| writer.join()).unwrap().unwrap();
    assert_eq!(logged(root.path()), 1);
}

#[test]
#[cfg_attr(windows, ignore = "needs a named pipe")]
fn a_pipe_that_the_user_named_is_waited_for_aloud() {
    let root = tempfile::tempdir().unwrap();
    let pipe = root.path().join("pipe");
    make_fifo(&pipe);
    assert_eq!(logged(&pipe), 0);
    write(root.path(), "agents.json", manifest("a"));
    let mut loader = Loader::new(AgentsJson);
    loader.source_files.insert("a".into(), "pipe".into());

    let dir = root.path().to_owned();
    let reader = thread::spawn(move || loader.load_path(&dir));
    await_log(&pipe, 1);
    fs::write(&pipe, "piped").unwrap();
    assert_eq!(reader.join().unwrap().unwrap().bundle.sources["a"].octets(), "piped");

    let path = pipe.clone();
    let writer = thread::spawn(move || write_file(&path, key(1).public_key().to_pem().as_bytes()));
    await_log(&pipe, 2);
    assert_eq!(
        &KeyText::named(&pipe).and_then(|text| text.public_key()).unwrap(),
        key(1).public_key()
    );
    writer.join().unwrap().unwrap();
}
