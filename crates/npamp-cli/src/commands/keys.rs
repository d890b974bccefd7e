//! The commands for keys.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use npamp_os::files::with_slashes;
use npamp_sdk::keys::{self, KeyPair};
use npamp_sdk::report::{Bound, Revoked};
use npamp_sdk::{Grant, KeyAlg, Publisher, Settings};

use crate::failure::Result;
use crate::options::{Documents, Identity, Signers, values};
use crate::{output, passphrase};

#[derive(Args)]
pub(crate) struct Keygen {
    /// The algorithm: ed25519 or ml-dsa-87
    #[arg(long)]
    alg: KeyAlg,
    /// Write STEM.key.pem and STEM.pub.pem
    #[arg(long, value_name = "STEM")]
    out: PathBuf,
    /// Encrypt the private key, with a passphrase from NPAMP_PASSPHRASE or the terminal
    #[arg(long)]
    encrypt: bool,
}

impl Keygen {
    pub(crate) fn run(self) -> Result {
        let KeyPair { key, private_file, public_file, .. } = if self.encrypt {
            keys::generate_encrypted(self.alg, &self.out, &passphrase::for_new_key()?)?
        } else {
            keys::generate(self.alg, &self.out)?
        };
        tracing::info!(
            "wrote {}, to keep secret, and {}",
            private_file.display(),
            public_file.display()
        );
        Ok(output::line(key.public_key().handle())?)
    }
}

#[derive(Args)]
pub(crate) struct Id {
    /// A public or private key, for a handle to pass to --trust: its file, env:VARIABLE, or -
    key: Option<PathBuf>,
    #[command(flatten)]
    identity: Identity,
}

impl Id {
    pub(crate) fn run(self) -> Result {
        if let Some(path) = &self.key {
            let handle = keys::handle_of_with(path, || passphrase::of_key(path))?;
            return Ok(output::line(handle)?);
        }
        let mut settings = Settings::default();
        settings.identity = self.identity.read()?;
        Ok(output::line(keys::own_handle(&settings)?)?)
    }
}

#[derive(Args)]
pub(crate) struct Bind {
    /// The folder of the documents that the working key signs
    dir: PathBuf,
    /// The private key that consumers trust: its file, env:VARIABLE, or - for standard input
    #[arg(long, value_name = "KEY", required_unless_present = "signer", conflicts_with = "signer")]
    root: Option<PathBuf>,
    /// The working key's public half
    #[arg(long, value_name = "PUB")]
    key: PathBuf,
    /// Count the key only for releases of this name, and for no raw signature
    #[arg(long)]
    name: Vec<String>,
    /// When the working key stops counting: a time from now such as 30d, or RFC 3339
    #[arg(long, value_name = "WHEN", default_value = "180d", value_parser = values::expiry)]
    expires: SystemTime,
    #[command(flatten)]
    signers: Signers,
}

impl Bind {
    pub(crate) async fn run(self) -> Result {
        let root = Publisher::new(self.signers.with_keys(self.root.as_slice())?);
        let mut grant = Grant::from(self.expires);
        let mut scope = String::new();
        if !self.name.is_empty() {
            grant = grant.only_for(&self.name);
            scope = format!(", only in releases named {:?}", self.name);
        }
        let bindings = root.bind(&self.dir, keys::read_public(&self.key)?, grant).await?;
        for Bound { file, root, working, expires, .. } in bindings {
            let until = humantime::format_rfc3339_seconds(expires);
            tracing::info!("{working} signs for {root} until {until}{scope}");
            output::line(with_slashes(&file))?;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Then bind a new key, publish, and serve or export the folder. \
    Do the same in every folder that consumers read under this root.")]
pub(crate) struct Revoke {
    /// The folder of the documents that the key signed
    dir: PathBuf,
    /// The private key that consumers trust: its file, env:VARIABLE, or - for standard input
    #[arg(long, value_name = "KEY", required_unless_present = "signer", conflicts_with = "signer")]
    root: Option<PathBuf>,
    /// The key to revoke: its public half, or its handle
    #[arg(long, value_name = "PUB")]
    key: PathBuf,
    /// Count any higher serial that the key signed as N, such as your own last one [default: the Unix time]
    #[arg(long, value_name = "N")]
    serial: Option<u64>,
    /// Revoke the key though the folder has no binding of it by this root
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    signers: Signers,
}

impl Revoke {
    pub(crate) async fn run(self) -> Result {
        let key = keys::named_handle(&self.key)?;
        let root = Publisher::new(self.signers.with_keys(self.root.as_slice())?)
            .with_settings(self.documents.settings());
        let root = if self.force { root.forced() } else { root };
        for Revoked { file, root, key, serial, .. } in
            root.revoke(&self.dir, key, self.serial).await?
        {
            tracing::info!(
                "{key} no longer signs for {root}, and its serials count as {serial} at most"
            );
            output::line(with_slashes(&file))?;
        }
        Ok(())
    }
}
