use std::path::PathBuf;

use clap::Args;
use npamp_sdk::{External, Origin, Role, Wanted};
use serde::Serialize;

use crate::failure::Result;
use crate::options::{Fetching, Target, Trust};
use crate::output;

#[derive(Args)]
pub(crate) struct Get {
    /// The https:// URL of a document or an export, a local path, or a locator from `npamp serve` in quotes
    from: String,
    /// Replace FILE atomically [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Fetch the source with this id instead of the main document
    #[arg(long, value_name = "ID")]
    source: Option<String>,
    /// Print one JSON document with the verified references resolved into it
    #[arg(long)]
    bundle: bool,
    /// With --bundle, leave references to unverified files as they are, instead of failing
    #[arg(long, requires = "bundle")]
    keep_external: bool,
    /// Print a report as JSON; without -o, the document is inside it
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Get {
    pub(crate) async fn run(self) -> Result {
        let from: Origin = self.from.parse()?;
        let consumer =
            self.target.consumer(&self.trust, |settings| self.fetching.apply(settings)).await?;
        let mut wanted = Wanted::from(self.source.clone().map_or(Role::Main, Role::Source));
        wanted.file = self.file();
        if self.bundle {
            let external = if self.keep_external { External::Keep } else { External::Refuse };
            let view = consumer.bundle(from, wanted, external).await?;
            self.print(&view, &view.json)?;
            tracing::info!("{}", view.document);
            super::log_references(view.references);
            if !view.external.is_empty() {
                tracing::warn!("{} references to unverified files remain", view.external.len());
            }
            return Ok(());
        }
        if let Origin::Server(locator) = &from
            && locator.opaque
        {
            let opaque = consumer.get_opaque(locator, wanted).await?;
            let octets = &opaque.unverified.octets;
            self.print(&opaque, octets)?;
            tracing::info!(
                "{} octets: checked the peer alone; Class OPAQUE has no digest and no proofs",
                octets.len()
            );
            return Ok(());
        }
        let fetched = consumer.get(from, wanted).await?;
        self.print(&fetched, fetched.octets())?;
        tracing::info!("{}", fetched.document);
        Ok(())
    }

    fn file(&self) -> Option<PathBuf> {
        self.output.clone().filter(|path| path.as_os_str() != "-")
    }

    fn print(&self, report: &impl Serialize, octets: &[u8]) -> Result {
        if self.json {
            output::json(report)?;
        } else if self.file().is_none() {
            output::octets(octets)?;
        }
        Ok(())
    }
}
