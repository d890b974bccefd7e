use std::io::{self, IsTerminal, Write};

use clap::Args;
use npamp_sdk::Project;
use npamp_sdk::report::Approved;

use crate::failure::{Failure, Result};

#[derive(Args)]
pub(crate) struct Approve {
    /// A pin, with the digest that `npamp diff` printed. Without it, a terminal is shown the changes and asked
    #[arg(required = true, value_name = "NAME[@DIGEST]")]
    pins: Vec<String>,
}

impl Approve {
    pub(crate) async fn run(self) -> Result {
        let project = Project::find(".")?.with_settings(crate::options::default_settings());
        let is_attended = io::stdin().is_terminal();
        let choices = if is_attended { confirm(&project, self.pins).await? } else { self.pins };
        for Approved { pin, digest, entry, .. } in project.approve(&choices).await? {
            match digest {
                Some(digest) => tracing::info!("approved {pin}@{digest}"),
                None => tracing::info!("removed {pin}, which npamp.toml no longer has"),
            }
            super::add::log_entry(&project, entry.as_deref());
        }
        Ok(())
    }
}

/// Asks about each choice without a digest, since a scheduled `diff` may have left that candidate.
///
/// It gives the choices back with the digests that were shown, so nothing else can take their place.
async fn confirm(project: &Project, choices: Vec<String>) -> Result<Vec<String>> {
    let (mut exact, mut names): (Vec<_>, Vec<_>) =
        choices.into_iter().partition(|choice| choice.contains('@'));
    let pending = project.pending(&names).await?;
    if !pending.changes.is_empty() {
        let shown = super::diff::changes_as_text(&pending, &io::stderr());
        if !ask(&shown)
            .map_err(|cause| Failure::local(format!("cannot ask on the terminal: {cause}")))?
        {
            return Err(Failure::local("nothing was approved"));
        }
    }
    names.retain(|name| pending.candidates.iter().all(|offered| offered.pin != *name));
    exact.extend(
        pending.candidates.iter().map(|offered| format!("{}@{}", offered.pin, offered.digest)),
    );
    Ok([exact, names].concat())
}

fn ask(changes: &str) -> io::Result<bool> {
    write!(io::stderr(), "{changes}\nApprove these changes? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}
