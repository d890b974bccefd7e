//! CC-DOC through its public API, on a virtual clock.

mod abridgement;
mod assembly;
mod clauses;
mod compression;
mod corpus;
mod limits;
mod properties;
mod pull;
mod push;
mod routes;
mod support;
