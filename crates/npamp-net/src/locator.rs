use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use fluent_uri::Uri;
use npamp_cc_doc::{Agreement, AgreementError, BindingTag, Mapping, ProtocolId, Route};
use npamp_crypto::PeerHandle;
use npamp_session::Profile;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Where documents are, who serves them, and under which provisional code points.
///
/// `npamp://HOST:PORT/MAPPING[/ENTRY]?peer=HANDLE&binding-tag=0xNNNN&protocol-id=0xNN`
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Locator {
    /// A name or an address, without brackets.
    pub host: String,
    /// The port, for TCP and UDP alike.
    pub port: u16,
    /// The mapping's name.
    pub mapping: String,
    /// The entry of a catalog.
    pub entry: Option<String>,
    /// The identities that the server may prove. With none, a client connects only if told to.
    pub peers: Vec<PeerHandle>,
    /// The DocumentBinding tag. Class OPAQUE needs none.
    pub binding_tag: Option<BindingTag>,
    /// The `protocol_id` in Class DOC. A mapping with an assigned one needs none.
    pub protocol_id: Option<ProtocolId>,
    /// The transport to try first.
    pub transport: Transport,
    /// Whether to exchange HELLO.
    pub hello: bool,
    /// Whether to use Class OPAQUE.
    pub opaque: bool,
    /// The lowest profile that the server accepts.
    pub min_profile: Profile,
}

impl Locator {
    /// A locator that pins no peer and has no code points yet.
    pub fn new(host: impl Into<String>, port: u16, mapping: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            port,
            mapping: mapping.into(),
            entry: None,
            peers: Vec::new(),
            binding_tag: None,
            protocol_id: None,
            transport: Transport::Tcp,
            hello: false,
            opaque: false,
            min_profile: Profile::Standard,
        }
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// How `mapping` is carried under this locator's agreement.
    pub fn route(&self, mapping: Arc<dyn Mapping>) -> Result<Route, LocatorError> {
        if mapping.name() != self.mapping {
            return Err(LocatorError::Mapping(self.mapping.clone()));
        }
        let protocol_id = self.protocol_id.or(mapping.assigned_protocol_id());
        let protocol_id = protocol_id.ok_or(LocatorError::Missing("protocol-id"))?;
        if self.opaque {
            return Ok(Route::opaque(mapping, protocol_id)?);
        }
        let binding_tag = self.binding_tag.ok_or(LocatorError::Missing("binding-tag"))?;
        Ok(Route::new(mapping, Agreement { binding_tag, protocol_id })?)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), LocatorError> {
        let invalid =
            |wanted| LocatorError::Value { name: name.into(), value: value.into(), wanted };
        let number = || {
            let parsed = value
                .strip_prefix("0x")
                .map_or_else(|| value.parse(), |hex| u16::from_str_radix(hex, 16));
            parsed.map_err(|_| invalid("a number such as 0x41"))
        };
        let flag = |[off, on]: [&str; 2], wanted| match value {
            _ if value == on || value == off => Ok(value == on),
            _ => Err(invalid(wanted)),
        };
        match name {
            "peer" => self
                .peers
                .push(value.parse().map_err(|_| invalid("a handle of 56 letters and digits"))?),
            "binding-tag" => self.binding_tag = Some(BindingTag::new(number()?)?),
            "protocol-id" => self.protocol_id = Some(ProtocolId(number()?)),
            "transport" if flag(["tcp", "quic"], "tcp or quic")? => {
                self.transport = Transport::Quic
            }
            "transport" => self.transport = Transport::Tcp,
            "hello" => self.hello = flag(["0", "1"], "0 or 1")?,
            "class" => self.opaque = flag(["doc", "opaque"], "doc or opaque")?,
            "min-profile" => {
                self.min_profile =
                    value.parse().map_err(|_| invalid("standard, high or sovereign"))?
            }
            _ => return Err(LocatorError::Unknown(name.into())),
        }
        Ok(())
    }
}

impl FromStr for Locator {
    type Err = LocatorError;

    fn from_str(text: &str) -> Result<Self, LocatorError> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let uri = Uri::parse(text).map_err(|_| LocatorError::Syntax)?;
        let is_ours = uri.scheme().as_str().eq_ignore_ascii_case("npamp") && !uri.has_fragment();
        let authority = uri.authority().filter(|authority| is_ours && !authority.has_userinfo());
        let authority = authority.ok_or(LocatorError::Syntax)?;
        let port = authority.port_to_u16().ok().flatten().ok_or(LocatorError::Missing("port"))?;
        let host = authority.host().trim_start_matches('[').trim_end_matches(']');
        if host.is_empty() || host.contains(':') && host.parse::<std::net::Ipv6Addr>().is_err() {
            return Err(LocatorError::Missing("host"));
        }

        let decode =
            |text| percent_decode_str(text).decode_utf8().map_err(|_| LocatorError::Syntax);
        let mut path = uri.path().as_str().split('/').filter(|segment| !segment.is_empty());
        let mapping = path.next().ok_or(LocatorError::Missing("path, such as /agents-json"))?;
        let mut locator = Self::new(host, port, decode(mapping)?.to_ascii_lowercase());
        locator.entry = path.next().map(decode).transpose()?.map(String::from);
        if path.next().is_some() {
            return Err(LocatorError::Syntax);
        }
        let query = uri.query().map_or("", |query| query.as_str());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            locator.set(&name.to_ascii_lowercase(), &decode(value)?.to_ascii_lowercase())?;
        }
        Ok(locator)
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "npamp://{}", self.address())?;
        for segment in [&self.mapping].into_iter().chain(&self.entry) {
            write!(f, "/{}", utf8_percent_encode(segment, ESCAPED))?;
        }
        let peers = self.peers.iter().map(|peer| format!("peer={peer}"));
        let options = [
            self.binding_tag.map(|tag| format!("binding-tag={tag}")),
            self.protocol_id.map(|id| format!("protocol-id={id}")),
            (self.min_profile != Profile::Standard)
                .then(|| format!("min-profile={}", self.min_profile)),
            (self.transport == Transport::Quic).then(|| "transport=quic".into()),
            self.hello.then(|| "hello=1".into()),
            self.opaque.then(|| "class=opaque".into()),
        ];
        let mut pairs = peers.chain(options.into_iter().flatten()).enumerate();
        pairs
            .try_for_each(|(index, pair)| write!(f, "{}{pair}", if index == 0 { '?' } else { '&' }))
    }
}

/// What carries an association.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Transport {
    /// TLS 1.3 over TCP.
    Tcp,
    /// One bidirectional QUIC stream, framed as on TCP.
    Quic,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tcp => "tcp",
            Self::Quic => "quic",
        })
    }
}

/// A locator that cannot be used.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum LocatorError {
    #[error(
        "a locator looks like npamp://HOST:PORT/agents-json?peer=…&binding-tag=…&protocol-id=…"
    )]
    Syntax,
    #[error("the locator has no {0}")]
    Missing(&'static str),
    #[error("the locator names no peer, so any server could answer")]
    NoPeer,
    #[error("the locator has the unknown parameter {0:?}")]
    Unknown(String),
    #[error("the locator's {name} is {value:?}, but must be {wanted}")]
    Value { name: String, value: String, wanted: &'static str },
    #[error("the locator's path names the mapping {0:?}, which is not carried here")]
    Mapping(String),
    #[error("Class OPAQUE carries no digest and no proofs, so nothing can be verified over it")]
    Opaque,
    #[error(transparent)]
    Agreement(#[from] AgreementError),
}

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[cfg(test)]
mod tests {
    use super::*;

    const PEER: &str = "bciqghkx6pr6upvf36u4zisi4pbkhweofjnxwqpz5k5dydazqbt27ucy";

    #[test]
    fn a_locator_round_trips_and_survives_a_text_file() {
        let text = format!(
            "npamp://[::1]:7/agents-json/my%20api%2F1?peer={PEER}&binding-tag=0x1c01&protocol-id=0x42&min-profile=high&transport=quic&hello=1&class=opaque"
        );
        let locator: Locator = text.parse().unwrap();
        assert_eq!((&locator.host[..], locator.entry.as_deref()), ("::1", Some("my api/1")));
        assert_eq!(locator.to_string(), text);
        let saved = format!("\u{feff}{}\r\n", text.to_uppercase().replace("MY%20API", "my%20api"));
        assert_eq!(saved.parse(), Ok(locator));
    }

    #[test]
    fn each_fault_is_named() {
        for (text, named) in [
            ("https://h:1/a", "looks like"),
            ("npamp://h/a", "no port"),
            ("npamp://h:99999/a", "no port"),
            ("npamp://:1/a", "no host"),
            ("npamp://h:1", "no path"),
            ("npamp://h:1/a/b/c", "looks like"),
            ("npamp://h:1/a?peer=x", "a handle"),
            ("npamp://h:1/a?per=x", "unknown parameter \"per\""),
            ("npamp://h:1/a?binding-tag=0x13", "assigned"),
            ("npamp://h:1/a?binding-tag=0x8001", "high bit"),
            ("npamp://h:1/a?transport=udp", "tcp or quic"),
        ] {
            let message = text.parse::<Locator>().unwrap_err().to_string();
            assert!(message.contains(named), "{text}: {message}");
        }
    }
}
