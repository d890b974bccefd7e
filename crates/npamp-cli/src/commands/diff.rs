use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use npamp_sdk::diff::{self, Colour};
use npamp_sdk::report::{Changes, Offered};
use npamp_sdk::trust::Assurance;
use npamp_sdk::{Project, Settings, mappings};

use crate::failure::{Failure, Result};
use crate::options::{Consent, Pinning};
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
    #[arg(long, requires = "old")]
    mapping: Option<String>,
    /// Print the changes as JSON
    #[arg(long, conflicts_with = "format")]
    pub(crate) json: bool,
    /// The form of the changes; markdown suits a pull request's comment
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    pinning: Pinning,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
}

impl Diff {
    pub(crate) async fn run(self) -> Result {
        let report = self.compare().await?;
        for Offered { pin, main, .. } in &report.candidates {
            // Of a pin without a policy there is nothing new to say.
            if let Some(main) = main
                && !matches!(main.verified.assurance(), Assurance::Digest)
            {
                tracing::info!("{pin}: {main}");
            }
        }
        match self.format {
            _ if self.json => output::json(&report)?,
            Format::Text => output::octets(text(&report).as_bytes())?,
            Format::Markdown => output::octets(markdown(&report).as_bytes())?,
        }
        if report.changes.is_empty() { Ok(()) } else { Err(Failure::changed()) }
    }

    async fn compare(&self) -> Result<Changes> {
        if let (Some(old), Some(new)) = (&self.old, &self.new) {
            let mut settings = Settings::default();
            settings.mapping = self.mapping.as_deref().map(mappings::named).transpose()?;
            return Ok(npamp_sdk::compare(old, new, &settings)?);
        }
        let project = self.pinning.apply(Project::find(".")?).await?;
        Ok(project.diff(&self.names, self.consent.commands()).await?)
    }
}

fn text(report: &Changes) -> String {
    let wants_colour = std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut text =
        diff::to_text(&report.changes, if wants_colour { Colour::Always } else { Colour::Never });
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
