use std::path::{Path, PathBuf};

use clap::Args;
use npamp_crypto::SigningKey;
use npamp_store::{Folder, layout, read_file, write_file};

use crate::failure::{Failure, Result};
use crate::options::{Documents, signing_keys};
use crate::output;

#[derive(Args)]
pub(crate) struct Sign {
    /// The file to sign, or a folder for its document and every source
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// A private key
    #[arg(long, required = true)]
    key: Vec<PathBuf>,
    #[command(flatten)]
    documents: Documents,
}

impl Sign {
    pub(crate) fn run(self) -> Result {
        let (keys, loader) = (signing_keys(&self.key, &[])?, self.documents.loader());
        let (folder, name) = Folder::holding(&self.path)?;
        let root = folder.root();
        if let Some(name) = name {
            sign(root, &name, &read_file(&self.path, loader.max_size)?, &keys)?;
        } else {
            let loaded = loader.load_path(root)?;
            super::warn_all(&loaded.warnings);
            loaded.bundle.sets().try_for_each(|(role, set)| {
                sign(root, &loaded.files[&role], set.octets(), &keys)
            })?;
        }
        // With these, a server can tell a stale signature, and carry a key that is trusted by handle.
        let top = root.parent().filter(|_| root.ends_with("sources")).unwrap_or(root);
        let write = |key: &npamp_crypto::PublicKey| {
            write_file(&top.join(layout::key_name(key)), key.to_pem().as_bytes())
        };
        Ok(keys.iter().map(SigningKey::public_key).try_for_each(write)?)
    }
}

fn sign(root: &Path, file: &str, octets: &[u8], keys: &[SigningKey]) -> Result {
    keys.iter().try_for_each(|key| {
        let signature = key
            .sign_document(octets)
            .map_err(|error| Failure::local(format!("{file}: {error}")))?;
        let path = root.join(layout::signature_name(file, key.public_key()));
        write_file(&path, &signature)?;
        output::line(path.display())
    })
}
