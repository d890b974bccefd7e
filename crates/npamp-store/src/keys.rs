//! Key files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use npamp_crypto::{PublicKey, SigningKey};

use crate::Error;
use crate::cause::Cause;
use crate::error::shown;
use crate::open::{announcing_wait, open_found};
use crate::read::read_secret;
use crate::write::create_file;

/// Reads a PKCS#8 PEM file.
pub fn read_signing_key(path: &Path) -> Result<SigningKey, Error> {
    read(path, SigningKey::from_pem)
}

/// Reads an SPKI PEM file.
pub fn read_public_key(path: &Path) -> Result<PublicKey, Error> {
    read(path, PublicKey::from_pem)
}

/// Reads a public key, or the public half of a private one. It reads once, so a pipe will do.
pub fn read_public_half(path: &Path) -> Result<PublicKey, Error> {
    read(path, |text| match PublicKey::from_pem(text) {
        Err(npamp_crypto::Error::WantedPublic) => {
            Ok(SigningKey::from_pem(text)?.public_key().clone())
        }
        outcome => outcome,
    })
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

/// As [`read_signing_key`], for a file that the user did not name.
pub(crate) fn read_found_signing_key(path: &Path) -> Result<SigningKey, Error> {
    read_opened(open_found(path)?, path, SigningKey::from_pem)
}

type Parser<K> = fn(&str) -> Result<K, npamp_crypto::Error>;

fn read<K>(path: &Path, parse: Parser<K>) -> Result<K, Error> {
    announcing_wait(path, || {
        let file = File::open(path).map_err(Error::io("read", path))?;
        read_opened(file, path, parse)
    })
}

fn read_opened<K>(file: File, path: &Path, parse: Parser<K>) -> Result<K, Error> {
    let octets = read_secret(file, path, MAX_KEY_LEN as usize)?;
    let Ok(text) = str::from_utf8(&octets) else {
        return Err(Cause::KeyNotText.about(path.display()));
    };
    parse(text).map_err(|cause| Error::Key { path: shown(path.display()), cause })
}

pub(crate) const MAX_KEY_LEN: u64 = 64 << 10;
