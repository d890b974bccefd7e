use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use npamp_cc_doc::Limits;
use npamp_http::reqwest::header::HeaderMap;
use npamp_model::Format;
use url::{Origin, Url};

use crate::Cache;

/// What a [`Client`](crate::Client) fetches, from where, and within which bounds.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The formats that a site may have. A plain document that fits no other is of the first.
    pub mappings: Vec<Arc<dyn Format>>,
    /// Whether the caller checks signatures. Only then may `http` leave this machine, and an index is needed.
    pub has_policy: bool,
    /// URLs whose origins may serve sources and referenced files, besides the site's own.
    pub allowed_origins: Vec<Url>,
    /// Whether a source or file on any other origin is left out, in place of being an error.
    pub skips_other_origins: bool,
    /// Whether every host must have public addresses alone.
    pub is_public_only: bool,
    /// Headers for one origin. No other gets them, after a redirect either.
    pub credentials: Option<Credentials>,
    /// CA certificates in DER, to trust in place of the system's.
    pub authorities: Vec<Vec<u8>>,
    /// The most octets in one document and its proofs, once decoded.
    pub max_size: u64,
    /// The most octets in a plain document and all that it refers to.
    pub bundle_size: u64,
    /// The longest that one file may take, with its redirects and retries.
    pub timeout: Duration,
    /// Where ETags are looked up and noted, if not in the client alone.
    pub cache: Option<Arc<Cache>>,
    /// A plain document that need not be parsed if it comes again.
    pub lone: Option<Lone>,
}

/// A document that the caller has accepted before, and that refers to no other file.
#[derive(Clone, Debug)]
pub struct Lone {
    /// The name of its mapping.
    pub mapping: String,
    /// All of it.
    pub octets: Bytes,
}

/// Headers that may be secret, and the only origin that gets them.
#[derive(Clone)]
pub struct Credentials {
    /// That of the URL that the user gave.
    pub origin: Origin,
    /// Sent with each request there.
    pub headers: HeaderMap,
}

impl Config {
    /// The default limits and the system's roots, for a caller without a policy.
    pub fn new(mappings: Vec<Arc<dyn Format>>) -> Self {
        let limits = Limits::default();
        Self {
            mappings,
            has_policy: false,
            allowed_origins: Vec::new(),
            skips_other_origins: false,
            is_public_only: false,
            credentials: None,
            authorities: Vec::new(),
            max_size: limits.set_size,
            bundle_size: limits.bundle_size(),
            timeout: limits.set_time,
            cache: None,
            lone: None,
        }
    }
}
