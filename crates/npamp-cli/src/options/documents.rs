use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use npamp_cc_doc::{Mapping, Proof};
use npamp_crypto::{DigestAlg, ProofAlg, SigningKey};
use npamp_store::{Loader, read_file};

use super::{or_variable, signing_keys, values};
use crate::failure::Result;
use crate::mappings;

#[derive(Args)]
pub(crate) struct MappingOption {
    /// The document format
    #[arg(long, env = "NPAMP_MAPPING", default_value = "agents-json", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(mappings::names()).try_map(|name| mappings::named(&name)))]
    pub(crate) mapping: Arc<dyn Mapping>,
}

/// How a folder is read.
#[derive(Args)]
pub(crate) struct Documents {
    #[command(flatten)]
    format: MappingOption,
    /// Use FILE as the source with this id, instead of searching
    #[arg(long, value_name = "ID=FILE", value_parser = values::source_file)]
    source_file: Vec<(String, String)>,
    /// The most octets in one document and its proofs
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "64MiB", value_parser = values::size)]
    max_size: u64,
}

impl Documents {
    pub(crate) fn loader(&self) -> Loader {
        let mut loader = Loader::shared(self.format.mapping.clone());
        loader.source_files = self.source_file.iter().cloned().collect();
        loader.max_size = self.max_size;
        loader
    }
}

/// The proofs that a producer adds to those in the folder.
#[derive(Args)]
#[command(next_help_heading = "Proofs")]
pub(crate) struct Proving {
    /// Sign each document with this private key as it is loaded [env: NPAMP_SIGN, with colons between]
    #[arg(long, value_name = "KEY")]
    sign: Vec<PathBuf>,
    /// The digest that binds a document to its proofs: sha256, sha384, sha512 or sha3-256, -384, -512
    #[arg(long, env = "NPAMP_DIGEST", value_name = "ALG", default_value = "sha256", value_parser = values::digest)]
    digest: DigestAlg,
    /// Add a standalone content digest as a proof
    #[arg(long, value_name = "ALG", value_parser = values::digest)]
    content_digest: Option<DigestAlg>,
    /// Carry FILE as a proof of the main document, with the proof_alg ALG
    #[arg(long, value_name = "ALG:FILE", value_parser = values::proof)]
    proof: Vec<(ProofAlg, PathBuf)>,
}

impl Proving {
    pub(crate) fn apply(&self, mut loader: Loader, identities: &[SigningKey]) -> Result<Loader> {
        loader.signers = signing_keys(&or_variable(&self.sign, "NPAMP_SIGN"), identities)?;
        (loader.digest, loader.content_digest) = (self.digest, self.content_digest);
        for (alg, file) in &self.proof {
            loader.proofs.push(Proof::new(*alg, read_file(file, loader.max_size)?));
        }
        Ok(loader)
    }
}
