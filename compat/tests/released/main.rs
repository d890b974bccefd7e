//! A released `npamp` beside today's. `cargo xtask compat` runs this once for each release.

mod buckets;
mod interface;
mod kept;
mod keys;
mod peers;
mod reports;
mod stored;
mod support;
mod trees;
