#![doc = include_str!("../README.md")]

mod agreement;
mod assembly;
mod authorizer;
mod binding;
mod bundle;
mod classes;
mod config;
mod crawl;
mod emitter;
mod endpoint;
mod error;
mod mapping;
mod operation;
mod role;
mod selector;
mod set;
mod tree;

pub use agreement::{Agreement, AgreementError, BindingTag};
pub use assembly::Assembly;
pub use authorizer::{Authorizer, Request};
pub use binding::{Binding, Part};
pub use bundle::Bundle;
pub use classes::{Class, Classes, Field, Naming, Shape};
pub use config::{Config, Limits, Route};
pub use crawl::{Bundled, Crawl, Findings, Outline, Reference, Unreadable};
pub use emitter::{Delivery, Emitter};
pub use endpoint::{Endpoint, Event, Exchange, Received};
pub use error::{BindingFault, Error, Incomplete};
pub use mapping::{Location, Mapping, Source, parse_json};
pub use npamp_bridge::{Effect, ErrorCode, ProtocolId};
pub use operation::Operation;
pub use role::Role;
pub use selector::Selector;
pub use set::{DocumentSet, Proof};
pub use tree::Tree;
pub use {npamp_bridge as bridge, npamp_crypto as crypto, npamp_wire as wire};
