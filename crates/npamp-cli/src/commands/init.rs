use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use npamp_sdk::Project;
use npamp_sdk::report::Guarded;
use npamp_sdk::wire::Printable;

use crate::failure::{Failure, Result};
use crate::options::Pinning;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Init {
    /// Take the servers of this host's file too, such as Claude Desktop's
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Run the servers and fetch the skills without asking
    #[arg(long)]
    allow_command: bool,
    #[command(flatten)]
    pinning: Pinning,
}

impl Init {
    pub(crate) async fn run(self) -> Result {
        let project = self.pinning.apply(Project::find_or_new(".")?).await?;
        let plan = project.plan(&self.config).await?;
        let actions = plan.actions();
        if !actions.is_empty() {
            self.confirm(&actions)?;
        }
        let was_guarded = plan.guarded();
        let program = std::env::current_exe().map_err(Failure::local)?;
        let outcome = project.init(plan, &program).await?;

        for Guarded { pin, files, kept_in, .. } in &outcome.done {
            if !kept_in.is_empty() {
                tracing::info!(
                    "{pin} is pinned in {}; update it with npamp from now on",
                    Printable(kept_in.join(" and "))
                );
                continue;
            }
            let places =
                String::from_iter(files.iter().map(|file| format!(" {}", Printable(file))));
            tracing::info!(
                "{pin} is pinned, and guarded{}{places}",
                if files.is_empty() { "" } else { " in" }
            );
        }
        if !outcome.done.is_empty() {
            tracing::info!(
                "read what is pinned, commit it with npamp.toml, npamp.lock and the hosts' files, and restart your hosts"
            );
        } else if was_guarded > 0 && outcome.failures.is_empty() {
            tracing::info!("every server is guarded already, and every skill pinned");
        }
        Failure::report_each(outcome.failures)
    }

    fn confirm(&self, actions: &[(&str, String)]) -> Result {
        let lines = actions.iter().map(|(pin, action)| format!("  {pin}: {}\n", Printable(action)));
        let listing = format!("To pin these, npamp will:\n{}", String::from_iter(lines));
        io::stderr().write_all(listing.as_bytes()).map_err(Failure::local)?;
        if self.allow_command {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            return Err(Failure::local(
                "there is no terminal to ask on, so nothing was changed; if you agree, pass --allow-command",
            ));
        }
        match terminal::ask("Go on?").map_err(Failure::local)? {
            true => Ok(()),
            false => Err(Failure::local("nothing was changed")),
        }
    }
}
