#![doc = include_str!("../README.md")]

mod abridgement;
mod agreement;
mod assembly;
mod authorizer;
mod binding;
mod bundle;
mod compression;
mod config;
mod emitter;
mod endpoint;
mod error;
mod mapping;
mod rest;
mod selector;
mod set;

pub use abridgement::Known;
pub use agreement::{Agreement, AgreementError, BindingTag};
pub use assembly::Assembly;
pub use authorizer::{Authorizer, Request};
pub use binding::{Binding, Part};
pub use bundle::{Bundle, Tree};
pub use compression::{CompressionFault, Effort, decompress};
pub use config::{Config, Limits, Route};
pub use emitter::{Delivery, Emitter};
pub use endpoint::{Endpoint, Event, Exchange, Received};
pub use error::{BindingFault, Error, Incomplete};
pub use mapping::{Location, Mapping, Operation, Role, Source, parse_json};
pub use npamp_bridge as bridge;
pub use npamp_bridge::{Effect, ErrorCode, ProtocolId};
pub use npamp_crypto as crypto;
pub use npamp_wire as wire;
pub use rest::{Rest, RestAnswer, RestWanted};
pub use selector::Selector;
pub use set::{DocumentSet, Proof};
