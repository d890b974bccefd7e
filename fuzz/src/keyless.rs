//! Sigstore bundles and trust roots.

use std::path::Path;

use npamp_sigstore::{Error, TrustRoot, Verifier};

/// No bundle vouches for what nobody signed, and no refusal can drive a terminal.
pub fn sigstore(input: &[u8]) {
    if let Err(error) = TrustRoot::from_json(input) {
        assert_printable(&error);
    }
    let verifier = Verifier::new(IDENTITY, ISSUER, TrustRoot::built_in()).unwrap();
    assert_printable(&verifier.verify(b"nobody signed this", input).unwrap_err());
}

/// The bundles and roots of the public test data, where it is present. We cannot sign our own.
pub(crate) fn samples() -> Vec<Vec<u8>> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/sigstore");
    let cases = std::fs::read_dir(data).into_iter().flatten().flatten();
    let files = cases.flat_map(|case| FILES.map(|name| case.path().join(name)));
    files.filter_map(|file| std::fs::read(file).ok()).collect()
}

fn assert_printable(error: &Error) {
    assert!(!error.to_string().contains(char::is_control), "{error:?}");
}

const FILES: [&str; 2] = ["bundle.sigstore.json", "trusted_root.json"];

// The signer of the samples, so that they reach the checks after the identity's.
const IDENTITY: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const ISSUER: &str = "https://token.actions.githubusercontent.com";
