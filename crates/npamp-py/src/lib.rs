//! `npamp_sdk._native`, the part of the Python package that calls the sdk.
//!
//! Each verb runs on a thread of its own, which never touches the interpreter: it posts to a
//! mailbox, whose descriptor the Python side waits on. Only plain values cross, so no Python code
//! runs beneath a Rust frame either. Thus Python alone deals with the GIL, signals, event loops and
//! its own exit, and no runtime outlives a call to be broken by `fork`.

#![cfg(feature = "extension")]

mod arguments;
mod call;
mod failure;
mod logs;
mod mailbox;
mod options;
mod reports;
mod verbs;
mod worker;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{call::Call, reports::Pinned};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `npamp` command, and gives its exit status.
    #[pyfunction]
    fn command(arguments: Vec<OsString>) -> u8 {
        std::panic::catch_unwind(|| npamp::run(arguments)).unwrap_or(STATUS_OF_A_PANIC)
    }

    const STATUS_OF_A_PANIC: u8 = 101;
}
