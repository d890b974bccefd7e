use std::path::{Path, PathBuf};

use clap::Args;
use data_encoding::BASE64;
use npamp_cc_doc::Role;
use npamp_net::{LocatorError, Remote};
use npamp_store::write_file;
use serde_json::{Value, json};

use crate::failure::Result;
use crate::options::{Target, Trust};
use crate::{output, report};

#[derive(Args)]
pub(crate) struct Get {
    /// The line that `npamp serve` printed, in quotes
    locator: String,
    /// Replace FILE atomically [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Fetch the source with this id instead of the main document
    #[arg(long, value_name = "ID")]
    source: Option<String>,
    /// Print a report as JSON; without -o, the document is inside it
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Get {
    pub(crate) async fn run(self) -> Result {
        let (dial, policy) = (self.target.dial(&self.locator)?, self.trust.policy()?);
        let role = self.source.clone().map_or(Role::Main, Role::Source);
        if !dial.locator.opaque {
            let fetch = async |remote: &Remote| remote.fetch(role.clone(), &policy).await;
            return dial
                .run(fetch, |remote, document| {
                    // A pipe can block for ever, so only a file is written under the lock.
                    let _history =
                        Trust::admit(&policy, &document)?.filter(|_| self.file().is_some());
                    self.write(remote, document.octets(), || report::document(&role, &document))?;
                    report::log(&document);
                    Ok(())
                })
                .await;
        }
        if !policy.keys().is_empty() {
            return Err(LocatorError::Opaque.into());
        }
        let pull = async |remote: &Remote| remote.pull_opaque(role.clone()).await;
        dial.run(pull, |remote, payload| {
            let size = payload.octets.len();
            self.write(
                remote,
                &payload.octets,
                || json!({ "checked": "peer", "media_type": payload.media_type, "size": size }),
            )?;
            tracing::info!(
                "{size} octets: checked the peer alone; Class OPAQUE has no digest and no proofs"
            );
            Ok(())
        })
        .await
    }

    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    fn write(&self, remote: &Remote, octets: &[u8], describe: impl FnOnce() -> Value) -> Result {
        match self.file() {
            Some(path) => write_file(path, octets)?,
            None if self.json => {}
            None => output::octets(octets)?,
        }
        if !self.json {
            return Ok(());
        }
        let mut report = report::merge(report::association(remote.association()), describe());
        match (self.file(), str::from_utf8(octets)) {
            (Some(_), _) => {}
            (None, Ok(text)) => report["document"] = text.into(),
            (None, Err(_)) => report["document_base64"] = BASE64.encode(octets).into(),
        }
        output::json(&report)
    }
}
