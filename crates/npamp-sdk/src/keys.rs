//! Keys, wherever they are, and their handles. These calls block, and never prompt.
//!
//! A key's name is a file, `env:VARIABLE`, or `-` for standard input, which a process can read
//! once. For a file with such a name, start it with `./`.

mod signer;

use std::path::{Path, PathBuf};

pub use npamp_crypto::Passphrase;
use npamp_crypto::{KeyAlg, PeerHandle, PublicKey, SigningKey};
use npamp_store::KeyText;
use npamp_trust::{TrustedKey, npamp_oms};

pub use self::signer::from_command;
use crate::{Error, Misuse, Result, Settings};

/// Where the command takes a passphrase from. The library only keeps it from other programs.
pub const PASSPHRASE_VARIABLE: &str = "NPAMP_PASSPHRASE";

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
    let [private_file, public_file] = npamp_store::write_key_pair(stem.as_ref(), &key, None)?;
    Ok(KeyPair { key, private_file, public_file })
}

/// As [`generate`], with the private key's file encrypted.
pub fn generate_encrypted(
    alg: KeyAlg,
    stem: impl AsRef<Path>,
    passphrase: &Passphrase,
) -> Result<KeyPair> {
    let key = SigningKey::generate(alg)?;
    let [private_file, public_file] =
        npamp_store::write_key_pair(stem.as_ref(), &key, Some(passphrase))?;
    Ok(KeyPair { key, private_file, public_file })
}

/// Reads a private key in PKCS#8 PEM that is not encrypted.
pub fn read_private(path: impl AsRef<Path>) -> Result<SigningKey> {
    Ok(KeyText::named(path.as_ref())?.signing_key()?)
}

/// Reads a private key in PKCS#8 PEM, and calls `passphrase` only if it is encrypted.
pub fn read_private_with<E: From<Error>>(
    path: impl AsRef<Path>,
    passphrase: impl FnOnce() -> Result<Passphrase, E>,
) -> Result<SigningKey, E> {
    let text = KeyText::named(path.as_ref()).map_err(Error::from)?;
    let key = match text.signing_key() {
        Err(error) if needs_passphrase(&error) => text.decrypt(&passphrase()?),
        outcome => outcome,
    };
    Ok(key.map_err(Error::from)?)
}

/// Reads a public key in SPKI PEM.
pub fn read_public(path: impl AsRef<Path>) -> Result<PublicKey> {
    Ok(KeyText::named(path.as_ref())?.public_key()?)
}

/// The handle of a key, given either half.
pub fn handle_of(path: impl AsRef<Path>) -> Result<PeerHandle> {
    Ok(KeyText::named(path.as_ref())?.public_half()?.handle())
}

/// As [`handle_of`], and calls `passphrase` only if the key is encrypted.
pub fn handle_of_with<E: From<Error>>(
    path: impl AsRef<Path>,
    passphrase: impl FnOnce() -> Result<Passphrase, E>,
) -> Result<PeerHandle, E> {
    let text = KeyText::named(path.as_ref()).map_err(Error::from)?;
    let public = match text.public_half() {
        Err(error) if needs_passphrase(&error) => {
            text.decrypt(&passphrase()?).map(|key| key.public_key().clone())
        }
        outcome => outcome,
    };
    Ok(public.map_err(Error::from)?.handle())
}

/// The variables that no signer, hook or MCP server inherits: the passphrase's, each from which
/// this process has read a private key, and each that the command's own variables name as one.
pub fn secret_variables() -> Vec<String> {
    let mut variables = KeyText::private_variables();
    variables.push(PASSPHRASE_VARIABLE.into());
    for setting in PRIVATE_KEY_SETTINGS {
        let list = std::env::var(setting).unwrap_or_default();
        let mut parts = list.split([':', ';']);
        while parts.any(|part| part == "env") {
            variables.extend(parts.next().map(String::from));
        }
    }
    variables
}

/// The command that runs `script` in the system's shell, with none of the [`secret_variables`].
pub fn shell_without_secrets(script: &str) -> std::process::Command {
    let mut command = npamp_os::process::shell(script);
    for variable in secret_variables() {
        command.env_remove(variable);
    }
    command
}

/// The handle that `name` is, or that of the public key which it names.
pub fn named_handle(name: impl AsRef<Path>) -> Result<PeerHandle> {
    match trusted(name.as_ref())? {
        Trusted::Key(key) => Ok(key.handle()),
        Trusted::Ecdsa { refusal, .. } => Err(refusal.into()),
    }
}

/// A public key that the user named.
pub(crate) enum Trusted {
    Key(TrustedKey),
    /// It can make only OMS signatures.
    Ecdsa {
        signer: npamp_oms::Signer,
        refusal: npamp_store::Error,
    },
}

/// A handle comes first, so that no file with its name can stand in for it.
pub(crate) fn trusted(name: &Path) -> Result<Trusted> {
    let text = name.to_string_lossy();
    match text.parse() {
        Ok(handle) => Ok(Trusted::Key(TrustedKey::Handle(handle))),
        Err(error) if text.starts_with(HANDLE_START) && !name.exists() => {
            Err(Misuse::Handle(error).into())
        }
        Err(_) => {
            let text = KeyText::named(name)?;
            match (text.public_key(), npamp_oms::Signer::key_in_pem(text.expose().as_bytes())) {
                (Ok(key), _) => Ok(Trusted::Key(key.into())),
                (Err(refusal), Ok(signer)) => Ok(Trusted::Ecdsa { signer, refusal }),
                (Err(refusal), Err(_)) => Err(refusal.into()),
            }
        }
    }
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

fn needs_passphrase(error: &npamp_store::Error) -> bool {
    matches!(error, npamp_store::Error::Key { cause: npamp_crypto::Error::Encrypted, .. })
}

const PRIVATE_KEY_SETTINGS: [&str; 3] = ["NPAMP_IDENTITY", "NPAMP_SIGN", "NPAMP_TLS_KEY"];

const HANDLE_START: &str = "bciq";
