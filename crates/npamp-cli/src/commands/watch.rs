use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args};
use npamp_os::signals::Requests;
use npamp_sdk::report::Fetched;
use npamp_sdk::{Origin, Role, Settings, Wanted};

use crate::failure::{Failure, Result};
use crate::options::{Covering, Fetching, Target, Trust, values};
use crate::script::Hook;

#[derive(Args)]
#[command(group = ArgGroup::new("destination").required(true))]
pub(crate) struct Watch {
    /// The https:// URL of a document or an export, a local path, or a locator from `npamp serve` in quotes
    from: String,
    /// Keep one document in FILE
    #[arg(short, long, value_name = "FILE", group = "destination")]
    output: Option<PathBuf>,
    /// Keep the document and all its sources in DIR, as `npamp mirror` does
    #[arg(long, group = "destination")]
    dir: Option<PathBuf>,
    /// Follow the source with this id instead of the main document
    #[arg(long, value_name = "ID", conflicts_with = "dir")]
    source: Option<String>,
    /// Run this shell command after each update, with $NPAMP_UPDATED set to the file or folder
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
    /// Run this shell command before each change, with $NPAMP_CANDIDATE set and the JSON diff on its input; unless it exits 0, the old copy stays
    #[arg(long, value_name = "COMMAND", value_parser = values::script)]
    gate: Option<String>,
    /// How often to ask a web host
    #[arg(long, env = "NPAMP_POLL", value_name = "SECS", default_value = "60", value_parser = values::duration)]
    poll: Duration,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Watch {
    pub(crate) async fn run(self) -> Result {
        // While this is held, SIGHUP does not end the process.
        let _hangup = Requests::to_reload().map_err(Failure::local)?;
        let from: Origin = self.from.parse()?;
        let adjust = |settings: &mut Settings| {
            settings.poll = self.poll;
            settings.external = self.covering.external();
            self.fetching.apply(settings)
        };
        let mut consumer = self.target.consumer(&self.trust, adjust).await?;
        if let Some(script) = &self.gate {
            consumer =
                consumer.with_gate(crate::script::of_script(script.clone(), self.target.timeout));
        }
        if let Some(dir) = &self.dir {
            return self
                .follow(consumer.watch_mirror(from, dir).await?, dir, super::fetching::log)
                .await;
        }
        let file = self.output.clone().unwrap_or_default();
        let wanted = Wanted::in_file(self.source.clone().map_or(Role::Main, Role::Source), &file);
        let log = |fetched: &Fetched| tracing::info!("{}", fetched.document);
        self.follow(consumer.watch(from, wanted).await?, &file, log).await
    }

    async fn follow<T: Send + 'static>(
        &self,
        mut updates: npamp_sdk::Watch<T>,
        copy: &Path,
        log: impl Fn(&T),
    ) -> Result {
        let mut stop = Requests::to_stop().map_err(Failure::local)?;
        let mut hook = Hook::new(self.exec.as_deref(), copy, self.target.timeout);
        let outcome = loop {
            tokio::select! {
                biased;
                () = stop.next() => break Ok(()),
                never = hook.drive() => match never {},
                update = updates.next() => match update {
                    Some(Ok(report)) => log(&report),
                    Some(Err(error)) => break Err(error.into()),
                    None => break Ok(()),
                },
            }
            tokio::select! {
             () = stop.next() => break Ok(()),
             () = hook.trigger() => {}
            }
        };
        hook.stop().await;
        outcome
    }
}
