//! One `[pin.NAME]` of `npamp.toml`.

use std::path::{Component, Path, PathBuf};

use npamp_crypto::PeerHandle;
use npamp_mcp::{Header, Server};
use npamp_net::Tls;
use npamp_store::read_file;
use npamp_web::Url;
use serde::{Deserialize, Serialize};

use super::secret;
use super::terms::{SigstoreRoot, Terms};
use crate::{Origin, PinError, Requirement, Result, Settings, mappings};

/// What to pin.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pin {
    /// Where its documents are.
    pub source: PinSource,
    /// What they must prove. The keys are kept as their handles.
    pub requirement: Requirement,
    /// Their format's name. By default the origin tells.
    pub mapping: Option<String>,
    /// Further origins for a web document's sources and references.
    pub allowed_origins: Vec<Url>,
    /// A file of the CAs that the origin's certificate must be from.
    pub tls_ca: Option<PathBuf>,
    /// Accepts any server if the locator names none.
    pub any_peer: bool,
    /// The most octets in one document and its proofs, if not the default.
    pub max_size: Option<u64>,
}

/// Where a pin's documents are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PinSource {
    /// A server, a web host or a folder.
    From(Origin),
    /// The MCP server that this command starts, in the project's folder.
    McpCommand(Vec<String>),
    /// The MCP server at this URL.
    McpUrl(Url, Vec<Header>),
}

/// A pin as the file has it. Its paths are relative to the project.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Declared {
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mcp: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mcp_url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    header: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mapping: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trust: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    release: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trust_identity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trust_issuer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sigstore_root: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow_origin: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tls_ca: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    any_peer: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_size: Option<i64>,
}

/// How to get what a pin's origin offers.
pub(super) enum Way {
    From(Origin),
    Mcp(Server),
}

impl From<PinSource> for Pin {
    fn from(source: PinSource) -> Self {
        Self {
            source,
            requirement: Requirement::default(),
            mapping: None,
            allowed_origins: Vec::new(),
            tls_ca: None,
            any_peer: false,
            max_size: None,
        }
    }
}

impl Declared {
    /// Reads the pin's keys. It blocks.
    pub(super) fn new(pin: Pin, root: &Path) -> Result<Self> {
        let policy = pin.requirement.policy()?;
        let mut declared = Self {
            mapping: pin.mapping,
            trust: policy.keys().iter().map(|key| key.handle().to_string()).collect(),
            threshold: pin
                .requirement
                .threshold
                .map(|needed| needed.try_into().unwrap_or(u32::MAX)),
            release: pin.requirement.release,
            trust_identity: pin.requirement.identity,
            trust_issuer: pin.requirement.issuer,
            sigstore_root: pin
                .requirement
                .sigstore_root
                .map(|path| relative(&path, root))
                .transpose()?,
            allow_origin: pin
                .allowed_origins
                .iter()
                .map(|url| url.origin().ascii_serialization())
                .collect(),
            tls_ca: pin.tls_ca.map(|path| relative(&path, root)).transpose()?,
            any_peer: pin.any_peer,
            max_size: pin.max_size.map(|size| size.try_into().unwrap_or(i64::MAX)),
            ..Self::default()
        };
        declared.trust.sort();
        match pin.source {
            PinSource::From(Origin::Folder(path)) => declared.from = Some(relative(&path, root)?),
            PinSource::From(origin) => declared.from = Some(origin.to_string()),
            PinSource::McpCommand(command) => declared.mcp = Some(command),
            PinSource::McpUrl(url, headers) => {
                declared.mcp_url = Some(url.into());
                declared.header = headers.iter().map(ToString::to_string).collect();
            }
        }
        Ok(declared)
    }

    /// Why the pin cannot be used, if it cannot. It changes nothing.
    pub(super) fn check(&self, root: &Path) -> Result<(), String> {
        self.way(root)?;
        let terms = self.terms(root)?;
        terms.policy(root).map_err(|error| error.to_string())?;
        if self.from.is_none()
            && (terms != Terms::default()
                || self.mapping.as_ref().is_some_and(|name| name != MCP_TOOLS))
        {
            return Err("an MCP server signs nothing and has one mapping, so it takes no trust, threshold, release or mapping".into());
        }
        if !self.header.is_empty() && self.mcp_url.is_none() {
            return Err("only mcp-url takes a header".into());
        }
        if self.max_size.is_some_and(|size| size < 1) {
            return Err("max-size must be above zero".into());
        }
        self.origins().map(drop)
    }

    /// The trust policy, in the form in which two are compared.
    pub(super) fn terms(&self, root: &Path) -> Result<Terms, String> {
        let handle = |text: &String| match text.parse::<PeerHandle>() {
            Ok(handle) => Ok(handle.to_string()),
            Err(_) => {
                Err("each of trust must be a key's handle, as `npamp id KEY` prints it".to_owned())
            }
        };
        let trust = self.trust.iter().map(handle).collect::<Result<_, _>>()?;
        let sigstore_root = self.sigstore_root.as_ref().map(|path| SigstoreRoot::at(root, path));
        Ok(Terms {
            trust,
            threshold: self.threshold,
            release: self.release.clone(),
            trust_identity: self.trust_identity.clone(),
            trust_issuer: self.trust_issuer.clone(),
            sigstore_root: sigstore_root.transpose().map_err(|error| error.to_string())?,
        })
    }

    pub(super) fn mapping(&self) -> Option<&str> {
        if self.from.is_none() { Some(MCP_TOOLS) } else { self.mapping.as_deref() }
    }

    pub(super) fn way(&self, root: &Path) -> Result<Way, String> {
        match (&self.from, &self.mcp, &self.mcp_url) {
            (Some(from), None, None) if from.contains("://") => {
                Ok(Way::From(from.parse().map_err(|error| format!("from: {error}"))?))
            }
            (Some(folder), None, None) => Ok(Way::From(Origin::Folder(root.join(folder)))),
            (None, Some(command), None) if command.is_empty() => Err("mcp has no command".into()),
            (None, Some(command), None) => {
                Ok(Way::Mcp(Server::command(command.clone(), Some(root.into()))))
            }
            (None, None, Some(url)) => {
                let url = url.parse().map_err(|error| format!("mcp-url: {error}"))?;
                let headers = self.header.iter().map(|header| {
                    header.parse::<Header>().map_err(|error| format!("header: {error}"))
                });
                Ok(Way::Mcp(Server::url(url, headers.collect::<Result<_, _>>()?)))
            }
            _ => Err("it needs exactly one of from, mcp and mcp-url".into()),
        }
    }

    /// The argument or parameter that seems to hold a secret, if one does.
    pub(super) fn secret_carrier(&self) -> Option<String> {
        if let Some(command) = &self.mcp {
            return secret::in_command(command);
        }
        secret::in_word(self.from.as_ref().or(self.mcp_url.as_ref())?)
    }

    /// What it would do that needs this machine's consent: run a command, or send a variable's value.
    pub(super) fn action(&self) -> Option<String> {
        match (&self.mcp, &self.mcp_url) {
            (Some(command), _) => Some(format!("run {command:?}")),
            (None, Some(url)) if !self.header.is_empty() => {
                Some(format!("send the variables of {:?} to {url:?}", self.header))
            }
            _ => None,
        }
    }

    /// `base`, with all that bears on trust taken from the pin alone. It blocks.
    pub(super) fn settings(&self, name: &str, root: &Path, base: &Settings) -> Result<Settings> {
        let invalid = |reason: String| PinError::Invalid { name: name.into(), reason };
        let mut settings = base.clone();
        settings.mapping = self.mapping().map(|mapping| base.mapping_named(mapping)).transpose()?;
        if settings.mapping.is_none()
            && let Way::From(Origin::Folder(path)) = self.way(root).map_err(invalid)?
            && path.is_file()
        {
            settings.mapping = Some(mappings::recognising(&path, self.max_size(base))?);
        }
        settings.source_files.clear();
        settings.allowed_origins = self.origins().map_err(invalid)?;
        settings.any_peer = self.any_peer;
        settings.max_size = self.max_size(base);
        settings.tls = Tls::default();
        if let Some(path) = &self.tls_ca {
            let authorities = read_file(&root.join(path), MAX_CA_LEN)?;
            settings.tls = Tls::default()
                .with_ca(&authorities)
                .map_err(|error| invalid(format!("tls-ca: {error}")))?;
        }
        Ok(settings)
    }

    pub(super) fn max_size(&self, base: &Settings) -> u64 {
        self.max_size.map_or(base.max_size, i64::unsigned_abs)
    }

    fn origins(&self) -> Result<Vec<Url>, String> {
        self.allow_origin
            .iter()
            .map(|origin| origin.parse().map_err(|error| format!("allow-origin: {error}")))
            .collect()
    }
}

/// `path` as seen from the canonical `root`, so that it names nothing of this machine.
fn relative(path: &Path, root: &Path) -> Result<String> {
    let path = canonical(path)?;
    let shared = path.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
    Ok(if relative.as_os_str().is_empty() {
        ".".into()
    } else {
        relative.to_string_lossy().into_owned()
    })
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf> {
    let failed =
        |cause| npamp_store::Error::Io { action: "read", path: path.display().to_string(), cause };
    Ok(path.canonicalize().map_err(failed)?)
}

const MCP_TOOLS: &str = "mcp-tools";
const MAX_CA_LEN: u64 = 16 << 20;
