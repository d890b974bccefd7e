use std::fmt;
use std::sync::{Arc, LazyLock};

use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};

use crate::{Error, MAX_ROOT_LEN};

/// The certificate authorities, logs and timestamp authorities of one Sigstore instance.
///
/// Clones are cheap.
#[derive(Clone)]
pub struct TrustRoot(Origin);

#[derive(Clone)]
enum Origin {
    BuiltIn,
    Given(Arc<sigstore_verify::Verifier>),
}

impl TrustRoot {
    /// The public-good instance. It is parsed when the first bundle is verified.
    pub fn built_in() -> Self {
        Self(Origin::BuiltIn)
    }

    /// Reads a `trusted_root.json`, to use in place of the built-in one.
    pub fn from_json(octets: &[u8]) -> Result<Self, Error> {
        if octets.len() > MAX_ROOT_LEN {
            return Err(Error::RootTooLarge);
        }
        let text = text(octets).map_err(Error::root)?;
        Ok(Self(Origin::Given(Arc::new(parse(text)?))))
    }

    pub(crate) fn authorities(&self) -> Result<&sigstore_verify::Verifier, Error> {
        match &self.0 {
            Origin::BuiltIn => BUILT_IN.as_ref().map_err(Error::clone),
            Origin::Given(authorities) => Ok(authorities),
        }
    }
}

impl fmt::Debug for TrustRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Origin::BuiltIn => "TrustRoot(built in)",
            Origin::Given(_) => "TrustRoot(given)",
        })
    }
}

fn parse(text: &str) -> Result<sigstore_verify::Verifier, Error> {
    let root = TrustedRoot::from_json(text).map_err(Error::root)?;
    // Other JSON with a `mediaType`, such as a bundle, parses as a root with nothing in it.
    if root.certificate_authorities.is_empty() {
        return Err(Error::root("it names no certificate authority"));
    }
    sigstore_verify::Verifier::new(&root).map_err(Error::root)
}

static BUILT_IN: LazyLock<Result<sigstore_verify::Verifier, Error>> =
    LazyLock::new(|| parse(SIGSTORE_PRODUCTION_TRUSTED_ROOT));

/// The text of a JSON file, less the BOM that an editor may have added.
pub(crate) fn text(octets: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(octets).map_err(|_| "it is not UTF-8 text")?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}
