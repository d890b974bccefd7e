//! Each verb takes its arguments, and gives the work for a thread to do.

mod consumer;
mod project;
mod publisher;

use crate::arguments::{Arguments, Read, invalid};
use crate::worker::Work;

pub(crate) fn prepare(verb: &str, arguments: Arguments<'_>) -> Read<Work> {
    let prepare = match verb {
        "get" => consumer::get,
        "bundle" => consumer::bundle,
        "mirror" => consumer::mirror,
        "watch" => consumer::watch,
        "watch_mirror" => consumer::watch_mirror,
        "verify" => consumer::verify,
        "inspect" => consumer::inspect,
        "add" => project::add,
        "load" => project::load,
        "openapi" => project::openapi,
        "sync" => project::sync,
        "diff" => project::diff,
        "compare" => project::compare,
        "diff_base" => project::diff_base,
        "status" => project::status,
        "remove" => project::remove,
        "approve" => project::approve,
        "keygen" => publisher::keygen,
        "publish" => publisher::publish,
        "export" => publisher::export,
        #[cfg(debug_assertions)]
        "panic" => panic,
        _ => return Err(invalid(verb, "there is no such verb")),
    };
    let work = prepare(&arguments)?;
    arguments.finish(verb)?;
    Ok(work)
}

/// Lets a test see what becomes of a bug, on the caller's thread or on the worker.
#[cfg(debug_assertions)]
fn panic(arguments: &Arguments<'_>) -> Read<Work> {
    assert!(arguments.flag("on_worker")?, "on purpose");
    Ok(Work::once::<bool>(async { panic!("on purpose") }))
}
