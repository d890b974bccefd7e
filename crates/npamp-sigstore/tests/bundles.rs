//! Against the bundles of sigstore-conformance.

use std::fmt::Debug;
use std::fs;
use std::panic::{RefUnwindSafe, UnwindSafe};

use npamp_sigstore::{Error, MAX_BUNDLE_LEN, MAX_ROOT_LEN, TrustRoot, Verifier};
use npamp_testkit::{data, needs_data};
use sigstore_verify::trust_root::SIGSTORE_PRODUCTION_TRUSTED_ROOT as ROOT;

const IDENTITY: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const ISSUER: &str = "https://token.actions.githubusercontent.com";

struct Case {
    verifier: Verifier,
    artifact: Vec<u8>,
    bundle: Vec<u8>,
}

impl Case {
    fn named(name: &str) -> Self {
        let file = |file: &str| fs::read(data("sigstore").join(name).join(file)).ok();
        let line = |name, default: &str| match file(name) {
            Some(octets) => String::from_utf8(octets).unwrap().trim().to_owned(),
            None => default.to_owned(),
        };
        let root = match file("trusted_root.json") {
            Some(json) => TrustRoot::from_json(&json).unwrap(),
            None => TrustRoot::built_in(),
        };
        let (identity, issuer) = (line("identity", IDENTITY), line("issuer", ISSUER));
        Self {
            verifier: Verifier::new(&identity, &issuer, root).unwrap(),
            artifact: file("artifact").or_else(|| file("../a.txt")).unwrap(),
            bundle: file("bundle.sigstore.json").unwrap(),
        }
    }

    fn verdict(&self) -> Result<(), Error> {
        self.verifier.verify(&self.artifact, &self.bundle)
    }
}

fn verifier(identity: &str, issuer: &str) -> Verifier {
    Verifier::new(identity, issuer, TrustRoot::built_in()).unwrap()
}

fn as_windows_saves(json: &str) -> Vec<u8> {
    let value: serde_json::Value = serde_json::from_str(json).unwrap();
    format!("\u{feff}{value:#}\n").replace('\n', "\r\n").into()
}

#[needs_data]
#[test]
fn every_case_gives_its_expected_verdict() {
    let folders = fs::read_dir(data("sigstore")).unwrap().map(Result::unwrap);
    let names: Vec<_> = folders
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    assert_eq!(names.len(), 33);

    let mut wrong = Vec::new();
    for name in names {
        let verdict = Case::named(&name).verdict();
        println!("{name}: {verdict:?}");
        if verdict.is_err() != name.ends_with("_fail") {
            wrong.push(name);
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[needs_data]
#[test]
fn identity_and_issuer_match_exactly() {
    let near = |text: &str| {
        let prefix = &text[..text.len() - 1];
        [prefix.into(), format!("{text}/"), format!("{text} "), text.to_uppercase(), ".*".into()]
    };
    let mut case = Case::named("happy-path-v0.3");
    for expected in near(IDENTITY) {
        case.verifier = verifier(&expected, ISSUER);
        assert_eq!(case.verdict(), Err(Error::OtherIdentity { expected, found: IDENTITY.into() }));
    }
    for expected in near(ISSUER) {
        case.verifier = verifier(IDENTITY, &expected);
        assert_eq!(case.verdict(), Err(Error::OtherIssuer { expected, found: ISSUER.into() }));
    }
}

#[needs_data]
#[test]
fn a_signature_or_an_attestation_counts_for_its_artifact_only() {
    for name in ["happy-path-v0.3", "intoto-with-custom-trust-root"] {
        let mut case = Case::named(name);
        case.artifact.push(b'\n');
        assert_eq!(case.verdict(), Err(Error::OtherArtifact), "{name}");
    }
}

#[needs_data]
#[test]
fn a_given_root_replaces_the_built_in_one() {
    let mut case = Case::named("happy-path-v0.3");
    case.verifier = Case::named("intoto-with-custom-trust-root").verifier;
    assert!(matches!(case.verdict(), Err(Error::Unverified(_))));
}

#[needs_data]
#[test]
fn files_read_as_users_save_them() {
    let mut case = Case::named("happy-path-v0.3");
    let root = TrustRoot::from_json(&as_windows_saves(ROOT)).unwrap();
    case.verifier = Verifier::new(IDENTITY, ISSUER, root).unwrap();
    case.bundle = as_windows_saves(str::from_utf8(&case.bundle).unwrap());
    assert_eq!(case.verdict(), Ok(()));

    case.bundle.resize(MAX_BUNDLE_LEN, b' ');
    assert_eq!(case.verdict(), Ok(()));
    case.bundle.push(b' ');
    assert_eq!(case.verdict(), Err(Error::BundleTooLarge));
}

#[needs_data]
#[test]
fn a_damaged_bundle_never_vouches_for_other_content() {
    for name in ["happy-path-v0.1", "rekor2-checkpoint-multiple-cosigs"] {
        let case = Case::named(name);
        for at in (0..case.bundle.len()).step_by(23) {
            let mut damaged = case.bundle.clone();
            damaged[at] ^= 1;
            assert!(case.verifier.verify(b"other", &damaged).is_err(), "{name} at {at}");
        }
    }
}

#[test]
fn what_is_not_a_bundle_is_malformed_and_its_message_is_printable() {
    let quoted = format!(r#"{{"mediaType":"\u001b[2J\n{}"}}"#, "x".repeat(9999));
    for bundle in [&b""[..], b"{}", b"\xff\xfe{\0", ROOT.as_bytes(), quoted.as_bytes()] {
        let error = verifier(IDENTITY, ISSUER).verify(b"", bundle).unwrap_err();
        assert!(matches!(error, Error::MalformedBundle(_)), "{error:?}");
        let message = error.to_string();
        assert!(message.len() < 400 && !message.contains(char::is_control), "{message:?}");
    }
}

#[test]
fn a_root_that_could_vouch_for_nothing_is_refused() {
    let empty = r#"{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#;
    for root in ["", "{}", empty, &ROOT[..ROOT.len() / 2]] {
        assert!(matches!(TrustRoot::from_json(root.as_bytes()), Err(Error::MalformedRoot(_))));
    }
    let large = vec![b' '; MAX_ROOT_LEN + 1];
    assert_eq!(TrustRoot::from_json(&large).unwrap_err(), Error::RootTooLarge);
}

#[test]
fn an_empty_identity_or_issuer_is_refused() {
    let refusal = |identity, issuer| Verifier::new(identity, issuer, TrustRoot::built_in()).err();
    for empty in ["", " \n"] {
        assert_eq!(refusal(empty, ISSUER), Some(Error::EmptyIdentity));
        assert_eq!(refusal(IDENTITY, empty), Some(Error::EmptyIssuer));
    }
}

const _: fn() = || {
    fn fits_a_policy<T: Clone + Debug + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
    fits_a_policy::<Verifier>();
    fits_a_policy::<Error>();
};
