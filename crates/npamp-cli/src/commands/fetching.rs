//! The commands that fetch or check documents once.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use npamp_sdk::report::{Mirrored, Stored};
use npamp_sdk::{Consumer, External, Locator, Origin, Policy, Role, Settings, Wanted};
use serde::Serialize;

use crate::failure::Result;
use crate::options::{Covering, Documents, Fetching, Target, Trust, values};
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

#[derive(Args)]
pub(crate) struct Mirror {
    /// The https:// URL of a document or an export, a local path, or a locator from `npamp serve` in quotes
    from: String,
    /// The folder to replace, once everything verifies
    dir: PathBuf,
    /// Print a report as JSON, instead of each id and its file
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Mirror {
    pub(crate) async fn run(self) -> Result {
        let from: Origin = self.from.parse()?;
        let adjust = |settings: &mut Settings| {
            settings.external = self.covering.external();
            self.fetching.apply(settings)
        };
        let consumer = self.target.consumer(&self.trust, adjust).await?;
        let mirrored = consumer.mirror(from, self.dir).await?;
        log(&mirrored);
        if self.json {
            return Ok(output::json(&mirrored)?);
        }
        for Stored { document, file, .. } in &mirrored.documents {
            let id = match &document.role {
                Role::Main => file.file_name().unwrap_or_default().to_string_lossy(),
                Role::Source(id) => id.into(),
            };
            output::row([&id[..], &npamp_os::files::with_slashes(file)])?;
        }
        Ok(())
    }
}

pub(super) fn log(mirrored: &Mirrored) {
    mirrored.documents.iter().for_each(|stored| tracing::info!("{}", stored.document));
    super::log_references(mirrored.references);
}

#[derive(Args)]
pub(crate) struct Verify {
    /// A document, one of its files, or its folder
    path: PathBuf,
    /// Fail if the release or a key binding ends within this time, such as 14d
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    valid_for: Option<Duration>,
    /// Print a report as JSON
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    trust: Trust,
}

impl Verify {
    pub(crate) async fn run(self) -> Result {
        let consumer = Consumer::new(self.trust.requirement().policy()?)
            .with_settings(self.covering.apply(self.documents.settings()));
        let checked = consumer.verify_for(&self.path, self.valid_for.unwrap_or_default()).await?;
        if self.json {
            return Ok(output::json(&checked)?);
        }
        for Stored { document, file, .. } in &checked.documents {
            output::line(format!("{}: checked {}", file.display(), document.checked()))?;
        }
        super::log_references(checked.references);
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Ls {
    /// The locator that `npamp serve` printed, in quotes
    locator: String,
    /// Print the records as JSON, with a locator for each entry
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    target: Target,
}

impl Ls {
    pub(crate) async fn run(self) -> Result {
        let server: Locator = self.locator.parse()?;
        let consumer =
            Consumer::new(Policy::digest_only()).with_settings(self.target.settings().await?);
        let listing = consumer.list(&server).await?;
        if self.json {
            return Ok(output::json(&listing)?);
        }
        for protocol in listing.protocols {
            let fields = [
                protocol.protocol_id,
                protocol.label.unwrap_or_default(),
                protocol.class,
                protocol.channels.join(","),
                protocol.methods.unwrap_or_default().join(","),
            ];
            output::row(["protocol", &fields.join("  ")])?;
        }
        for entry in listing.entries {
            output::row(["entry", &entry.path, &entry.label.unwrap_or_default()])?;
        }
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Inspect {
    /// A folder, a document, a release, binding or revocation file, an https:// URL, or a locator in quotes
    #[arg(value_name = "PATH|FROM")]
    from: String,
    /// Print the claims as JSON
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    target: Target,
}

impl Inspect {
    pub(crate) async fn run(self) -> Result {
        let from: Origin = self.from.parse()?;
        let mut settings = self.target.settings().await?;
        self.fetching.apply(&mut settings)?;
        let claims =
            Consumer::new(Policy::digest_only()).with_settings(settings).inspect(from).await?;
        if self.json {
            output::json(&claims)?;
        } else {
            claims.lines().iter().try_for_each(output::line)?;
        }
        tracing::info!("these are claims, which anyone can make; only --trust checks who signed");
        Ok(())
    }
}
