//! What comes with a skill: its Markdown, its OMS signature, and the address of its repository.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use data_encoding::BASE64;
use npamp_git::Address;
use npamp_map_skill::{Skill, parts};
use npamp_model::{Class, Format};
use npamp_oms::{Bundle, Signer};

/// A BOM and CRLF change no part, each part has its own name, and a grant that is added is `execution`.
pub fn skill(input: &[u8]) {
    Skill.members(input);
    let _ = npamp_hosts::Installed::read(input);
    let Ok(text) = str::from_utf8(input) else { return };
    npamp_map_skill::floating_package(&text.split(' ').collect::<Vec<_>>());
    let found = parts(text);
    assert!(
        found
            .iter()
            .enumerate()
            .all(|(at, part)| found[..at].iter().all(|it| it.name != part.name))
    );
    if !text.contains('\r') {
        assert_eq!(parts(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), found);
    }
    let granting = parts(&format!("---\nallowed-tools: Bash\n{text}"));
    assert!(
        granting.iter().any(|part| part.class == Class::Execution && part.text.contains("Bash"))
    );
}

/// The input as a bundle, as its statement and as a signer. Nothing verifies for a stranger's key.
pub fn oms(input: &[u8]) {
    let stranger = Signer::key(BASE64.decode(KEY.as_bytes()).unwrap()).unwrap();
    let now = UNIX_EPOCH + Duration::from_secs(1_800_000_000);
    let mut errors = Vec::from_iter(
        [Signer::key_in_pem(input), Signer::roots_in_pem(input)]
            .into_iter()
            .filter_map(Result::err),
    );
    match Bundle::from_json(input) {
        Ok(bundle) => {
            errors.push(bundle.verify(&stranger, now).unwrap_err());
            let roots = Signer::roots_in_pem(&sample("nv-agent-root-cert.pem").unwrap_or_default());
            errors.extend(roots.and_then(|roots| bundle.verify(&roots, now)).err());
        }
        Err(error) => errors.push(error),
    }
    let keyless = KEYLESS.replace("PAYLOAD", &BASE64.encode(input));
    match Bundle::from_json(keyless.as_bytes()).unwrap().verify_keyless(|_| Ok(())) {
        Ok(manifest) => manifest.files().for_each(|(path, sha256)| {
            assert!(!path.split('/').any(|name| name == "..") && !manifest.ignores(path));
            manifest.check_file(path, sha256).unwrap();
        }),
        Err(error) => errors.push(error),
    }
    assert!(errors.iter().all(|error| !error.to_string().contains(char::is_control)), "{errors:?}");
}

/// It prints as it parses, and has no part that git or ssh could take for an option.
pub fn address(input: &[u8]) {
    let Some(address) = str::from_utf8(input).ok().and_then(|it| it.parse::<Address>().ok()) else {
        return;
    };
    let again: Address = address.to_string().parse().unwrap();
    assert_eq!((again.url(), again.path()), (address.url(), address.path()));
    assert_eq!(again.reference().unwrap_or("HEAD"), address.reference().unwrap_or("HEAD"));
    let url = address.url();
    assert!(["https", "ssh", "file"].contains(&url.scheme()) && url.password().is_none());
    let words = [
        url.username(),
        url.host_str().unwrap_or_default(),
        address.reference().unwrap_or_default(),
    ];
    assert!(
        words.iter().all(|word| !word.starts_with(['-', '+']) && !word.contains(char::is_control))
    );
}

pub(crate) fn skill_seeds() -> Vec<Vec<u8>> {
    [
        "---\nname: a # b\ndescription: >\n  c\nallowed-tools: [Read, Bash]\n---\n!`date`\n```!\nid\n```\n",
        "---\ndescription: Use when: asked\ntools:\n- Bash\n---\n<!-- a -->",
        r#"{"plugins": [{"source": "./a"}, {"source": {"url": "a/b", "path": "c", "ref": "d"}}]}"#,
        "lockfile_version: '1'\ndependencies: [{repo_url: a/b, package_type: claude_skill, deployed_files: [.a/skills/b]}]",
        "npx -y a@1.2.3 uvx --from b==1 docker run -e A c:1",
    ]
    .map(Vec::from)
    .into()
}

pub(crate) fn oms_seeds() -> Vec<Vec<u8>> {
    let public = ["after/skill.oms.sig", "nv-agent-root-cert.pem"].into_iter().filter_map(sample);
    public.chain([KEYLESS, STATEMENT].map(Vec::from)).collect()
}

pub(crate) fn address_seeds() -> Vec<Vec<u8>> {
    [
        "git+ssh://git@a.example:22/a/b.git@c/d#subdirectory=e%20f",
        "https://github.com/a/b/tree/c/d",
        "git+file:///a@b@c",
    ]
    .map(Vec::from)
    .into()
}

/// From the public test data, where it is present.
fn sample(name: &str) -> Option<Vec<u8>> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/oms").join(name))
        .ok()
}

const KEY: &str = "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEJWz/DHT4qq/rDrZleqS3lJdLVQOeFsi7EZlwh7OpO2Q0qHKr0HJ947MqH9yiM1g0ItwCGT/Th8YpCT0jMczlxw==";
const KEYLESS: &str = r#"{"mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json", "verificationMaterial": {"certificate": {}},
"dsseEnvelope": {"payload": "PAYLOAD", "payloadType": "application/vnd.in-toto+json", "signatures": [{"sig": ""}]}}"#;
const STATEMENT: &str = r#"{"_type": "https://in-toto.io/Statement/v1", "predicateType": "https://model_signing/signature/v1.0",
"subject": [{"digest": {"sha256": "66687aadf862bd776c8fc18b8e9f8e20089714856ee233b3902a591d0d5f2925"}}],
"predicate": {"serialization": {"method": "files", "hash_type": "sha256", "ignore_paths": ["a"]}, "resources": [
{"name": "a/b", "algorithm": "sha256", "digest": "0000000000000000000000000000000000000000000000000000000000000000"}]}}"#;
