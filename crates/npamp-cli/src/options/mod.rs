//! The groups of options that commands share, and the settings that each one gives.

mod documents;
mod listen;
mod signing;
mod target;
mod trust;
pub(crate) mod values;

pub(crate) use self::documents::{
    Documents, MappingOption, Proving, Reading, Within, default_settings, mapping_parser, register,
};
pub(crate) use self::listen::Listen;
pub(crate) use self::signing::Signers;
pub(crate) use self::target::{
    Consent, Fetching, Headers, Identity, Pinning, Target, read_authorities,
};
pub(crate) use self::trust::{Covering, Trust};
