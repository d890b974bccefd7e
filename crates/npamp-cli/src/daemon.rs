//! Runtimes and signals.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::failure::{Failure, Result};

/// Runs a client on this thread, which starts fastest.
pub(crate) fn run_client(command: impl Future<Output = Result>) -> Result {
    run(Builder::new_current_thread(), command)
}

/// Runs a server on every core, with as many file descriptors as it may have.
pub(crate) fn run_server(command: impl Future<Output = Result>) -> Result {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::debug!("the limit on open files stays: {error}");
    }
    run(Builder::new_multi_thread(), command)
}

fn run(mut builder: Builder, command: impl Future<Output = Result>) -> Result {
    let runtime = builder.enable_all().build().map_err(Failure::local)?;
    let outcome = runtime.block_on(command);
    // A name lookup that hangs must not outlast --timeout.
    runtime.shutdown_background();
    outcome
}

/// SIGTERM and SIGINT.
pub(crate) struct Stop([Signal; 2]);

impl Stop {
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self([listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?]))
    }

    pub(crate) async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

pub(crate) fn listen(kind: SignalKind) -> Result<Signal> {
    signal(kind).map_err(Failure::local)
}
