//! What this workspace's tests and benchmarks share, starting with the public data in
//! `../shared/data`.

#[cfg(all(feature = "peers", unix))]
pub mod process;
#[cfg(feature = "peers")]
pub mod raw;
#[cfg(feature = "peers")]
pub mod relay;
#[cfg(feature = "peers")]
pub mod sandbox;
pub mod unix;
#[cfg(feature = "peers")]
pub mod web;

use std::path::{Path, PathBuf};

pub use npamp_testkit_macros::needs_data;
use serde_json::Value;

/// The path of `relative` in the public data. A test that calls this is marked [`needs_data`].
///
/// # Panics
/// When the data is absent.
#[track_caller]
pub fn data(relative: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    assert!(root.is_dir(), "../shared/data is absent; CONTRIBUTING.md lists its origins");
    root.join(relative)
}

/// A JSON file under `vectors/`.
pub fn vectors(relative: &str) -> Value {
    let octets = std::fs::read(data("vectors").join(relative)).expect("the vector file exists");
    serde_json::from_slice(&octets).expect("the vector file is JSON")
}

/// The `count` cases of one operation in upstream's corpus.
pub fn corpus(op: &str, count: usize) -> Vec<Value> {
    let corpus = vectors("n-pamp-2/conformance-corpus.json");
    let groups = corpus["testGroups"].as_array().expect("a list of groups");
    let group = groups.iter().find(|group| group["op"] == op).expect("the operation has a group");
    let cases = group["tests"].as_array().expect("a list of cases").clone();
    assert_eq!(cases.len(), count, "cases of {op}");
    cases
}

/// The octets of a JSON string in hexadecimal.
pub fn hex(value: &Value) -> Vec<u8> {
    unhex(value.as_str().expect("a string"))
}

/// The octets of hexadecimal text, which may hold spaces.
pub fn unhex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    data_encoding::HEXLOWER_PERMISSIVE.decode(digits.as_bytes()).expect("hexadecimal")
}

/// A JSON number as the integer type that the caller needs.
pub fn int<T: TryFrom<u64>>(value: &Value) -> T {
    T::try_from(value.as_u64().expect("a number")).ok().expect("a number in range")
}

/// Compiles and runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/rust.md")]
#[doc = include_str!("../../../docs/guides/own-format.md")]
struct Manual;
