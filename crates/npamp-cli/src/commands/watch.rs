use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use futures_util::{Stream, StreamExt};
use npamp_cc_doc::Role;
use npamp_net::{ConnectError, Error};
use npamp_store::write_file;
use npamp_trust::Verified;

use crate::daemon::Stop;
use crate::failure::{Failure, Result};
use crate::options::{Target, Trust};
use crate::report;

#[derive(Args)]
#[command(group = ArgGroup::new("destination").required(true))]
pub(crate) struct Watch {
    /// The line that `npamp serve` printed, in quotes
    locator: String,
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
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    target: Target,
}

impl Watch {
    pub(crate) async fn run(self) -> Result {
        let (dial, policy) = (self.target.dial(&self.locator)?, self.trust.policy()?);
        let (client, locator) = (dial.client(), dial.locator.clone());
        if let Some(dir) = &self.dir {
            let store = |all: &_| super::mirror::store(dir, &*dial.mapping, &policy, all);
            return self.follow(client.watch_all(locator, policy.clone()), dir, store).await;
        }
        let (role, file) = (
            self.source.clone().map_or(Role::Main, Role::Source),
            self.output.clone().unwrap_or_default(),
        );
        let store = |document: &Verified| {
            let _history = Trust::admit(&policy, document)?;
            write_file(&file, document.octets())?;
            report::log(document);
            Ok(())
        };
        self.follow(client.watch(locator, role, policy.clone()), &file, store).await
    }

    async fn follow<T>(
        &self,
        mut updates: impl Stream<Item = std::result::Result<T, Error>> + Unpin,
        path: &Path,
        store: impl Fn(&T) -> Result,
    ) -> Result {
        let (mut stop, mut started, mut last_warning) = (Stop::listen()?, false, String::new());
        let following = async {
            while let Some(update) = updates.next().await {
                // Waiting mends none of these.
                let is_fatal = match &update {
                    Err(Error::Locator(_)) => true,
                    Err(Error::Connect(ConnectError::WrongPeer { .. })) => !started,
                    _ => false,
                };
                match update.map_err(Failure::from).and_then(|update| store(&update)) {
                    Err(failure) if is_fatal || failure.is_local() => return Err(failure),
                    Err(failure) if failure.message() == last_warning => {}
                    Err(failure) => {
                        last_warning = failure.message().to_owned();
                        tracing::warn!(
                            "{last_warning}; {} stays as it is, and this keeps trying",
                            path.display()
                        );
                    }
                    Ok(()) => {
                        (started, last_warning) = (true, String::new());
                        self.exec(path).await;
                    }
                }
            }
            Ok(())
        };
        tokio::select! {
            outcome = following => outcome,
            () = stop.next() => Ok(()),
        }
    }

    async fn exec(&self, path: &Path) {
        let Some(command) = &self.exec else { return };
        match tokio::process::Command::new("sh")
            .args(["-c", command])
            .env("NPAMP_UPDATED", path)
            .status()
            .await
        {
            Ok(status) if status.success() => {}
            Ok(status) => tracing::warn!("--exec ended with {status}"),
            Err(error) => tracing::warn!("--exec did not start: {error}"),
        }
    }
}
