//! The core specification's registries.

/// Defines a code point as its wire integer with names for the known values, so that unknown
/// ones round-trip. For the npamp crates only.
#[doc(hidden)]
#[macro_export]
macro_rules! code_point {
    ($(#[$meta:meta])* $type:ident($int:ty) { $($constant:ident = $value:literal, $name:literal;)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub struct $type(pub $int);

        impl $type {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Self = Self($value);)*

            /// The specification's name for this value, if it has one.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some($name),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => write!(f, "{:#0width$x}", self.0, width = 2 + 2 * size_of::<$int>()),
                }
            }
        }
    };
}

code_point! {
    /// A lane of an association, with its own keys and sequence numbers.
    Channel(u16) {
        CONTROL = 0x0000, "control";
        BRIDGE = 0x000D, "bridge";
        DISCOVERY = 0x0010, "discovery";
    }
}

code_point! {
    /// A frame's type. The named ones mean the same on every channel.
    FrameType(u16) {
        PING = 0x0001, "PING";
        PONG = 0x0002, "PONG";
        CLOSE = 0x0003, "CLOSE";
        CLOSE_ACK = 0x0004, "CLOSE_ACK";
        ERROR = 0x0005, "ERROR";
        KEY_UPDATE = 0x0006, "KEY_UPDATE";
        KEY_UPDATE_ACK = 0x0007, "KEY_UPDATE_ACK";
        PATH_CHALLENGE = 0x0008, "PATH_CHALLENGE";
        PATH_RESPONSE = 0x0009, "PATH_RESPONSE";
        FLOW_UPDATE = 0x000A, "FLOW_UPDATE";
    }
}

impl FrameType {
    /// Whether the type's meaning depends on its channel.
    pub fn is_channel_specific(self) -> bool {
        self.0 >= 0x0100
    }
}

code_point! {
    /// A TLV's type. The named ones are assigned or reserved by the specifications.
    Tag(u16) {
        PROFILE_OFFER = 0x01, "ProfileOffer";
        PROFILE_SELECT = 0x02, "ProfileSelect";
        KEM_OFFER = 0x03, "KEMOffer";
        KEM_SELECT = 0x04, "KEMSelect";
        SIG_OFFER = 0x05, "SigOffer";
        SIG_SELECT = 0x06, "SigSelect";
        KEM_SHARE = 0x07, "KEMShare";
        KEM_CIPHERTEXT = 0x08, "KEMCiphertext";
        IDENTITY_KEY = 0x09, "IdentityKey";
        CERT_VERIFY = 0x0A, "CertVerify";
        FINISHED = 0x0B, "Finished";
        AEAD_OFFER = 0x0C, "AEADOffer";
        AEAD_SELECT = 0x0D, "AEADSelect";
        BRIDGE_ENVELOPE = 0x10, "BridgeEnvelope";
        STREAM_CONTROL = 0x11, "StreamControl";
        OPAQUE_CONTENT_TYPE = 0x12, "OpaqueContentType";
        SAFETY_LABEL = 0x13, "SafetyLabel";
        COMPANION_HANDSHAKE = 0x14, "CompanionHandshake";
        PATH_CHALLENGE = 0x15, "PathChallenge";
        PATH_RESPONSE = 0x16, "PathResponse";
        KEY_UPDATE_MARKER = 0x17, "KeyUpdateMarker";
        PROTECTION_MODE = 0x18, "ProtectionMode";
        RATCHET_GENERATION = 0x19, "RatchetGeneration";
    }
}

impl Tag {
    /// Whether a receiver that does not know the tag has to reject the frame.
    pub fn is_critical(self) -> bool {
        self.0 & 0x8000 != 0
    }
}

code_point! {
    /// Why an association was aborted: the code of an ERROR frame on `n-pamp/3`.
    AlertCode(u8) {
        UNEXPECTED_MESSAGE = 1, "unexpected_message";
        DECRYPT_FAILED = 2, "decrypt_failed";
        REPLAY_DETECTED = 3, "replay_detected";
        UNKNOWN_CHANNEL = 4, "unknown_channel";
        UNKNOWN_CRITICAL_TLV = 5, "unknown_critical_tlv";
        HANDSHAKE_TIMEOUT = 6, "handshake_timeout";
        DOWNGRADE_DETECTED = 7, "downgrade_detected";
        CLOSE_INCOMPLETE = 8, "close_incomplete";
        KEY_UPDATE_OUT_OF_ORDER = 9, "key_update_out_of_order";
        FLOW_CONTROL_ERROR = 10, "flow_control_error";
    }
}
