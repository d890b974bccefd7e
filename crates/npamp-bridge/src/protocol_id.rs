use std::fmt;

use npamp_wire::Generation;

/// A Bridge Protocol Identifier: one octet on `n-pamp/2`, two on `n-pamp/3`.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ProtocolId(pub u16);

impl ProtocolId {
    /// Whether peers may give the value a meaning by agreement on either generation (REG §7).
    pub fn is_provisional(self) -> bool {
        (0x10..=0xFF).contains(&self.0)
    }

    /// Whether the value is in the experimental range, which Class OPAQUE requires (OPAQUE §3).
    pub fn is_experimental(self) -> bool {
        (0x10..=0x7F).contains(&self.0)
    }

    /// Whether an envelope of this generation has room for the value.
    pub fn fits(self, generation: Generation) -> bool {
        generation.rules().wide_protocol_id || self.0 <= 0xFF
    }
}

impl fmt::Display for ProtocolId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#04x}", self.0)
    }
}
