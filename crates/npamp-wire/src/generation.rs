use std::fmt;

use crate::Flags;

/// A revision of the core protocol, negotiated by ALPN.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Generation {
    /// `n-pamp/2`, from draft-01.
    V2,
    /// `n-pamp/3`, from draft-02.
    V3,
}

impl Generation {
    /// Every generation, the preferred one first.
    pub const ALL: &[Self] = &[Self::V3, Self::V2];

    /// The generation with this ALPN identifier.
    pub fn from_alpn(alpn: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|generation| generation.rules().alpn.as_bytes() == alpn)
    }

    /// Everything in which this generation differs from another.
    pub fn rules(self) -> &'static Rules {
        match self {
            Self::V2 => &Rules {
                alpn: "n-pamp/2",
                cert_verify_prefix: "N-PAMP/2",
                ml_dsa_87: 0x0905,
                higher_profiles: false,
                refused_flags: const { Flags::from_bits(COMP | FRAG) },
                wide_protocol_id: false,
                opaque_content_type: false,
                error_frames: false,
                strict: false,
                initial_window: None,
            },
            Self::V3 => &Rules {
                alpn: "n-pamp/3",
                cert_verify_prefix: "N-PAMP/3",
                ml_dsa_87: 0x0906,
                higher_profiles: true,
                refused_flags: const { Flags::from_bits(URG | COMP | FRAG) },
                wide_protocol_id: true,
                opaque_content_type: true,
                error_frames: true,
                strict: true,
                initial_window: Some(1 << 20),
            },
        }
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rules().alpn)
    }
}

/// The differences between generations, as data.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The ALPN identifier.
    pub alpn: &'static str,
    /// How the CertVerify context strings begin.
    pub cert_verify_prefix: &'static str,
    /// The signature code point of ML-DSA-87.
    pub ml_dsa_87: u16,
    /// Whether High and Sovereign are specified well enough to offer.
    pub higher_profiles: bool,
    /// Flags that are reserved, or that no text gives a procedure for. An end may still ask for COMP.
    pub refused_flags: Flags,
    /// Whether Bridge's `protocol_id` takes two octets instead of one.
    pub wide_protocol_id: bool,
    /// Whether the OpaqueContentType TLV is assigned.
    pub opaque_content_type: bool,
    /// Whether an ERROR frame has a defined body and precedes an abort.
    pub error_frames: bool,
    /// Whether an unknown frame type or an unsolicited acknowledgement is fatal, not ignored.
    pub strict: bool,
    /// The octets a peer may send before the first FLOW_UPDATE; `None` without flow control.
    pub initial_window: Option<u64>,
}

const URG: u8 = 0x01;
const COMP: u8 = 0x04;
const FRAG: u8 = 0x08;
