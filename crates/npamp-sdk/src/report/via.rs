use npamp_crypto::PeerHandle;
use npamp_net::{Association, Transport};
use npamp_session::Profile;
use npamp_wire::Generation;
use serde::{Serialize, Serializer};

/// How documents arrived.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(tag = "origin", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Via {
    /// Over N-PAMP.
    Association(Peer),
    /// From a web host.
    #[non_exhaustive]
    Web {
        /// The export's folder or the plain document, after redirects and without any query.
        url: String,
        /// Whether the host has an index. Without one there are no proofs.
        indexed: bool,
    },
    /// From a local folder.
    Folder,
}

/// The other end of an association, and what was negotiated with it.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Peer {
    /// The identity that it proved.
    #[serde(rename = "peer", serialize_with = "as_text")]
    pub handle: PeerHandle,
    /// The generation of N-PAMP.
    #[serde(serialize_with = "as_text")]
    pub generation: Generation,
    /// The security profile.
    #[serde(serialize_with = "as_text")]
    pub profile: Profile,
    /// The transport, which is TCP after a fallback.
    #[serde(serialize_with = "as_text")]
    pub transport: Transport,
}

impl Via {
    /// The URL of a plain web document. An export's host is not its publisher, and may not choose its servers.
    pub(crate) fn plain_url(&self) -> Option<npamp_web::Url> {
        match self {
            Self::Web { url, indexed: false } => url.parse().ok(),
            _ => None,
        }
    }
    pub(crate) fn of(association: &Association) -> Self {
        let negotiated = association.negotiated();
        Self::Association(Peer {
            handle: negotiated.peer.handle(),
            generation: negotiated.generation,
            profile: negotiated.profile,
            transport: association.transport(),
        })
    }
}

pub(super) fn as_text<S: Serializer>(
    value: &impl std::fmt::Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
