use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use npamp_sdk::cc_doc::Proof;
use npamp_sdk::crypto::{DigestAlg, ProofAlg};
use npamp_sdk::store::read_file;
use npamp_sdk::{Format, Settings};

use super::signing::signing_keys;
use super::values;
use crate::arguments::{SIGN, or_list};
use crate::failure::Result;

/// The formats that this program has beside the built-in ones. clap's parsers can be given no state.
static REGISTERED: OnceLock<Vec<Arc<dyn Format>>> = OnceLock::new();

pub(crate) fn register(mappings: Vec<Arc<dyn Format>>) {
    REGISTERED.get_or_init(|| mappings);
}

/// What every command starts from.
pub(crate) fn default_settings() -> Settings {
    let mut settings = Settings::default();
    settings.mappings.extend(REGISTERED.get().into_iter().flatten().cloned());
    settings
}

#[derive(Args, Clone)]
pub(crate) struct MappingOption {
    /// The document format [default: what the locator, the folder or the file's content shows]
    #[arg(long, env = "NPAMP_MAPPING", ignore_case = true)]
    #[arg(value_parser = mapping_parser())]
    pub(crate) mapping: Option<Arc<dyn Format>>,
}

#[derive(Args, Clone)]
pub(crate) struct Within {
    /// Let a local document's references reach any file in this folder above it, as in a monorepo
    #[arg(long, value_name = "DIR")]
    pub(crate) within: Option<PathBuf>,
}

pub(crate) fn mapping_parser() -> impl TypedValueParser<Value = Arc<dyn Format>> {
    let settings = default_settings();
    let names = PossibleValuesParser::new(settings.mappings.iter().map(|mapping| mapping.name()));
    names.try_map(move |name| settings.mapping_named(&name))
}

/// How a folder of one mapping is read.
#[derive(Args, Clone)]
pub(crate) struct Documents {
    #[command(flatten)]
    format: MappingOption,
    #[command(flatten)]
    reading: Reading,
}

/// How a folder is read, whatever its mapping.
#[derive(Args, Clone)]
pub(crate) struct Reading {
    /// Use FILE as the source with this id, instead of searching
    #[arg(long, value_name = "ID=FILE", value_parser = values::source_file)]
    source_file: Vec<(String, String)>,
    #[command(flatten)]
    reach: Within,
    /// The most octets in one document and its proofs
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    max_size: u64,
}

impl Documents {
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = self.reading.settings();
        settings.mapping = self.format.mapping.clone();
        settings
    }
}

impl Reading {
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = default_settings();
        settings.source_files = self.source_file.iter().cloned().collect();
        settings.within = self.reach.within.clone();
        settings.max_size = self.max_size;
        settings
    }
}

/// The proofs that a producer adds to those in the folder.
#[derive(Args, Clone)]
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
    pub(crate) fn read(&self, max_size: u64) -> Result<npamp_sdk::Proving> {
        let mut proving = npamp_sdk::Proving::default();
        proving.signers = signing_keys(&or_list(&self.sign, SIGN))?;
        proving.digest = self.digest;
        proving.content_digest = self.content_digest;
        for (alg, file) in &self.proof {
            proving.proofs.push(Proof::new(*alg, read_file(file, max_size)?));
        }
        Ok(proving)
    }
}
