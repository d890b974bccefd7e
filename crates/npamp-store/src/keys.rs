//! Reading a key from a file, a variable or standard input, and writing a pair.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{env, io};

use npamp_crypto::{Passphrase, PublicKey, SigningKey};
use npamp_os::files::Readers;
use zeroize::Zeroizing;

use crate::error::{Cause, shown};
use crate::read::{announcing_wait, open_found, read_secret};
use crate::write::create_file;
use crate::{Error, looks_like_private_key};

/// A key's PEM, read once from wherever it was. It is wiped on drop, and has no `Debug`.
pub struct KeyText {
    /// How a message names where it came from.
    place: String,
    text: Zeroizing<String>,
}

impl KeyText {
    /// Reads `env:VARIABLE`, standard input for `-`, or else a file. `./-` and `./env:x` are files.
    ///
    /// Only the user may choose `name`: never pass one that a file or a peer gave.
    pub fn named(name: &Path) -> Result<Self, Error> {
        let octets = name.as_os_str().as_encoded_bytes();
        if octets == INPUT {
            return Self::from_standard_input();
        }
        match octets.strip_prefix(VARIABLE_START) {
            Some(variable) => Self::from_variable(&String::from_utf8_lossy(variable)),
            None => Self::from_file(name),
        }
    }

    /// Whether [`named`](Self::named) takes `name` for a file's.
    pub fn is_file_name(name: &Path) -> bool {
        let octets = name.as_os_str().as_encoded_bytes();
        octets != INPUT && !octets.starts_with(VARIABLE_START)
    }

    /// The variables from which this process has read a private key.
    pub fn private_variables() -> Vec<String> {
        PRIVATE_VARIABLES.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// The text, which may be a secret.
    pub fn expose(&self) -> &str {
        &self.text
    }

    /// The public key in it.
    pub fn public_key(&self) -> Result<PublicKey, Error> {
        PublicKey::from_pem(&self.text).map_err(|cause| self.error(cause))
    }

    /// The private key in it, which must not be encrypted.
    pub fn signing_key(&self) -> Result<SigningKey, Error> {
        SigningKey::from_pem(&self.text).map_err(|cause| self.error(cause))
    }

    /// The public key in it, or the public half of the private one.
    pub fn public_half(&self) -> Result<PublicKey, Error> {
        match self.public_key() {
            Err(Error::Key { cause: npamp_crypto::Error::WantedPublic, .. }) => {
                Ok(self.signing_key()?.public_key().clone())
            }
            outcome => outcome,
        }
    }

    /// The encrypted private key in it.
    pub fn decrypt(&self, passphrase: &Passphrase) -> Result<SigningKey, Error> {
        SigningKey::from_encrypted_pem(&self.text, passphrase).map_err(|cause| self.error(cause))
    }

    fn from_file(path: &Path) -> Result<Self, Error> {
        announcing_wait(path, || {
            let file = File::open(path).map_err(Error::io("read", path))?;
            Self::from_opened(file, path)
        })
    }

    pub(crate) fn from_opened(file: File, path: &Path) -> Result<Self, Error> {
        Self::new(shown(path.display()), &read_secret(file, path, MAX_KEY_LEN as usize)?)
    }

    fn from_standard_input() -> Result<Self, Error> {
        if IS_INPUT_TAKEN.swap(true, Ordering::Relaxed) {
            return Err(Error::InputTaken);
        }
        let place = Path::new("standard input");
        let input = npamp_os::files::unbuffered_input().map_err(Error::io("read", place))?;
        let read = || Self::from_opened(input, place);
        let key = announcing_wait(Path::new("/dev/stdin"), read)?;
        if key.text.trim().is_empty() {
            return Err(Error::EmptyInput);
        }
        Ok(key)
    }

    fn from_variable(variable: &str) -> Result<Self, Error> {
        // `env:$KEY` puts the value here, so what is no name is not shown.
        if !is_variable_name(variable) {
            return Err(Error::VariableName);
        }
        let Some(value) = env::var_os(variable) else {
            return Err(Error::UnsetVariable(variable.into()));
        };
        let octets = Zeroizing::new(value.into_encoded_bytes());
        if octets.trim_ascii().is_empty() {
            return Err(Error::EmptyVariable(variable.into()));
        }
        let place = format!("env:{variable}");
        if octets.len() as u64 > MAX_KEY_LEN {
            return Err(Error::TooLarge { path: place, limit: MAX_KEY_LEN });
        }
        let key = Self::new(place, &octets)?;
        if looks_like_private_key(&key.text) {
            let mut variables = PRIVATE_VARIABLES.lock().unwrap_or_else(PoisonError::into_inner);
            variables.insert(variable.into());
        }
        Ok(key)
    }

    fn new(place: String, octets: &[u8]) -> Result<Self, Error> {
        let Ok(text) = str::from_utf8(octets) else {
            return Err(Cause::KeyNotText.about(place));
        };
        Ok(Self { place, text: Zeroizing::new(text.to_owned()) })
    }

    fn error(&self, cause: npamp_crypto::Error) -> Error {
        Error::Key { path: self.place.clone(), cause }
    }
}

fn is_variable_name(text: &str) -> bool {
    let allowed = |octet: u8| octet.is_ascii_alphanumeric() || octet == b'_';
    !text.is_empty() && text.bytes().all(allowed) && !looks_like_private_key(text)
}

const INPUT: &[u8] = b"-";
const VARIABLE_START: &[u8] = b"env:";

// A process has one input and one environment.
static IS_INPUT_TAKEN: AtomicBool = AtomicBool::new(false);
static PRIVATE_VARIABLES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Creates `STEM.key.pem`, for its owner only, and `STEM.pub.pem`. It replaces neither.
///
/// With a passphrase, the private key is encrypted.
pub fn write_key_pair(
    stem: &Path,
    key: &SigningKey,
    passphrase: Option<&Passphrase>,
) -> Result<[PathBuf; 2], Error> {
    let private_pem = match passphrase {
        Some(passphrase) => key.to_encrypted_pem(passphrase)?.into(),
        None => key.to_pem()?,
    };
    let private = stem.with_added_extension("key.pem");
    let public = stem.with_added_extension("pub.pem");
    for path in [&private, &public] {
        if path.exists() {
            return Err(Error::io("create", path)(io::ErrorKind::AlreadyExists.into()));
        }
    }
    create_file(&private, private_pem.as_bytes(), Readers::Owner)?;
    create_file(&public, key.public_key().to_pem().as_bytes(), Readers::Anyone)?;
    Ok([private, public])
}

/// Reads a PKCS#8 PEM file that the user did not name.
pub(crate) fn read_found_signing_key(path: &Path) -> Result<SigningKey, Error> {
    KeyText::from_opened(open_found(path)?, path)?.signing_key()
}

pub(crate) const MAX_KEY_LEN: u64 = 64 << 10;
