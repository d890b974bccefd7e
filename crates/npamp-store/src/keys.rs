//! Key files.

use std::io;
use std::path::{Path, PathBuf};

use npamp_crypto::{Passphrase, PublicKey, SigningKey};
use npamp_os::files::Readers;

use crate::open::open_found;
use crate::write::create_file;
use crate::{Error, KeyText};

/// Creates `STEM.key.pem`, for its owner only, and `STEM.pub.pem`. It replaces neither.
pub fn write_key_pair(stem: &Path, key: &SigningKey) -> Result<[PathBuf; 2], Error> {
    write_halves(stem, &key.to_pem()?, key.public_key())
}

/// As [`write_key_pair`], with the private key encrypted.
pub fn write_encrypted_key_pair(
    stem: &Path,
    key: &SigningKey,
    passphrase: &Passphrase,
) -> Result<[PathBuf; 2], Error> {
    write_halves(stem, &key.to_encrypted_pem(passphrase)?, key.public_key())
}

/// Reads a PKCS#8 PEM file that the user did not name.
pub(crate) fn read_found_signing_key(path: &Path) -> Result<SigningKey, Error> {
    KeyText::from_opened(open_found(path)?, path)?.signing_key()
}

fn write_halves(stem: &Path, private_pem: &str, key: &PublicKey) -> Result<[PathBuf; 2], Error> {
    let private = stem.with_added_extension("key.pem");
    let public = stem.with_added_extension("pub.pem");
    for path in [&private, &public] {
        if path.exists() {
            return Err(Error::io("create", path)(io::ErrorKind::AlreadyExists.into()));
        }
    }
    create_file(&private, private_pem.as_bytes(), Readers::Owner)?;
    create_file(&public, key.to_pem().as_bytes(), Readers::Anyone)?;
    Ok([private, public])
}
