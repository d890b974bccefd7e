//! One `[pin.NAME]` of `npamp.toml`.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use data_encoding::BASE64;
use npamp_crypto::PeerHandle;
use npamp_git::Address;
use npamp_mcp::{Header, Server, Variable};
use npamp_net::Tls;
use npamp_os::files::{real_path, with_slashes};
use npamp_store::read_file;
use npamp_web::Url;
use serde::{Deserialize, Serialize};
use toml_edit::Item;

use super::places;
use super::terms::{SigstoreRoot, Terms};
use crate::secret::{self, Secret};
use crate::{External, Origin, PinError, Requirement, Result, Settings};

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
    /// For a local document, a folder above its own, any file of which its references may reach.
    pub within: Option<PathBuf>,
    /// Where to keep it in place of `pinned/NAME`: folders of the project, or files for a pin of one file.
    pub into: Vec<PathBuf>,
    /// Further origins for a web document's sources and references.
    pub allowed_origins: Vec<Url>,
    /// Headers for the origin of its URL. Only the names of their variables are kept.
    pub headers: Vec<Header>,
    /// What its server gets of the environment, besides what any program needs to run.
    pub variables: Vec<Variable>,
    /// Whether a loader may read sources and files that are not pinned.
    pub external: External,
    /// JSON pointers to values of its main document, such as a clock, that are no change by themselves.
    pub ignore: Vec<String>,
    /// Lets its URL have a query, which `npamp.toml` then holds.
    pub keep_query: bool,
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
    /// A server, a web host, a git repository or a folder.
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
    pub(super) from: Option<String>,
    mcp: Option<Vec<String>>,
    mcp_url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) header: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) env: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) deny: Vec<String>,
    mapping: Option<String>,
    pub(super) within: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) into: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trust: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trust_cert: Vec<String>,
    trust_ecdsa: Option<String>,
    threshold: Option<u32>,
    release: Option<String>,
    trust_identity: Option<String>,
    trust_issuer: Option<String>,
    pub(super) sigstore_root: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    keep_external: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignore: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow_origin: Vec<String>,
    pub(super) tls_ca: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    any_peer: bool,
    max_size: Option<i64>,
}

/// How to get what a pin's origin offers.
pub(super) enum PinOrigin {
    Documents(Origin),
    Mcp(Server),
}

impl From<PinSource> for Pin {
    fn from(source: PinSource) -> Self {
        Self {
            source,
            requirement: Requirement::default(),
            mapping: None,
            within: None,
            into: Vec::new(),
            allowed_origins: Vec::new(),
            headers: Vec::new(),
            variables: Vec::new(),
            external: External::Refuse,
            ignore: Vec::new(),
            keep_query: false,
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
        let written = |variable: &Variable| match variable.value() {
            Some(value) => format!("{}={value}", variable.name()),
            None => variable.name().to_owned(),
        };
        let oms_signer = |is_key| {
            let signer = policy.oms_signer().filter(|signer| signer.is_key() == is_key);
            signer.into_iter().flat_map(|signer| signer.ders()).map(|der| BASE64.encode(der))
        };
        let mut declared = Self {
            trust_cert: oms_signer(false).collect(),
            trust_ecdsa: oms_signer(true).next(),
            into: pin
                .into
                .iter()
                .map(|path| places::declared(path, root))
                .collect::<Result<_>>()?,
            header: pin.headers.iter().map(ToString::to_string).collect(),
            env: pin.variables.iter().map(written).collect(),
            keep_external: pin.external == External::Keep,
            ignore: pin.ignore,
            mapping: pin.mapping,
            within: pin.within.map(|path| relative(&path, root)).transpose()?,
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
            PinSource::From(Origin::Web(url)) => declared.from = Some(without_fragment(url)),
            PinSource::From(origin) => declared.from = Some(origin.to_string()),
            PinSource::McpCommand(command) => declared.mcp = Some(command),
            PinSource::McpUrl(url, headers) => {
                declared.mcp_url = Some(without_fragment(url));
                declared.header.extend(headers.iter().map(ToString::to_string));
            }
        }
        Ok(declared)
    }

    /// Why the pin cannot be used, if it cannot. It changes nothing.
    pub(super) fn check(&self, root: &Path) -> Result<(), String> {
        let origin = self.origin(root)?;
        let terms = self.terms(root)?;
        terms.policy(root).map_err(|error| error.to_string())?;
        if self.from.is_none()
            && (terms != Terms::default()
                || self.mapping.as_ref().is_some_and(|name| name != MCP_TOOLS))
        {
            return Err("an MCP server signs nothing and has one mapping, so it takes no trust, threshold, release, keep-external, ignore, into or mapping, from a flag or an NPAMP_* variable".into());
        }
        self.into.iter().try_for_each(|path| places::check(path))?;
        let has_url =
            self.mcp_url.is_some() || matches!(origin, PinOrigin::Documents(Origin::Web(_)));
        if !self.headers()?.is_empty() && !has_url {
            return Err("only a URL takes a header".into());
        }
        if self.within.is_some() && !matches!(origin, PinOrigin::Documents(Origin::Folder(_))) {
            return Err("only a local path takes within".into());
        }
        if !self.env.is_empty() && self.mcp.is_none() {
            return Err("only an MCP server's command takes env".into());
        }
        if !self.ignore.iter().all(|pointer| pointer.starts_with('/')) {
            return Err("each of ignore must be a JSON pointer, such as /info/x-served-at".into());
        }
        if self.max_size.is_some_and(|size| size < 1) {
            return Err("max-size must be above zero".into());
        }
        self.origins().map(drop)
    }

    /// Its repository, if it is from git.
    pub(super) fn address(&self) -> Option<Address> {
        self.from.as_ref()?.parse().ok()
    }

    /// The package that its server's command runs, if that has no exact version.
    pub(super) fn floating_package(&self) -> Option<&str> {
        let argv: Vec<_> = self.mcp.iter().flatten().map(String::as_str).collect();
        npamp_map_skill::floating_package(&argv)
    }

    /// Whether its document is made by asking an MCP server.
    pub(super) fn is_captured(&self) -> bool {
        self.from.is_none()
    }

    /// Whether a host's entry with these words may be its server. One that the host expands may be anything.
    pub(super) fn is_server_of(&self, words: &[Option<String>], root: &Path) -> bool {
        let own = self.mcp.as_deref().unwrap_or(self.mcp_url.as_slice());
        let plain = |word: &str| match Url::parse(word) {
            Ok(url) if self.mcp_url.is_some() => url.into(),
            _ => portable(word, root).trim_start_matches("./").to_owned(),
        };
        let is_alike = |(own, word): (&String, &Option<String>)| {
            word.as_ref().is_none_or(|it| plain(it) == plain(own))
        };
        own.len() == words.len() && own.iter().zip(words).all(is_alike)
    }

    /// What capturing it does.
    pub(super) fn action_in_words(&self) -> String {
        let (action, given) = match &self.mcp {
            Some(argv) => (format!("run {argv:?}"), &self.env),
            None if !self.into.is_empty() => {
                (format!("fetch {:?}", self.origin_in_words()), &self.header)
            }
            None => (format!("reach {:?}", self.origin_in_words()), &self.header),
        };
        if given.is_empty() { action } else { format!("{action} with {given:?}") }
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
            trust_cert: self.trust_cert.iter().cloned().collect(),
            trust_ecdsa: self.trust_ecdsa.clone(),
            into: self.into.clone(),
            threshold: self.threshold,
            release: self.release.clone(),
            trust_identity: self.trust_identity.clone(),
            trust_issuer: self.trust_issuer.clone(),
            sigstore_root: sigstore_root.transpose().map_err(|error| error.to_string())?,
            keep_external: self.keep_external,
            ignore: self.ignore.iter().cloned().collect(),
        })
    }

    pub(super) fn mapping(&self) -> Option<&str> {
        if self.from.is_none() { Some(MCP_TOOLS) } else { self.mapping.as_deref() }
    }

    pub(super) fn origin(&self, root: &Path) -> Result<PinOrigin, String> {
        match (&self.from, &self.mcp, &self.mcp_url) {
            (Some(from), None, None) if from.contains("://") => {
                Ok(PinOrigin::Documents(from.parse().map_err(|error| format!("from: {error}"))?))
            }
            (Some(folder), None, None) => {
                Ok(PinOrigin::Documents(Origin::Folder(root.join(folder))))
            }
            (None, Some(command), None) if command.is_empty() => Err("mcp has no command".into()),
            (None, Some(command), None) => Ok(PinOrigin::Mcp(Server::command_with(
                command.clone(),
                Some(root.into()),
                self.variables()?,
            ))),
            (None, None, Some(url)) => {
                let url = url.parse().map_err(|error| format!("mcp-url: {error}"))?;
                Ok(PinOrigin::Mcp(Server::url(url, self.headers()?)))
            }
            _ => Err("it needs exactly one of from, mcp and mcp-url".into()),
        }
    }

    /// Its command, or its path, locator or URL. A query may be a token, and is left out.
    pub(super) fn origin_in_words(&self) -> String {
        match (self.url(), &self.mcp) {
            (Some(url), _) => url.split('?').next().unwrap_or_default().into(),
            (None, Some(command)) => command.join(" "),
            (None, None) => self.from.clone().unwrap_or_default(),
        }
    }

    /// The value of each key but those of its [`terms`](Self::terms).
    pub(super) fn way_there(&self) -> BTreeMap<String, String> {
        let document = toml_edit::ser::to_document(self)
            .expect("it has only strings, small integers and lists");
        let terms = [
            "trust",
            "trust-cert",
            "trust-ecdsa",
            "into",
            "threshold",
            "release",
            "trust-identity",
            "trust-issuer",
            "sigstore-root",
            "keep-external",
            "ignore",
        ];
        let text = |item: &Item| item.as_str().map_or_else(|| item.to_string(), Into::into);
        document
            .iter()
            .filter(|(key, _)| !terms.contains(key))
            .map(|(key, item)| (key.into(), text(item)))
            .collect()
    }

    /// Its URL, as it is written.
    pub(super) fn url(&self) -> Option<&str> {
        let is_web = |from: &&String| {
            let scheme =
                from.trim().split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
            matches!(scheme.as_deref(), Some("http" | "https"))
        };
        self.mcp_url.as_ref().or(self.from.as_ref().filter(is_web)).map(String::as_str)
    }

    /// Refuses a pin that would put a secret into `npamp.toml`.
    pub(super) fn check_no_secret(&self, name: &str, keep_query: bool) -> Result<(), PinError> {
        let url = self.url().unwrap_or_default();
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        if !query.is_empty() && !keep_query {
            return Err(PinError::Query(name.into()));
        }
        let command = self.mcp.as_deref().unwrap_or_default();
        let by_name = secret::in_command(command)
            .or_else(|| self.env.iter().find_map(|variable| secret::in_word(variable)))
            .or_else(|| secret::in_word(address));
        let by_value = || {
            let words = || command.iter().chain(&self.env).map(String::as_str).chain([url]);
            let mut secrets = self.secrets().into_iter().chain(Secret::all());
            let found = secrets.find(|secret| words().any(|word| secret.is_in(word.as_bytes())));
            Some(format!("the value of {}", found?.variable))
        };
        match by_name.or_else(by_value) {
            Some(carrier) => Err(PinError::Secret { name: name.into(), carrier }),
            None => Ok(()),
        }
    }

    /// The secrets that its origin is given.
    pub(super) fn secrets(&self) -> Vec<Secret> {
        Secret::given(&self.headers().unwrap_or_default(), &self.variables().unwrap_or_default())
    }

    fn headers(&self) -> Result<Vec<Header>, String> {
        let parse = |header: &String| header.parse().map_err(|error| format!("header: {error}"));
        self.header.iter().map(parse).collect()
    }

    fn variables(&self) -> Result<Vec<Variable>, String> {
        let parse = |variable: &String| variable.parse().map_err(|error| format!("env: {error}"));
        self.env.iter().map(parse).collect()
    }

    /// `base`, with all that bears on trust taken from the pin alone. It blocks.
    pub(super) fn settings(&self, name: &str, root: &Path, base: &Settings) -> Result<Settings> {
        let invalid = |reason: String| PinError::Invalid { name: name.into(), reason };
        let mut settings = base.clone();
        settings.mapping = self.mapping().map(|mapping| base.mapping_named(mapping)).transpose()?;
        settings.mappings = base.known();
        settings.source_files.clear();
        settings.within = self.within.as_ref().map(|dir| root.join(dir));
        settings.allowed_origins = self.origins().map_err(invalid)?;
        settings.headers =
            if self.from.is_some() { self.headers().map_err(invalid)? } else { Vec::new() };
        settings.external = if self.keep_external { External::Keep } else { External::Refuse };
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

    pub(super) fn origins(&self) -> Result<Vec<Url>, String> {
        self.allow_origin
            .iter()
            .map(|origin| origin.parse().map_err(|error| format!("allow-origin: {error}")))
            .collect()
    }
}

/// A word for a server that runs in `root`, without the path of that folder on this machine.
pub(super) fn portable(word: &str, root: &Path) -> String {
    match Path::new(word).strip_prefix(root) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        Ok(inside) => format!("./{}", with_slashes(inside)),
        Err(_) => word.into(),
    }
}

/// A fragment is never sent, and may hold a token.
fn without_fragment(mut url: Url) -> String {
    url.set_fragment(None);
    url.into()
}

/// `path` as seen from the canonical `root`, so that it names nothing of this machine.
pub(super) fn relative(path: &Path, root: &Path) -> Result<String> {
    let path = canonical(path)?;
    let shared = path.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
    Ok(if relative.as_os_str().is_empty() { ".".into() } else { with_slashes(&relative) })
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf> {
    let failed =
        |cause| npamp_store::Error::Io { action: "read", path: path.display().to_string(), cause };
    Ok(real_path(path).map_err(failed)?)
}

const MCP_TOOLS: &str = "mcp-tools";
const MAX_CA_LEN: u64 = 16 << 20;
