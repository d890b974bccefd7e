//! Key files.

use std::io;
use std::path::{Path, PathBuf};

use npamp_crypto::{PublicKey, SigningKey};
use zeroize::Zeroizing;

use crate::cause::Cause;
use crate::error::shown;
use crate::write::create_file;
use crate::{Error, read_file};

/// Reads a PKCS#8 PEM file.
pub fn read_signing_key(path: &Path) -> Result<SigningKey, Error> {
    read(path, SigningKey::from_pem)
}

/// Reads an SPKI PEM file.
pub fn read_public_key(path: &Path) -> Result<PublicKey, Error> {
    read(path, PublicKey::from_pem)
}

/// Creates `STEM.key.pem`, for its owner only, and `STEM.pub.pem`. It replaces neither.
pub fn write_key_pair(stem: &Path, key: &SigningKey) -> Result<[PathBuf; 2], Error> {
    let private = stem.with_added_extension("key.pem");
    let public = stem.with_added_extension("pub.pem");
    for path in [&private, &public] {
        if path.exists() {
            return Err(Error::io("create", path)(io::ErrorKind::AlreadyExists.into()));
        }
    }
    create_file(&private, key.to_pem()?.as_bytes(), 0o600)?;
    create_file(&public, key.public_key().to_pem().as_bytes(), 0o666)?;
    Ok([private, public])
}

fn read<K>(path: &Path, parse: fn(&str) -> Result<K, npamp_crypto::Error>) -> Result<K, Error> {
    let octets = Zeroizing::new(read_file(path, MAX_KEY_LEN)?);
    let Ok(text) = str::from_utf8(&octets) else {
        return Err(Cause::KeyNotText.about(path.display()));
    };
    parse(text).map_err(|cause| Error::Key { path: shown(path.display()), cause })
}

pub(crate) const MAX_KEY_LEN: u64 = 64 << 10;
