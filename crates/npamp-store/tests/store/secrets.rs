use std::io::Write;
use std::path::Path;

use data_encoding::BASE64;
use npamp_crypto::{KeyAlg, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

/// A key as users paste it.
fn pasted(pem: &str) -> [String; 5] {
    let body: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    [
        pem.to_owned(),
        pem.replace('\n', "\\n"),
        format!("/no/such/folder/{body}"),
        body,
        BASE64.encode(pem.as_bytes()),
    ]
}

#[test]
fn no_error_shows_a_key_that_was_given_as_a_path() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("agents.json"), r#"{"sources": [{"id": "a"}]}"#).unwrap();
    for alg in [KeyAlg::Ed25519, KeyAlg::MlDsa87] {
        for text in pasted(&SigningKey::from_seed(alg, &[7; 32]).unwrap().to_pem().unwrap()) {
            let path = Path::new(&text);
            let with_source = |id: &str, file: &str| {
                let mut loader = Loader::new(AgentsJson);
                loader.source_files.insert(id.into(), file.into());
                loader.load_path(root.path()).unwrap_err()
            };
            for error in [
                KeyText::named(path).and_then(|text| text.signing_key()).unwrap_err(),
                KeyText::named(path).and_then(|text| text.public_key()).unwrap_err(),
                read_file(path, 9).unwrap_err(),
                write_file(&root.path().join("absent").join(path), b"").unwrap_err(),
                Loader::new(AgentsJson).load_path(path).unwrap_err(),
                Loader::new(AgentsJson).load(&mut Folder::new(path), Some(&text)).unwrap_err(),
                with_source("a", &text),
                with_source(&text, "file"),
            ] {
                let said = format!("{error} {error:?}");
                assert!(said.contains("a private key, given where its file"), "{said}");
                assert!(!said.contains(&text[50..60]), "{said}");
            }
        }
    }
    assert!(
        !read_file(Path::new(&key(1).public_key().to_pem()), 9)
            .unwrap_err()
            .to_string()
            .contains("private")
    );
}

#[test]
fn private_keys_are_told_from_public_ones_and_from_names() {
    // The first octets of a PKCS#1, a SEC 1, a P-256 PKCS#8 and an OpenSSH key.
    for head in ["MIIEpAIBAAKCAQEA", "MHcCAQEEIAAA", "--key=MIGHAgEAMBMG", "b3BlbnNzaC1rZXktdjEA"] {
        assert!(looks_like_private_key(head), "{head}");
    }
    for name in ["", "M", "My Documents/PRIVATE KEY.pem", "MyCompanySigningKey2", "Mé/ü/ключ.pem"]
    {
        assert!(!looks_like_private_key(name), "{name}");
    }
    for alg in [KeyAlg::Ed25519, KeyAlg::MlDsa87] {
        let public = SigningKey::from_seed(alg, &[7; 32]).unwrap().public_key().to_pem();
        assert!(!pasted(&public).iter().any(|text| looks_like_private_key(text)));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs /dev/fd")]
fn either_half_of_a_key_is_read_from_a_pipe() {
    let key = key(1);
    for pem in [key.public_key().to_pem(), key.to_pem().unwrap().to_string()] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(pem.as_bytes()).unwrap();
        drop(writer);
        let path = format!("/dev/fd/{}", npamp_testkit::unix::descriptor(&reader));
        assert_eq!(
            &KeyText::named(Path::new(&path)).and_then(|text| text.public_half()).unwrap(),
            key.public_key()
        );
    }
}

#[test]
fn a_key_file_may_have_64_kib_and_no_more() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut pem = key(1).public_key().to_pem().into_bytes();
    pem.resize(64 << 10, b'\n');
    std::fs::write(&file, &pem).unwrap();
    assert_eq!(
        &KeyText::named(file.path()).and_then(|text| text.public_key()).unwrap(),
        key(1).public_key()
    );
    pem.push(b'\n');
    std::fs::write(&file, &pem).unwrap();
    assert!(matches!(
        KeyText::named(file.path()).and_then(|text| text.public_key()),
        Err(Error::TooLarge { limit: 65536, .. })
    ));
}
