use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use clap::Args;
use npamp_cc_doc::{DocumentSet, Error, Mapping, Role, Route};
use npamp_crypto::{PeerHandle, Registry};
use npamp_net::Receiver;
use npamp_store::{Destination, layout};
use npamp_trust::{Context, Policy};

use crate::failure::{Failure, Result};
use crate::options::{Listen, MappingOption, Trust, values};
use crate::report;

#[derive(Args)]
pub(crate) struct Receive {
    /// The folder to store in, which `npamp serve` can serve
    dir: PathBuf,
    /// A peer that may push, as its `npamp id` prints it
    #[arg(
        long,
        env = "NPAMP_ALLOW",
        value_name = "HANDLE",
        value_delimiter = ',',
        required = true
    )]
    allow: Vec<PeerHandle>,
    #[command(flatten)]
    format: MappingOption,
    /// The most octets in one document and its proofs
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "64MiB", value_parser = values::size)]
    max_size: u64,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    listen: Listen,
}

struct Inbox {
    dir: PathBuf,
    mapping: Arc<dyn Mapping>,
    policy: Policy,
}

impl Receive {
    pub(crate) async fn run(self) -> Result {
        let (mapping, policy) = (self.format.mapping, self.trust.policy()?);
        let route = Route::new(mapping.clone(), self.listen.agreement(&*mapping)?)
            .map_err(Failure::usage)?;
        let mut config = self.listen.config(self.max_size)?;
        config.session.peers = Some(self.allow);
        Destination::new(&self.dir, &*mapping).prepare()?;
        self.listen.run(config.receive(route, Inbox { dir: self.dir, mapping, policy })).await
    }
}

impl Receiver for Inbox {
    fn store(
        &self,
        peer: PeerHandle,
        role: Role,
        set: DocumentSet,
    ) -> std::result::Result<(), Error> {
        let (mapping, registry) = (&*self.mapping, Registry::default());
        layout::document_path(mapping, &role, &set)
            .map_err(|error| Error::not_delivered(error.to_string()))?;
        let document =
            self.policy.verify(set, &role, &Context::new(mapping, &registry, SystemTime::now()));
        let document =
            document.map_err(|refusal| Error::safety_policy(format!("not trusted: {refusal}")))?;
        let stored = Trust::admit(&self.policy, &document).and_then(|_history| {
            Ok(Destination::new(&self.dir, mapping).store(&role, document.set())?)
        });
        match stored {
            Ok(()) => {
                tracing::info!(%peer, "stored {}", report::summary(&document));
                Ok(())
            }
            Err(failure) if failure.is_local() => {
                tracing::error!(%peer, "{}", failure.message());
                Err(Error::not_delivered("the receiver cannot store it; its log has the cause"))
            }
            Err(rollback) => Err(Error::safety_policy(rollback.message())),
        }
    }
}
