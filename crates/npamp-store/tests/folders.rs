//! Loading and storing real folders.

use std::fs;

use std::path::Path;

use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;
use npamp_testkit::unix::{mode, set_mode, symlink};
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        fs::write(root.path().join(path), text).unwrap();
    }
    root
}

fn manifest(path: &str) -> String {
    format!(r#"{{"sources": [{{"id": "a b", "path": "{path}"}}]}}"#)
}

fn load(path: &Path) -> Loaded {
    Loader::new(AgentsJson).load_path(path).unwrap()
}

fn source_file(loaded: Loaded) -> Option<String> {
    loaded.files.get(&Role::Source("a b".into())).cloned()
}

fn set(doc_id: &str, octets: &'static str) -> DocumentSet {
    DocumentSet::new(
        doc_id,
        "application/yaml",
        octets.into(),
        DigestAlg::SHA256,
        &Registry::default(),
    )
    .unwrap()
}

#[test]
fn a_source_is_found_in_the_documented_order() {
    let places =
        ["sources/a%20b.yaml", "spec/api.yaml", "API.yaml", "openapi.yaml", "my_openapi.yaml"];
    for (path, order) in [("./spec/api.yaml", &[0, 1][..]), ("https://x/api.yaml", &[0, 2, 3])] {
        let root = folder(&places.map(|path| (path, "")));
        fs::write(root.path().join("Agents.JSON"), manifest(path)).unwrap();
        let mut loader = Loader::new(AgentsJson);
        loader.source_files.insert("a b".into(), places[4].into());
        assert_eq!(source_file(loader.load_path(root.path()).unwrap()).unwrap(), places[4]);
        for place in order.iter().map(|index| places[*index]) {
            assert_eq!(source_file(load(root.path())).unwrap(), place);
            fs::remove_file(root.path().join(place)).unwrap();
        }
        // No other file is guessed at.
        assert!(
            load(root.path()).found(&[npamp_store::Finding::Uncovered])[0]
                .contains("was not found"),
            "{path}"
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_document_cannot_name_a_key_or_a_file_outside_its_folder() {
    let root = folder(&[("secret", ""), ("api/signer.key.pem", ""), ("api/.env", "")]);
    symlink("../secret", root.path().join("api/link")).unwrap();
    for path in [
        "../secret",
        root.path().join("secret").to_str().unwrap(),
        "signer.key.pem",
        ".env",
        "link",
        "https://x/..%2Fsecret",
    ] {
        fs::write(root.path().join("api/agents.json"), manifest(path)).unwrap();
        assert_eq!(source_file(load(&root.path().join("api"))), None, "{path}");
    }
}

#[test]
fn a_signature_file_is_raw_or_base64_and_a_raw_one_is_never_trimmed() {
    let root = folder(&[("agents.json", "{}")]);
    let raw = [[b' '; 32], [b'\n'; 32]].concat();
    let text = data_encoding::BASE64.encode(&raw);
    let file = root.path().join("agents.json.Ed25519.SIG");
    for saved in [
        raw.clone(),
        format!("{text}\n").into(),
        format!("\u{feff}{}\r\n{}\r\n", &text[..76], &text[76..]).into(),
    ] {
        fs::write(&file, saved).unwrap();
        assert_eq!(load(root.path()).fresh().unwrap().bundle.main.proofs()[0].octets, raw);
    }
    fs::write(&file, &raw[1..]).unwrap();
    assert!(
        load(root.path()).fresh().unwrap_err().to_string().contains("is not an ed25519 signature")
    );
}

/// Rewrites the main document as soon as it has been read.
struct Edited(Folder);

impl Files for Edited {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        self.0.list(dir)
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<bytes::Bytes, Error> {
        self.0.read(path, limit).inspect(|_| fs::write(self.0.root().join(path), "[]").unwrap())
    }

    fn show(&self, path: &str) -> String {
        self.0.show(path)
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        self.0.check_unchanged()
    }
}

#[test]
fn cc_doc_4_a_file_that_changes_while_it_is_loaded_is_unstable() {
    let root = folder(&[("agents.json", "{}")]);
    let error =
        Loader::new(AgentsJson).load(&mut Edited(Folder::new(root.path())), None).unwrap_err();
    assert_eq!(error.for_peer().code(), npamp_cc_doc::ErrorCode::DIGEST_UNSTABLE);
}

#[test]
fn a_snapshot_that_lost_a_source_or_a_signature_replaces_nothing() {
    let root = folder(&[
        ("agents.json", &manifest("a.yaml")),
        ("a.yaml", "a"),
        ("agents.json.ed25519.sig", &"x".repeat(64)),
    ]);
    let previous = load(root.path()).bundle;
    assert!(load(root.path()).replacing(&previous).is_ok());
    for (file, reason) in
        [("agents.json.ed25519.sig", "lost a signature"), ("a.yaml", "lost source")]
    {
        fs::remove_file(root.path().join(file)).unwrap();
        assert!(load(root.path()).replacing(&previous).unwrap_err().to_string().contains(reason));
    }
}

#[test]
fn a_destination_keeps_other_files_and_refuses_a_publishers_folder() {
    let root = folder(&[("copy/notes.txt", "mine"), ("original/agents.json", "{}")]);
    let (copy, mut bundle) = (root.path().join("copy"), Bundle::new(set("agents.json", "main")));
    bundle.sources.extend(["/etc/x", "a.b"].map(|id| (id.to_owned(), set("s", "source").into())));
    let destination = Destination::new(&copy, &AgentsJson);
    destination.replace(&bundle).unwrap();
    destination.store(&Role::Source("a".into()), &set("s", "other"), None).unwrap();
    assert_eq!(
        Folder::new(&copy).list("sources").unwrap(),
        ["%2Fetc%2Fx.yaml", "a.b.yaml", "a.yaml"]
    );

    bundle.sources.clear();
    destination.replace(&bundle).unwrap();
    assert_eq!(Folder::new(&copy).list("").unwrap(), [".npamp", "agents.json", "notes.txt"]);
    assert!(Folder::new(&copy).list("sources").unwrap().is_empty());
    assert!(Destination::new(&root.path().join("original"), &AgentsJson).replace(&bundle).is_err());
    fs::write(copy.join(".npamp"), "2\n").unwrap();
    assert!(destination.replace(&bundle).unwrap_err().to_string().contains("newer npamp"));
}

#[test]
#[cfg_attr(windows, ignore = "needs modes")]
fn a_replaced_file_keeps_its_link_and_mode_and_a_private_key_is_private() {
    let root = folder(&[("real", "old")]);
    let [real, link] = ["real", "link"].map(|name| root.path().join(name));
    set_mode(&real, 0o640);
    symlink(&real, &link).unwrap();
    write_file(&link, b"new").unwrap();
    assert_eq!((fs::read(&real).unwrap(), mode(&real)), (b"new".to_vec(), 0o640));
    let [private, _] = write_key_pair(
        &root.path().join("key"),
        &SigningKey::generate(KeyAlg::Ed25519).unwrap(),
        None,
    )
    .unwrap();
    assert_eq!(mode(&private), 0o600);
}

#[test]
fn version_1_of_the_agreements_opens_and_a_later_one_is_named() {
    let stored =
        r#"{"version": 1, "agreements": {"agents-json": {"bindingTag": 7436, "protocolId": 66}}}"#;
    let agreement =
        |text: &str| Home::new(folder(&[("agreements.json", text)]).path()).agreement(&AgentsJson);
    let found = agreement(stored).unwrap();
    assert_eq!((found.binding_tag.tag().0, found.protocol_id.0), (0x1D0C, 0x42));
    assert!(
        agreement(&stored.replace(": 1,", ": 2,")).unwrap_err().to_string().contains("newer npamp")
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn no_file_found_by_name_may_be_a_link_out_of_the_folder() {
    for link in ["sources/a%20b.yaml", "agents.json.0x7001.proof", "agents.json"] {
        let root = folder(&[
            ("secret", "{}"),
            ("api/agents.json", &manifest("x")),
            ("api/sources/.keep", ""),
        ]);
        let api = root.path().join("api");
        let _ = fs::remove_file(api.join(link));
        symlink(root.path().join("secret"), api.join(link)).unwrap();
        let error = Loader::new(AgentsJson).load_path(&api).unwrap_err();
        assert!(error.to_string().contains("leaves the folder"), "{link}");
        assert_eq!(
            Loader::new(AgentsJson).load_path(&api.join("agents.json")).is_ok(),
            link.starts_with("agents.json")
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn another_sources_file_is_no_rival_and_a_public_key_may_be_linked_in() {
    let urls = r#"{"sources": [{"id": "a", "path": "https://a/api.yaml"}, {"id": "b", "path": "https://b/api.yaml"}]}"#;
    let key = SigningKey::generate(KeyAlg::Ed25519).unwrap().public_key().to_pem();
    let root = folder(&[
        ("api/agents.json", urls),
        ("api/api.yaml", "a"),
        ("api/sources/b.yaml", "b"),
        ("key", &key),
    ]);
    symlink("../key", root.path().join("api/signer.pub.pem")).unwrap();
    let loaded = load(&root.path().join("api"));
    assert_eq!((loaded.bundle.sources.len(), loaded.warnings()), (2, vec![]));
}
