//! The groups of keywords that verbs share. `_options.py` declares the same groups.
//!
//! Each is taken from the arguments at once, and reads its files later, on the worker.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use npamp_sdk::keys::{self, Passphrase};
use npamp_sdk::mcp::Header;
use npamp_sdk::net::Tls;
use npamp_sdk::store::read_file;
use npamp_sdk::{External, Origin, Requirement, Settings, SigningKey, Url};
use pyo3::pybacked::PyBackedBytes;

use crate::arguments::{Arguments, Read, checked_path, invalid};
use crate::failure::{Failure, Result};

/// How this machine reaches an origin.
pub(crate) struct Reaching {
    pub(crate) settings: Settings,
    identity: Option<PathBuf>,
    passphrase: Option<Passphrase>,
}

/// What is accepted of an origin, apart from its proofs.
pub(crate) struct Fetching {
    pub(crate) mapping: Option<String>,
    pub(crate) within: Option<PathBuf>,
    pub(crate) allowed_origins: Vec<Url>,
    pub(crate) headers: Vec<Header>,
    pub(crate) tls_ca: Option<PathBuf>,
    pub(crate) any_peer: bool,
    pub(crate) max_size: Option<u64>,
}

/// An origin, as it was written.
pub(crate) struct Named {
    name: PathBuf,
    /// A `pathlib` path is never a URL or a locator.
    is_path: bool,
}

impl Reaching {
    pub(crate) fn new(arguments: &Arguments<'_>) -> Read<Self> {
        let mut settings = local(arguments)?;
        if let Some(profile) = arguments.parsed("min_profile")? {
            settings.identity.min_profile = profile;
        }
        Ok(Self {
            settings,
            identity: arguments.path("identity")?,
            passphrase: passphrase(arguments)?,
        })
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    /// It blocks.
    pub(crate) fn read(mut self) -> Result<Settings> {
        if let Some(name) = &self.identity {
            self.settings.identity.key = Some(private_key(name, self.passphrase.as_ref())?);
        }
        Ok(self.settings)
    }
}

impl Fetching {
    pub(crate) fn new(arguments: &Arguments<'_>) -> Read<Self> {
        let origins = arguments.texts("allow_origin")?;
        let header = |text: &String| text.parse().map_err(|error| invalid("header", error));
        Ok(Self {
            headers: arguments.texts("header")?.iter().map(header).collect::<Read<_>>()?,
            mapping: arguments.text("mapping")?.map(|name| name.to_ascii_lowercase()),
            allowed_origins: origins.iter().map(|text| web_origin(text)).collect::<Read<_>>()?,
            within: arguments.path("within")?,
            tls_ca: arguments.path("tls_ca")?,
            any_peer: arguments.flag("any_peer")?,
            max_size: arguments.count("max_size")?,
        })
    }

    /// It blocks.
    pub(crate) fn apply(self, settings: &mut Settings) -> Result<()> {
        settings.mapping =
            self.mapping.as_deref().map(|name| settings.mapping_named(name)).transpose()?;
        settings.within = self.within;
        settings.allowed_origins = self.allowed_origins;
        settings.headers = self.headers;
        settings.any_peer = self.any_peer;
        settings.max_size = self.max_size.unwrap_or(settings.max_size);
        if let Some(path) = self.tls_ca {
            let tls = Tls::default().with_ca(&read_file(&path, MAX_CA_LEN)?);
            settings.tls = tls.map_err(|error| Failure::local(format!("tls_ca: {error}")))?;
        }
        Ok(())
    }
}

impl Named {
    pub(crate) fn new(arguments: &Arguments<'_>) -> Read<Self> {
        Ok(Self {
            name: arguments.required("origin", Arguments::path)?,
            is_path: arguments.flag("origin_is_path")?,
        })
    }

    /// It blocks.
    pub(crate) fn read(self) -> Result<Origin> {
        match self.name.to_str() {
            Some(text) if !self.is_path => Ok(text.parse()?),
            _ => Ok(Origin::Folder(self.name)),
        }
    }
}

/// What a document must prove.
pub(crate) fn requirement(arguments: &Arguments<'_>) -> Read<Requirement> {
    let mut requirement = Requirement::default();
    requirement.keys = arguments.paths("trust")?.unwrap_or_default();
    requirement.roots = arguments.path("trust_cert")?;
    requirement.release = arguments.text("release")?;
    requirement.threshold = arguments.count("threshold")?;
    requirement.identity = arguments.text("trust_identity")?;
    requirement.issuer = arguments.text("trust_issuer")?;
    requirement.sigstore_root = arguments.path("sigstore_root")?;
    Ok(requirement)
}

/// How a folder is read.
pub(crate) fn folder(arguments: &Arguments<'_>) -> Read<Settings> {
    let mut settings = local(arguments)?;
    if let Some(name) = arguments.text("mapping")? {
        settings.mapping = Some(settings.mapping_named(&name).map_err(Failure::from)?);
    }
    settings.max_size = arguments.count("max_size")?.unwrap_or(settings.max_size);
    settings.within = arguments.path("within")?;
    let files: Option<BTreeMap<String, String>> =
        arguments.value("source_files", "a dict of source ids and paths")?;
    for (id, file) in files.unwrap_or_default() {
        let file = absolute(&checked_path("source_files", file.into())?)?;
        settings.source_files.insert(id, file.to_string_lossy().into_owned());
    }
    Ok(settings)
}

pub(crate) fn external(arguments: &Arguments<'_>) -> Read<External> {
    Ok(if arguments.flag("keep_external")? { External::Keep } else { External::Refuse })
}

pub(crate) fn passphrase(arguments: &Arguments<'_>) -> Read<Option<Passphrase>> {
    let octets: Option<PyBackedBytes> = arguments.value("passphrase", "a str or bytes")?;
    let passphrase = octets.map(|octets| Passphrase::new(&octets[..])).transpose();
    passphrase.map_err(|error| invalid("passphrase", error))
}

/// It blocks, and never prompts.
pub(crate) fn private_key(name: &Path, passphrase: Option<&Passphrase>) -> Result<SigningKey> {
    keys::read_private_with(name, || {
        let missing = Failure::local("a private key is encrypted").next("give its passphrase=");
        passphrase.cloned().ok_or(missing)
    })
}

/// For a path that is used for long enough that the program may change its folder meanwhile.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Failure::local)
}

/// A place to write to, which stays the same if the program changes its folder meanwhile.
pub(crate) fn anchored(arguments: &Arguments<'_>, name: &str) -> Read<PathBuf> {
    Ok(absolute(&arguments.required(name, Arguments::path)?)?)
}

fn local(arguments: &Arguments<'_>) -> Read<Settings> {
    let mut settings = Settings::default();
    settings.home = arguments.path("home")?.as_deref().map(absolute).transpose()?;
    settings.timeout = arguments.seconds("timeout")?.unwrap_or(settings.timeout);
    Ok(settings)
}

/// A path would suggest that it narrows what is allowed, so there may be none.
fn web_origin(text: &str) -> Read<Url> {
    let is_bare = |url: &Url| {
        matches!(url.scheme(), "https" | "http")
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    let reason = "use a scheme and a host with no path, such as https://cdn.example.com";
    Url::parse(text).ok().filter(is_bare).ok_or_else(|| invalid("allow_origin", reason))
}

const MAX_CA_LEN: u64 = 16 << 20;
