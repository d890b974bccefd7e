//! The properties that the fuzz targets assert, and their seeds.

mod carriage;
mod changes;
mod compression;
mod descriptions;
mod encrypted;
mod fixtures;
mod hosted;
mod keyless;
mod mcp;
mod mcp_files;
mod parsers;
mod peers;
mod seeds;
mod skills;
mod statements;

pub use carriage::{assembler, release, rest};
pub use changes::diff;
pub use compression::compressed;
pub use descriptions::{tree, value};
pub use hosted::{index, listing};
pub use keyless::sigstore;
pub use mcp::guard;
pub use mcp_files::{catalog, hosts};
pub use npamp_mcp::route;
pub use parsers::{binding, cbor, disc, documents, envelope, frame, key, locator, tlv};
pub use peers::{association, handshake_client, handshake_server};
pub use skills::{address, oms, skill};
pub use statements::statements;

/// One fuzz target.
pub struct Target {
    /// The binary's name.
    pub name: &'static str,
    /// Panics when an input breaks a property.
    pub check: fn(&[u8]),
    /// Makes the inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($name:ident)*) => { &[$(Target { name: stringify!($name), check: $name, seeds: seeds::$name }),*] };
}

/// Every target.
pub const TARGETS: &[Target] = targets!(
    frame tlv cbor envelope binding assembler compressed handshake_client handshake_server association disc
    locator sigstore key release statements documents value tree diff index listing guard catalog hosts route
    skill oms address rest
);

#[cfg(test)]
mod tests {
    #[test]
    fn every_property_holds_for_its_seeds_whole_cut_and_altered() {
        for target in super::TARGETS {
            for mut seed in (target.seeds)() {
                (target.check)(&seed);
                let middle = seed.len() / 2;
                (target.check)(&seed[..middle]);
                seed[middle] ^= 1;
                (target.check)(&seed);
            }
        }
    }
}
