//! Key files and handles. These calls block.

use std::path::{Path, PathBuf};

use npamp_crypto::{KeyAlg, PeerHandle, PublicKey, SigningKey};

use crate::{Misuse, Result, Settings};

/// A new key, and the files that hold it.
#[derive(Debug)]
#[non_exhaustive]
pub struct KeyPair {
    /// The key.
    pub key: SigningKey,
    /// `STEM.key.pem`, which only its owner can read.
    pub private_file: PathBuf,
    /// `STEM.pub.pem`.
    pub public_file: PathBuf,
}

/// Makes a key, and writes both halves beside `stem`. It replaces neither file.
pub fn generate(alg: KeyAlg, stem: impl AsRef<Path>) -> Result<KeyPair> {
    let key = SigningKey::generate(alg)?;
    let [private_file, public_file] = npamp_store::write_key_pair(stem.as_ref(), &key)?;
    Ok(KeyPair { key, private_file, public_file })
}

/// Reads a private key in PKCS#8 PEM.
pub fn read_private(path: impl AsRef<Path>) -> Result<SigningKey> {
    Ok(npamp_store::read_signing_key(path.as_ref())?)
}

/// Reads a public key in SPKI PEM.
pub fn read_public(path: impl AsRef<Path>) -> Result<PublicKey> {
    Ok(npamp_store::read_public_key(path.as_ref())?)
}

/// The handle of the key in a file, which may hold either half.
pub fn handle_of(path: impl AsRef<Path>) -> Result<PeerHandle> {
    Ok(npamp_store::read_public_half(path.as_ref())?.handle())
}

/// The handle that this end proves to a peer whose lowest profile is that of `settings`.
pub fn own_handle(settings: &Settings) -> Result<PeerHandle> {
    let config = settings.identity.server_config(|alg| installed(settings, alg))?;
    Ok(config.session.identities[0].public_key().handle())
}

/// The installation's identity of one algorithm, made on first use.
pub(crate) fn installed(settings: &Settings, alg: KeyAlg) -> Result<SigningKey> {
    Ok(settings.state()?.identity(alg)?)
}

/// Nothing in a raw signature states its purpose, so no identity may sign documents.
pub(crate) fn check_signers(keys: &[SigningKey], settings: &Settings) -> Result<()> {
    let given = settings.identity.key.as_ref().map(SigningKey::public_key);
    let home = settings.state().ok();
    for key in keys {
        let is_installed = home.as_ref().is_some_and(|home| home.is_identity(key));
        if is_installed || given == Some(key.public_key()) {
            return Err(Misuse::IdentityKey(key.public_key().handle()).into());
        }
    }
    Ok(())
}
