use std::path::{Path, PathBuf};

use clap::Args;
use npamp_cc_doc::{Mapping, Role};
use npamp_net::Remote;
use npamp_store::{Destination, layout};
use npamp_trust::{Policy, VerifiedBundle};
use serde_json::json;

use crate::failure::Result;
use crate::options::{Target, Trust};
use crate::{output, report};

#[derive(Args)]
pub(crate) struct Mirror {
    /// The line that `npamp serve` printed, in quotes
    locator: String,
    /// The folder to replace, once everything verifies
    dir: PathBuf,
    /// Print a report as JSON, instead of each id and its file
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Mirror {
    pub(crate) async fn run(self) -> Result {
        let (dial, policy) = (self.target.dial(&self.locator)?, self.trust.policy()?);
        let fetch = async |remote: &Remote| remote.fetch_all(&policy).await;
        dial.run(fetch, |remote, all| {
            let mapping = &*dial.mapping;
            store(&self.dir, mapping, &policy, &all)?;
            let mut documents = Vec::new();
            for (role, document) in all.documents() {
                let file = self
                    .dir
                    .join(layout::document_path(mapping, role, document.set())?)
                    .display()
                    .to_string();
                match role {
                    _ if self.json => documents.push(report::merge(
                        report::document(role, document),
                        json!({ "file": file }),
                    )),
                    Role::Main => output::row([mapping.file_name(), &file])?,
                    Role::Source(id) => output::row([id, &file])?,
                }
            }
            if !self.json {
                return Ok(());
            }
            output::json(&report::merge(
                report::association(remote.association()),
                json!({ "documents": documents }),
            ))
        })
        .await
    }
}

/// Switches `dir` unless that would be a rollback, and says what was checked and what is absent.
pub(super) fn store(
    dir: &Path,
    mapping: &dyn Mapping,
    policy: &Policy,
    all: &VerifiedBundle,
) -> Result {
    let _history = Trust::admit(policy, all.main())?;
    Destination::new(dir, mapping).replace(all.bundle())?;
    all.documents().for_each(|(_, document)| report::log(document));
    for source in mapping.sources(all.main().octets()).unwrap_or_default() {
        if !source.optional && !all.bundle().sources.contains_key(&source.id) {
            tracing::warn!(
                "source {:?} is named by the document, but was not delivered",
                source.id
            );
        }
    }
    Ok(())
}
