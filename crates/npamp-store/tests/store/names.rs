//! The names of stored files, which every later version must keep.

use npamp_cc_doc::{Bundle, DocumentSet, Proof, Role};
use npamp_crypto::{Digest, DigestAlg, ProofAlg, Registry};
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

#[test]
fn each_kind_of_proof_has_its_name_and_is_loaded_again() {
    let signer = key(1);
    let id = signer.public_key().handle().key_id();
    let binding = binding(&key(2), &signer, 0..9);
    let stem = Digest::sha256(&binding.octets).hex()[..16].to_owned();
    let proofs = [
        Proof::signature(&signer, b"{}").unwrap(),
        Proof::new(ProofAlg(0x7001), "outside"),
        binding,
        Proof::public_key(signer.public_key()),
    ];
    let bundle = Bundle::new(set("{}").with_proofs(proofs.clone()).unwrap());
    let files = stored(bundle.clone());
    let mut expected = vec![
        "agents.json".to_owned(),
        "agents.json.ed25519.000.sig".to_owned(),
        "agents.json.0x7001.001.proof".to_owned(),
        format!("{stem}.binding.json"),
        format!("ed25519.{id}.pub.pem"),
    ];
    expected.sort();
    assert_eq!(files.keys().cloned().collect::<Vec<_>>(), expected);
    assert_eq!(layout::signature_name("a", signer.public_key()), format!("a.ed25519.{id}.sig"));

    let dir = tempfile::tempdir().unwrap();
    Destination::new(dir.path(), &AgentsJson).replace(&bundle).unwrap();
    let main = load(dir.path()).bundle.main;
    assert!(proofs.iter().all(|proof| main.proofs().contains(proof)));
}

#[test]
fn a_signature_of_the_wrong_length_is_stored_as_an_outside_proof() {
    let alg = Proof::signature(&key(1), b"").unwrap().alg;
    let bundle = Bundle::new(set("{}").with_proofs([Proof::new(alg, "short")]).unwrap());
    let files = stored(bundle);
    assert!(files.contains_key(&format!("agents.json.{alg}.000.proof")), "{files:?}");
}

#[test]
fn only_names_that_npamp_gives_are_its_to_drop() {
    for (path, is_stored) in [
        ("agents.json.release.json", true),
        ("agents.json.ML-DSA-87.x.SIG", true),
        ("sources/anything", true),
        ("0123456789abcdef.binding.json", true),
        ("ed25519.0123456789abcdef.pub.pem", true),
        ("0123456789abcde.binding.json", false),
        ("my-root-binding1.binding.json", false),
        ("rsa.0123456789abcdef.pub.pem", false),
        ("ed25519.mine.pub.pem", false),
        ("agents.json.rsa.sig", false),
        ("agents.json.bak", false),
        ("others.json.ed25519.sig", false),
        ("old/agents.json", false),
        ("/agents.json", false),
        ("sources/deeper/file", false),
    ] {
        assert_eq!(layout::is_stored(&AgentsJson, path), is_stored, "{path}");
    }
}

#[test]
fn an_id_gives_a_file_in_sources_or_is_refused() {
    let path = |id: &str, media_type: &str| {
        let registry = Registry::default();
        let set = DocumentSet::new("id", media_type, "".into(), DigestAlg::SHA256, &registry);
        npamp_model::usual_path(&AgentsJson, &Role::Source(id.into()), &set.unwrap())
            .map_err(npamp_store::Error::from)
    };
    assert_eq!(path("a/b", "application/X+JSON").unwrap(), "sources/a%2Fb.json");
    assert_eq!(path("a..b", "text/plain").unwrap(), "sources/a..b.bin");
    assert!(path(&"x".repeat(218), "text/yaml").is_ok());
    for id in ["..", "a/../b", "a\\..", &"x".repeat(219), &" ".repeat(73)] {
        assert!(matches!(path(id, "text/yaml"), Err(Error::Invalid { .. })), "{id}");
    }
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "needs a path of over 1,024 bytes")]
fn a_path_in_a_document_is_followed_only_inside_the_folder_and_within_bounds() {
    let long_name = "n".repeat(255);
    let deep = format!("{}/", "d".repeat(199)).repeat(5);
    let longest = format!("{deep}{}", "n".repeat(24));
    let too_long = format!("{longest}n");
    for (file, path, media_type) in [
        ("spec/a.JSON", "spec/x/../a.JSON", Some("application/json")),
        ("spec/a.yml", "./spec/a.yml", Some("application/yaml")),
        ("spec/a.yaml", "spec/a.yaml", Some("application/yaml")),
        (&long_name, &long_name, Some("application/octet-stream")),
        (&longest, &longest, Some("application/octet-stream")),
        (&too_long, &too_long, None),
        ("spec/a.yaml", "../spec/a.yaml", None),
        ("spec/a.yaml", "/spec/a.yaml", None),
        ("spec/a.yaml", "spec\\u0000/a.yaml", None),
        ("spec/a.yaml", &format!("{long_name}n/a.yaml"), None),
        (".git/config", ".git/config", None),
        ("other", "agents.json", None),
    ] {
        let dir = tempfile::tempdir().unwrap();
        write(dir.path(), file, "");
        write(dir.path(), "agents.json", manifest(&format!("a={path}")));
        let sources = load(dir.path()).bundle.sources;
        assert_eq!(sources.get("a").map(|set| set.media_type()), media_type, "{path}");
    }
}

#[test]
fn the_only_openapi_file_is_a_last_resort_and_a_differing_candidate_is_a_rival() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "agents.json", manifest("a=https://x/api.yaml"));
    write(dir.path(), "one-openapi.yaml", "guess");
    write(dir.path(), "two-openapi.yaml", "guess");
    assert!(load(dir.path()).bundle.sources.is_empty());
    std::fs::remove_file(dir.path().join("two-openapi.yaml")).unwrap();
    write(dir.path(), "sources/a.yaml", "stored");
    assert!(load(dir.path()).found(&[npamp_store::Finding::Ambiguous]).is_empty());
    write(dir.path(), "agents.json", manifest("a=api.yaml"));
    for (text, rivals) in [("stored", 0), ("differs", 1)] {
        write(dir.path(), "api.yaml", text);
        assert_eq!(load(dir.path()).found(&[npamp_store::Finding::Ambiguous]).len(), rivals);
    }
}

/// The files of a stored folder, but its marker.
fn stored(bundle: Bundle) -> std::collections::BTreeMap<String, bytes::Bytes> {
    let snapshot = npamp_model::Snapshot::new(&AgentsJson, bundle).unwrap();
    let files = npamp_store::FileSet::of(&snapshot).unwrap();
    let files = files.iter().filter(|(path, _)| *path != ".npamp");
    files.map(|(path, octets)| (path.to_owned(), octets.clone())).collect()
}
