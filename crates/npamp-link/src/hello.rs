//! The capability exchange on the Control channel (NPAMP-HELLO).

use npamp_cc_doc::ProtocolId;
use npamp_wire::cbor::Value;
use npamp_wire::{FrameType, Generation};

use crate::Config;

/// Our HELLO. Its one list has the protocols, then the channels.
pub(crate) fn encode(config: &Config, generation: Generation) -> Vec<u8> {
    let protocols = config.protocols(generation).into_iter().map(|id| id.0);
    let listed = protocols.chain(config.session.channels.iter().map(|channel| channel.0));
    let listed = Value::Array(listed.map(|id| Value::Uint(id.into())).collect());
    let grease = Value::Array(vec![Value::Uint(GREASE)]);
    Value::map([(0, Some(Value::Uint(VERSION))), (1, Some(listed)), (3, Some(grease))]).encode()
}

/// What the peer lists, unless its HELLO is malformed or has no version in common with ours.
pub(crate) fn decode(payload: &[u8]) -> Option<Vec<ProtocolId>> {
    let hello = Value::decode(payload).ok().filter(Value::is_plain_map)?;
    hello.get(0)?.as_uint::<u64>().filter(|&version| version >= VERSION)?;
    let listed = hello.get(1)?.as_list(Value::as_uint::<u64>)?;
    let mut listed: Vec<_> =
        listed.into_iter().filter_map(|id| id.try_into().ok()).map(ProtocolId).collect();
    listed.sort();
    listed.dedup();
    Some(listed)
}

pub(crate) const HELLO: FrameType = FrameType(0x0110);
pub(crate) const HELLO_DONE: FrameType = FrameType(0x0111);
const VERSION: u64 = 1;
const GREASE: u64 = 0x7A7A;

#[cfg(test)]
mod tests {
    use npamp_testkit::unhex;

    use super::*;

    #[test]
    fn hello_4_unknown_keys_are_ignored_unless_negative() {
        let listed = Some(vec![ProtocolId(0x0D), ProtocolId(0x41)]);
        assert_eq!(decode(&unhex("a3 0002 0182 1841 0d 09f6")), listed);
        assert_eq!(decode(&unhex("a3 0001 0182 1841 0d 20f6")), None);
        assert_eq!(decode(&unhex("a2 0000 0182 1841 0d")), None, "no common version");
    }
}
