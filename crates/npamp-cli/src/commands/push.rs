use std::path::PathBuf;

use clap::Args;
use npamp_cc_doc::Emitter;
use npamp_net::Remote;
use npamp_store::Loader;

use crate::failure::{Failure, Result};
use crate::options::{Proving, Target, values};

#[derive(Args)]
pub(crate) struct Push {
    /// The document, or its folder
    path: PathBuf,
    /// The line that `npamp receive` printed, in quotes
    locator: String,
    /// Send each document as one notification, without proofs; nothing confirms it
    #[arg(long)]
    notify: bool,
    /// Use FILE as the source with this id, instead of searching
    #[arg(long, value_name = "ID=FILE", value_parser = values::source_file)]
    source_file: Vec<(String, String)>,
    #[command(flatten)]
    proving: Proving,
    #[command(flatten)]
    target: Target,
}

impl Push {
    pub(crate) async fn run(self) -> Result {
        let dial = self.target.dial(&self.locator)?;
        if dial.locator.entry.is_some() || dial.locator.opaque {
            return Err(Failure::usage("a push has no catalog entry and no Class OPAQUE")
                .hint("use the line that `npamp receive` printed"));
        }
        let mut loader = Loader::shared(dial.mapping.clone());
        (loader.source_files, loader.max_size) =
            (self.source_file.iter().cloned().collect(), self.target.max_size);
        let loaded = self
            .proving
            .apply(loader, &dial.config.session.identities)?
            .load_path(&self.path)?
            .fresh()?;
        super::warn_all(&loaded.warnings);
        let unfit = loaded.bundle.sets().find(|(_, set)| {
            !set.proofs().is_empty() || set.octets().len() > Emitter::MAX_NOTIFY_LEN
        });
        if let Some((role, _)) = unfit.filter(|_| self.notify) {
            let message = format!(
                "{} has proofs or more than 500 KiB, which a notification cannot carry",
                loaded.files[&role]
            );
            return Err(Failure::usage(message).hint("push without --notify"));
        }
        let push = async |remote: &Remote| {
            // The main document goes last, so that a failure leaves none that lacks its sources.
            let sets = || loaded.bundle.sets();
            for (role, set) in sets().skip(1).chain(sets().take(1)) {
                if self.notify {
                    remote.notify(set.clone()).await?;
                } else {
                    remote.push(set.clone()).await?;
                    tracing::info!(
                        "the receiver stored {}, with {} proofs",
                        loaded.files[&role],
                        set.proofs().len()
                    );
                }
            }
            if self.notify {
                remote.association().close().await?;
                tracing::info!("sent; nothing confirms that a notification was stored");
            }
            Ok(())
        };
        dial.run(push, |_, ()| Ok(())).await
    }
}
