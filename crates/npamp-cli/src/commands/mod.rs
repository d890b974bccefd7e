//! The commands. Each parses its flags, calls a verb of the sdk, and prints.

mod demo;
mod diff;
mod fetching;
mod init;
mod keys;
mod mcp;
mod pins;
mod sending;
mod serving;
mod shell;
mod signing;
mod status;
mod watch;

use clap::Subcommand;
use npamp_sdk::report::References;

use crate::daemon::{run_client, run_server};
use crate::failure::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a publisher and a consumer on loopback, and show what is verified and what is caught
    Demo(demo::Demo),
    /// Pin the MCP servers in the project's host files, and put the guard in front of each
    Init(init::Init),
    /// Pin a document, signed or not, or an MCP server's tools
    Add(pins::Add),
    /// Make pinned/ match npamp.lock
    Sync(pins::Sync),
    /// Show how what is offered differs from what is pinned
    Diff(diff::Diff),
    /// Pin what `npamp diff` showed
    Approve(diff::Approve),
    /// Show each pin's changes, and ask whether to take them
    Update(diff::Update),
    /// Show each pin's origin, version, signer and state, offline
    Status(status::Status),
    /// Take pins out of the project
    Remove(pins::Remove),
    /// Make a key pair for signing
    Keygen(keys::Keygen),
    /// Sign a release of a document, its sources and the files that they refer to, offline
    Publish(signing::Publish),
    /// Write a published folder for any web server, bucket or git repository
    Export(sending::Export),
    /// Write raw signatures beside a file; unlike a release, they have no name or expiry
    Sign(signing::Sign),
    /// Let a working key sign for a root key, for a time
    Bind(keys::Bind),
    /// Take back a working key, for good
    Revoke(keys::Revoke),
    /// Show what a release, its signers and their bindings claim, without trusting any of it
    Inspect(fetching::Inspect),
    /// Add a signature to the folder's release, once it verifies
    Countersign(signing::Countersign),
    /// Serve a document and its sources, or a catalog of them
    Serve(serving::Serve),
    /// Fetch and verify one document
    Get(fetching::Get),
    /// Fetch and verify a document with all its sources, as a folder that can be served
    Mirror(fetching::Mirror),
    /// Keep a verified copy up to date
    Watch(watch::Watch),
    /// Verify a file or a folder, offline
    Verify(fetching::Verify),
    /// Show what a server offers
    Ls(fetching::Ls),
    /// Send a document and its sources to `npamp receive`
    Push(sending::Push),
    /// Store what allowed peers push
    Receive(serving::Receive),
    /// Capture an MCP server's definitions, log in to it, or hold it to a pin
    #[command(subcommand)]
    Mcp(mcp::Mcp),
    /// Print this installation's handle, or a key's
    Id(keys::Id),
    /// Print a completion script for a shell
    Completions(shell::Completions),
    /// Print the manual page
    Man(shell::Man),
}

impl Command {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Demo(command) => run_client(command.run()),
            Self::Init(command) => run_client(command.run()),
            Self::Add(command) => run_client(command.run()),
            Self::Sync(command) => run_client(command.run()),
            Self::Diff(command) => run_client(command.run()),
            Self::Approve(command) => run_client(command.run()),
            Self::Update(command) => run_client(command.run()),
            Self::Status(command) => command.run(),
            Self::Remove(command) => run_client(command.run()),
            Self::Keygen(command) => command.run(),
            Self::Publish(command) => run_client(command.run()),
            Self::Export(command) => run_client(command.run()),
            Self::Sign(command) => run_client(command.run()),
            Self::Bind(command) => run_client(command.run()),
            Self::Revoke(command) => run_client(command.run()),
            Self::Inspect(command) => run_client(command.run()),
            Self::Countersign(command) => run_client(command.run()),
            Self::Serve(command) => run_server(command.run()),
            Self::Get(command) => run_client(command.run()),
            Self::Mirror(command) => run_client(command.run()),
            Self::Watch(command) => run_client(command.run()),
            Self::Verify(command) => run_client(command.run()),
            Self::Ls(command) => run_client(command.run()),
            Self::Push(command) => run_client(command.run()),
            Self::Receive(command) => run_server(command.run()),
            Self::Mcp(command) => command.run(),
            Self::Id(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
    }

    pub(crate) fn wants_json(&self) -> bool {
        match self {
            Self::Diff(command) => command.printing.json,
            Self::Sync(command) => command.json,
            Self::Status(command) => command.json,
            Self::Get(command) => command.json,
            Self::Mirror(command) => command.json,
            Self::Verify(command) => command.json,
            Self::Inspect(command) => command.json,
            Self::Ls(command) => command.json,
            Self::Publish(command) => command.json,
            _ => false,
        }
    }
}

/// References that were not checked have had their warning.
fn log_references(references: Option<References>) {
    if let Some(References { checked: true, files, .. }) = references {
        tracing::info!(
            "references: checked a tree of {files} {}",
            if files == 1 { "file" } else { "files" }
        );
    }
}
