//! What a verb can be told.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use npamp_cc_doc::{Limits, Proof, Role};
use npamp_crypto::{DigestAlg, KeyAlg, SigningKey};
use npamp_model::Format;
use npamp_net::{Config, Tls};
use npamp_session::Profile;
use npamp_store::export::Index;
use npamp_store::{Home, Loader, Marker};
use npamp_trust::Revocations;
use npamp_web::Url;
use npamp_wire::{Channel, Generation};

use crate::mcp::Header;
use crate::origin::Shared;
use crate::{Error, Events, External, Misuse, Result, keys, mappings};

/// What every verb can be told. Start from the default, and set what differs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The folder for state. By default `$NPAMP_HOME`, or else `npamp` in the platform's data folder.
    pub home: Option<PathBuf>,
    /// The formats that a document may be of: the built-in ones, and any that you add.
    pub mappings: Vec<Arc<dyn Format>>,
    /// The one format to take every document for. By default a locator, a folder or the content tells.
    pub mapping: Option<Arc<dyn Format>>,
    /// By source id, a file to use without searching: absolute, or relative to the folder.
    pub source_files: BTreeMap<String, String>,
    /// A folder above a local document's own, any file of which its references may reach.
    pub within: Option<PathBuf>,
    /// The most octets in one document and its proofs.
    pub max_size: u64,
    /// The longest that a transfer, or a wait for a lock or a pipe, may take.
    pub timeout: Duration,
    /// Who this end of an association is.
    pub identity: Identity,
    /// Accepts any server when a locator names none.
    pub any_peer: bool,
    /// The channel on which a client carries documents.
    pub channel: Channel,
    /// A server's certificate, or the CAs that a client requires.
    pub tls: Tls,
    /// URLs whose origins may serve a web document's sources and referenced files, besides its own.
    pub allowed_origins: Vec<Url>,
    /// Headers for the origin of the URL that is fetched. No other origin gets them.
    pub headers: Vec<Header>,
    /// What to do about a source or a referenced file that nothing covers.
    pub external: External,
    /// Refuses a web host at a private address, where a cloned project has no consent for one.
    pub(crate) is_public_only: bool,
    /// Lets git ask on the terminal, as for a passphrase. Otherwise a fetch that would ask fails at once.
    pub is_attended: bool,
    /// For one run of a project's verb.
    pub(crate) shared: Option<Arc<Shared>>,
    /// For one pin's fetch.
    pub(crate) web_cache: Option<Arc<npamp_web::Cache>>,
    /// Likewise.
    pub(crate) lone: Option<npamp_web::Lone>,
    /// How often a watch asks a web host or a git repository.
    pub poll: Duration,
    /// Where progress and warnings go.
    pub events: Events,
}

impl Default for Settings {
    fn default() -> Self {
        let limits = Limits::default();
        Self {
            home: None,
            mappings: mappings::all(),
            mapping: None,
            source_files: BTreeMap::new(),
            within: None,
            max_size: limits.set_size,
            timeout: limits.set_time,
            identity: Identity::default(),
            any_peer: false,
            channel: Channel::BRIDGE,
            tls: Tls::default(),
            allowed_origins: Vec::new(),
            headers: Vec::new(),
            external: External::Refuse,
            is_public_only: false,
            is_attended: false,
            shared: None,
            web_cache: None,
            lone: None,
            poll: Duration::from_mins(1),
            events: Events::default(),
        }
    }
}

impl Settings {
    /// The default settings, with the state in `home`.
    pub fn at_home(home: impl Into<PathBuf>) -> Self {
        Self { home: Some(home.into()), ..Self::default() }
    }

    pub(crate) fn state(&self) -> Result<Home> {
        let dir = self.home.clone().or_else(default_home).ok_or(Error::NoHome)?;
        Ok(Home::new(dir).with_timeout(self.timeout))
    }

    /// Those that this installation has seen. It blocks.
    pub(crate) fn revocations(&self) -> Result<Revocations> {
        let Ok(home) = self.state() else { return Ok(Revocations::default()) };
        Ok(home.revocations()?)
    }

    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.set_size = self.max_size;
        limits.association_size = limits.association_size.max(self.max_size.saturating_mul(2));
        limits
    }

    /// Every format that these settings know.
    pub(crate) fn known(&self) -> Vec<Arc<dyn Format>> {
        let is_other = |known: &&Arc<dyn Format>| {
            self.mapping.as_ref().is_none_or(|it| it.name() != known.name())
        };
        self.mappings.iter().filter(is_other).chain(&self.mapping).cloned().collect()
    }

    /// The format with this name, in any letter case.
    pub fn mapping_named(&self, name: &str) -> Result<Arc<dyn Format>> {
        Ok(mappings::named_among(&self.known(), name)?)
    }

    /// The format of the document or folder at `path`. It blocks.
    pub(crate) fn mapping_of(&self, path: &Path) -> Result<Arc<dyn Format>> {
        self.mapping.clone().map_or_else(|| mappings::recognising(path, self), Ok)
    }

    /// How these settings read the document or folder at `path`. It blocks.
    pub fn loader_for(&self, path: &Path) -> Result<Loader> {
        Ok(self.loader(self.mapping_of(path)?))
    }

    /// `path`, or the mirror, pin or export above it whose main document it is. It blocks.
    pub(crate) fn whole_of(&self, path: &Path) -> PathBuf {
        let file = std::path::absolute(path).unwrap_or_default();
        let is_its = |root: &&Path| {
            let is_written =
                Marker::read(root).is_ok_and(|it| it.is_some()) || root.join(Index::PATH).is_file();
            let load = || self.loader_for(root).ok()?.load_path(root).ok();
            is_written && load().is_some_and(|loaded| root.join(&loaded.files[&Role::Main]) == file)
        };
        file.ancestors().skip(2).find(is_its).unwrap_or(path).into()
    }

    pub(crate) fn loader(&self, mapping: Arc<dyn Format>) -> Loader {
        let mut loader = Loader::shared(mapping);
        loader.source_files = self.source_files.clone();
        loader.max_size = self.max_size;
        loader.within = self.within.clone();
        loader.takes_any_folder = self.mapping.is_some();
        loader
    }
}

/// `XDG_DATA_HOME` counts on every platform.
fn default_home() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(home) = variable("NPAMP_HOME") {
        return Some(home);
    }
    let platform = || Some(etcetera::base_strategy::choose_native_strategy().ok()?.data_dir());
    Some(variable("XDG_DATA_HOME").or_else(platform)?.join("npamp"))
}

/// Who this end of an association is, and what it will negotiate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Identity {
    /// The key that proves this end. By default the installation's, which is made on first use.
    pub key: Option<SigningKey>,
    /// The only generation to speak. By default both, preferring 3.
    pub generation: Option<Generation>,
    /// The lowest security profile to accept.
    pub min_profile: Profile,
}

impl Identity {
    /// A server proves one identity, so that its locator has one handle.
    pub(crate) fn server_config(
        &self,
        installed: impl Fn(KeyAlg) -> Result<SigningKey>,
    ) -> Result<Config> {
        let profile = self.min_profile;
        self.config(profile, &profile.identity_algs()[..1], installed)
    }

    /// A client can prove whichever kind the server selects.
    pub(crate) fn client_config(
        &self,
        servers_minimum: Profile,
        installed: impl Fn(KeyAlg) -> Result<SigningKey>,
    ) -> Result<Config> {
        let profile = self.min_profile.max(servers_minimum);
        self.config(profile, profile.identity_algs(), installed)
    }

    fn config(
        &self,
        profile: Profile,
        algs: &[KeyAlg],
        installed: impl Fn(KeyAlg) -> Result<SigningKey>,
    ) -> Result<Config> {
        let keys = match &self.key {
            Some(key) if profile.identity_algs().contains(&key.alg()) => vec![key.clone()],
            Some(key) => {
                return Err(
                    Misuse::IdentityAlg { profile, needed: algs[0], found: key.alg() }.into()
                );
            }
            None => algs.iter().map(|&alg| installed(alg)).collect::<Result<_>>()?,
        };
        let mut config = Config::new(keys[0].clone());
        config.session.identities = keys;
        config.session.min_profile = profile;
        if let Some(only) = self.generation {
            config.generations = vec![only];
        }
        Ok(config)
    }
}

/// The proofs that a producer adds, as it loads a folder, to those that lie there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proving {
    /// Keys that sign each document.
    pub signers: Vec<SigningKey>,
    /// The digest that binds a document to its proofs.
    pub digest: DigestAlg,
    /// Adds a standalone content digest of this kind.
    pub content_digest: Option<DigestAlg>,
    /// Further proofs of the main document.
    pub proofs: Vec<Proof>,
}

impl Default for Proving {
    fn default() -> Self {
        Self {
            signers: Vec::new(),
            digest: DigestAlg::SHA256,
            content_digest: None,
            proofs: Vec::new(),
        }
    }
}

impl Proving {
    pub(crate) fn apply(&self, mut loader: Loader, settings: &Settings) -> Result<Loader> {
        keys::check_signers(&self.signers, settings)?;
        loader.signers = self.signers.clone();
        loader.digest = self.digest;
        loader.content_digest = self.content_digest;
        loader.proofs = self.proofs.clone();
        Ok(loader)
    }
}
