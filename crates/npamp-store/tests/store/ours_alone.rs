//! A stored folder yields only what npamp stored.

use npamp_cc_doc::{Bundle, Proof};
use npamp_crypto::ProofAlg;
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

#[test]
fn a_fetched_document_cannot_name_the_operators_file_or_another_source() {
    for path in [
        "notes.txt",
        "private/notes.txt",
        "https://x/notes.txt",
        "https://x/a.yml",
        "sources/b.yaml",
    ] {
        let copy = tempfile::tempdir().unwrap();
        for own in ["notes.txt", "private/notes.txt", "my-openapi.yml"] {
            write(copy.path(), own, "private");
        }
        let mut fetched = bundle("b", "restricted");
        fetched.main = set(&manifest(&format!("a={path}"))).into();
        Destination::new(copy.path(), &AgentsJson).replace(&fetched).unwrap();
        assert!(load(copy.path()).bundle.sources.is_empty(), "{path}");
        assert!(load(&copy.path().join("agents.json")).bundle.sources.is_empty(), "{path}");

        let mut loader = Loader::new(AgentsJson);
        loader.source_files.insert("a".into(), "notes.txt".into());
        assert_eq!(loader.load_path(copy.path()).unwrap().bundle.sources["a"].octets(), "private");
    }
}

#[test]
fn a_fetched_signature_does_not_draw_out_the_operators_keys_or_release() {
    let copy = tempfile::tempdir().unwrap();
    write(copy.path(), "mine.pub.pem", key(1).public_key().to_pem());
    write(
        copy.path(),
        "0123456789abcdef.mine.binding.json",
        binding(&key(1), &key(2), 0..9).octets,
    );
    write(copy.path(), "Agents.JSON.release.json", "private");
    let signature = Proof::signature(&key(3), manifest("").as_bytes()).unwrap();
    let proofs =
        [signature, binding(&key(4), &key(3), 0..9), Proof::public_key(key(3).public_key())];
    let fetched = Bundle::new(set(&manifest("")).with_proofs(proofs.clone()).unwrap());
    Destination::new(copy.path(), &AgentsJson).replace(&fetched).unwrap();

    let loaded = load(copy.path());
    assert_eq!(loaded.bundle.main.proofs(), proofs);
    assert!(
        loaded.warnings()[0].contains("mine.binding.json is ignored"),
        "{:?}",
        loaded.warnings()
    );

    // The name that `npamp bind` gives, when the operator runs it on this folder.
    let name = layout::binding_name("0123456789abcdef.fedcba9876543210");
    std::fs::rename(copy.path().join("0123456789abcdef.mine.binding.json"), copy.path().join(name))
        .unwrap();
    let main = load(copy.path()).bundle.main;
    assert_eq!(main.proofs().iter().filter(|proof| proof.alg == ProofAlg::KEY_BINDING).count(), 2);
}

#[test]
fn a_stored_folder_is_no_catalog_and_only_a_named_document_is_the_operators() {
    let copy = tempfile::tempdir().unwrap();
    write(copy.path(), "private/agents.json", "{}");
    write(copy.path(), "Agents.json", "{}");
    write(copy.path(), "mine.json", manifest("a=private/agents.json"));
    assert_eq!(Folder::new(copy.path()).subfolders().unwrap(), ["private"]);
    write(copy.path(), ".npamp", "1 agents-json\n");
    assert!(Folder::new(copy.path()).subfolders().unwrap().is_empty());
    let outcome = Loader::new(AgentsJson).load_path(copy.path());
    assert!(matches!(outcome, Err(Error::NoDocument { .. })));
    assert_eq!(load(&copy.path().join("mine.json")).bundle.sources.len(), 1);
}
