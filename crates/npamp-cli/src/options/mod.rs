//! The groups of options that commands share, and the settings that each one gives.

mod covering;
mod documents;
mod fetching;
mod identity;
mod listen;
mod pinning;
mod signing;
mod target;
mod trust;
pub(crate) mod values;

pub(crate) use self::covering::Covering;
pub(crate) use self::documents::{
    Documents, MappingOption, Proving, Reading, Within, default_settings, mapping_parser, register,
};
pub(crate) use self::fetching::{Fetching, Headers};
pub(crate) use self::identity::Identity;
pub(crate) use self::listen::Listen;
pub(crate) use self::pinning::{Consent, Pinning};
pub(crate) use self::signing::Signers;
pub(crate) use self::target::{Target, read_authorities};
pub(crate) use self::trust::Trust;
