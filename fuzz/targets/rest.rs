//! The `rest` fuzz target.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| npamp_fuzz::rest(input));
