use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use npamp_sdk::diff::{self, Colour};
use npamp_sdk::report::{Changes, Offered};
use npamp_sdk::trust::Assurance;
use npamp_sdk::{Format, Project};

use crate::failure::{Failure, Result};
use crate::options::{Consent, Pinning, default_settings, mapping_parser, values};
use crate::output;

#[derive(Args)]
pub(crate) struct Diff {
    /// The pins [default: all]
    #[arg(value_name = "NAME", conflicts_with = "old")]
    names: Vec<String>,
    /// Compare this document or folder with --new instead, offline
    #[arg(long, value_name = "PATH", requires = "new")]
    old: Option<PathBuf>,
    /// The later version
    #[arg(long, value_name = "PATH", requires = "old")]
    new: Option<PathBuf>,
    /// The format of those two [default: what the later one fits]
    #[arg(long, requires = "old", ignore_case = true, value_parser = mapping_parser())]
    mapping: Option<Arc<dyn Format>>,
    /// Let their references reach any file in this folder above both
    #[arg(long, value_name = "DIR", requires = "old")]
    within: Option<PathBuf>,
    /// The most octets in one of their files; a pin has its own [default: 128MiB]
    #[arg(long, value_name = "SIZE", requires = "old", value_parser = values::size)]
    max_size: Option<u64>,
    /// Print the changes as JSON
    #[arg(long, conflicts_with = "format")]
    pub(crate) json: bool,
    /// The form of the changes; markdown suits a pull request's comment
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Form,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    pinning: Pinning,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Text,
    Markdown,
}

impl Diff {
    pub(crate) async fn run(self) -> Result {
        let report = match (&self.old, &self.new) {
            (Some(old), Some(new)) => {
                let mut settings = default_settings();
                settings.mapping = self.mapping.clone();
                settings.within = self.within.clone();
                settings.max_size = self.max_size.unwrap_or(settings.max_size);
                let report = npamp_sdk::compare(old, new, &settings)?;
                self.print(&report)?;
                report
            }
            _ => {
                let project = self.pinning.apply(Project::find(".")?).await?;
                let review = project.review(&self.names, self.consent.commands()).await?;
                self.print(review.changes())?;
                review.keep().await?
            }
        };
        if report.changes.is_empty() { Ok(()) } else { Err(Failure::changed()) }
    }

    fn print(&self, report: &Changes) -> Result {
        for Offered { pin, main, .. } in &report.candidates {
            // Of a pin without a policy there is nothing new to say.
            if let Some(main) = main
                && !matches!(main.verified.assurance(), Assurance::Digest)
            {
                tracing::info!("{pin}: {main}");
            }
        }
        match self.format {
            _ if self.json => output::json(report)?,
            Form::Text => output::octets(text(report).as_bytes())?,
            Form::Markdown => output::octets(markdown(report).as_bytes())?,
        }
        Ok(())
    }
}

/// The changes as text, in colour if they go to a terminal.
pub(super) fn changes_as_text(report: &Changes, stream: &impl IsTerminal) -> String {
    let wants_colour =
        stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    diff::to_text(&report.changes, if wants_colour { Colour::Always } else { Colour::Never })
}

fn text(report: &Changes) -> String {
    let mut text = changes_as_text(report, &std::io::stdout());
    if !report.changes.is_empty() && !report.candidates.is_empty() {
        text.push('\n');
    }
    for Offered { pin, digest, changes, .. } in &report.candidates {
        text += &match changes {
            0 => format!("{pin}@{digest} has the approved documents\n"),
            _ => format!("To take these changes: npamp approve {pin}@{digest}\n"),
        };
    }
    text
}

fn markdown(report: &Changes) -> String {
    let mut text = diff::to_markdown(&report.changes);
    for Offered { pin, digest, .. } in
        report.candidates.iter().filter(|offered| offered.changes > 0)
    {
        text +=
            &format!("\nTo take these changes: `npamp diff {pin}; npamp approve {pin}@{digest}`\n");
    }
    text
}
