//! The commands that show changes, and those that ask about them.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use npamp_sdk::diff::Class;
use npamp_sdk::report::{self, Changes, Offered, Outcome, Showing};
use npamp_sdk::trust::Assurance;
use npamp_sdk::{Format, Part, Project};

use super::pins::log_approved;
use crate::failure::{Failure, Result};
use crate::options::{Consent, Pinning, default_settings, mapping_parser, values};
use crate::{output, terminal};

#[derive(Args)]
pub(crate) struct Diff {
    /// The pins [default: all]
    #[arg(value_name = "NAME", conflicts_with = "old")]
    names: Vec<String>,
    /// Compare the pins as git has them at this commit with those here instead, offline
    #[arg(long, value_name = "REF", conflicts_with_all = ["old", "allow_command"])]
    base: Option<String>,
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
    #[command(flatten)]
    pub(crate) printing: Printing,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    pinning: Pinning,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Showing")]
pub(crate) struct Printing {
    /// Print only the summary; that leaves nothing to approve
    #[arg(long)]
    summary: bool,
    /// Show only the changes of this class, and count the rest; that leaves nothing to approve
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = class_parser())]
    class: Vec<Class>,
    /// Exit with 6 only for a change of this class, or an unreadable one
    #[arg(long, value_name = "CLASS", value_delimiter = ',', ignore_case = true, value_parser = class_parser())]
    fail_on: Vec<Class>,
    /// Print the changes as JSON
    #[arg(long, conflicts_with = "format")]
    pub(crate) json: bool,
    /// The form of the changes: markdown for a pull request's comment, html for one page
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Form,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Form {
    #[default]
    Text,
    Markdown,
    Html,
}

impl Diff {
    pub(crate) async fn run(self) -> Result {
        if let (Some(old), Some(new)) = (&self.old, &self.new) {
            let mut settings = default_settings();
            settings.mapping = self.mapping;
            settings.within = self.within;
            settings.max_size = self.max_size.unwrap_or(settings.max_size);
            return self.printing.finish(npamp_sdk::compare(old, new, &settings)?.into());
        }
        let project = self.pinning.apply(Project::find(".")?).await?;
        match &self.base {
            Some(revision) => self.printing.finish(project.diff_base(revision, &self.names).await?),
            None => self.printing.review(&project, &self.names, &self.consent).await,
        }
    }
}

impl Printing {
    async fn review(&self, project: &Project, names: &[String], consent: &Consent) -> Result {
        let review = project.review(names, consent.commands()).await?;
        self.print(review.outcome())?;
        self.verdict(if self.showing().is_whole() {
            review.keep().await?
        } else {
            review.discard()
        })
    }

    fn finish(&self, outcome: Outcome<Changes>) -> Result {
        self.print(&outcome)?;
        self.verdict(outcome)
    }

    fn showing(&self) -> Showing {
        let mut showing = Showing::default();
        showing.classes.clone_from(&self.class);
        showing.is_summary = self.summary;
        showing
    }

    fn print(&self, outcome: &Outcome<Changes>) -> Result {
        log_signed(&outcome.done);
        let showing = self.showing();
        let render = |form| outcome.render(form, &showing);
        match self.format {
            _ if self.json => output::json(&outcome.json(&showing))?,
            Form::Text if outcome.is_only_failures() => {}
            Form::Text => {
                terminal::page(&render(report::Form::Text(terminal::colour(&io::stdout()))))?
            }
            Form::Markdown => output::octets(render(report::Form::Markdown).as_bytes())?,
            Form::Html => output::octets(render(report::Form::Html).as_bytes())?,
        }
        Ok(())
    }

    fn verdict(&self, outcome: Outcome<Changes>) -> Result {
        Failure::report_each(outcome.failures)?;
        if outcome.done.has_any(&self.fail_on) { Err(Failure::changed()) } else { Ok(()) }
    }
}

fn class_parser() -> impl TypedValueParser<Value = Class> {
    let named = |name: String| {
        Class::ALL.iter().copied().find(|class| class.name().eq_ignore_ascii_case(&name))
    };
    PossibleValuesParser::new(Class::ALL.iter().map(|class| class.name()))
        .try_map(move |name| named(name).ok_or("no such class"))
}

/// Of a pin without a policy there is nothing new to say.
fn log_signed(changes: &Changes) {
    for Offered { pin, main, .. } in &changes.candidates {
        if let Some(main) = main
            && !matches!(main.verified.assurance(), Assurance::Digest)
        {
            tracing::info!("{pin}: {main}");
        }
    }
}

#[derive(Args)]
pub(crate) struct Update {
    /// The pins [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    pinning: Pinning,
}

impl Update {
    pub(crate) async fn run(self) -> Result {
        let project = self.pinning.apply(Project::find(".")?).await?;
        if !io::stdin().is_terminal() {
            tracing::info!("there is no terminal to ask on, so nothing is approved");
            return Printing::default().review(&project, &self.names, &self.consent).await;
        }
        let ask = |name: &str, changes: &Changes| {
            log_signed(changes);
            ask(changes, &format!("Approve the changes to {name}?"))
        };
        let Outcome { done, failures, .. } =
            project.update(&self.names, self.consent.commands(), ask).await?;
        log_approved(&project, &done.approved);
        done.declined.iter().for_each(|name| tracing::info!("{name} stays as it is"));
        Failure::report_each(failures)?;
        if done.approved.is_empty() && done.declined.is_empty() {
            tracing::info!("no pin has changed");
        }
        if done.declined.is_empty() { Ok(()) } else { Err(Failure::changed()) }
    }
}

#[derive(Args)]
pub(crate) struct Approve {
    /// A pin, with the digest that `npamp diff` printed. Without it, a terminal is shown the changes and asked
    #[arg(required = true, value_name = "NAME[@DIGEST]")]
    pins: Vec<String>,
    /// Of an MCP server, take just this item: a name, or one such as prompt:NAME
    #[arg(long, value_name = "ITEM")]
    only: Vec<String>,
    /// Of an MCP server, drop the forms that were approved before and that the diff did not find
    #[arg(long)]
    replace: bool,
}

impl Approve {
    pub(crate) async fn run(self) -> Result {
        let project = Project::find(".")?.with_settings(default_settings());
        let is_attended = io::stdin().is_terminal();
        let mut part = Part::default();
        part.only = self.only;
        part.replace = self.replace;
        let choices =
            if is_attended { confirm(&project, self.pins, &part).await? } else { self.pins };
        log_approved(&project, &project.approve_part(&choices, &part).await?);
        Ok(())
    }
}

/// Asks about each choice without a digest, since a scheduled `diff` may have left that candidate.
///
/// It gives the choices back with the digests that were shown, so nothing else can take their place.
async fn confirm(project: &Project, choices: Vec<String>, part: &Part) -> Result<Vec<String>> {
    let (exact, mut names): (Vec<_>, Vec<_>) =
        choices.into_iter().partition(|choice| choice.contains('@'));
    let pending = project.pending_part(&names, part).await?;
    let cannot_ask = |cause| Failure::local(format!("cannot ask on the terminal: {cause}"));
    if !pending.changes.is_empty()
        && !ask(&pending, "Approve these changes?").map_err(cannot_ask)?
    {
        return Err(Failure::local("nothing was approved"));
    }
    names.retain(|name| pending.candidates.iter().all(|offered| offered.pin != *name));
    let shown = pending.candidates.iter().map(ToString::to_string).collect();
    Ok([exact, shown, names].concat())
}

fn ask(changes: &Changes, question: &str) -> io::Result<bool> {
    let report = changes.report(&Showing::default());
    if io::stdout().is_terminal() {
        let text = report.text(terminal::colour(&io::stdout()));
        terminal::page(&text).map_err(|unwritable| unwritable.0)?;
    } else {
        write!(io::stderr(), "{}", report.text(terminal::colour(&io::stderr())))?;
    }
    terminal::ask(question)
}
