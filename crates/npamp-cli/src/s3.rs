//! `s3://bucket/prefix`, with the credentials and endpoint of the `AWS_*` variables.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use npamp_net::Bucket;
use npamp_store::Loader;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{ClientConfigKey, RetryConfig};
use tokio::signal::unix::Signal;

use crate::failure::{Failure, Result};
use crate::options::values;

#[derive(Args)]
#[command(next_help_heading = "Object storage")]
pub(crate) struct Storage {
    /// The most octets of documents to keep in memory
    #[arg(long, env = "NPAMP_CACHE_SIZE", value_name = "SIZE", default_value = "256MiB", value_parser = values::size)]
    cache_size: u64,
    /// How often to list the bucket for changes
    #[arg(long, env = "NPAMP_POLL", value_name = "SECS", default_value = "2", value_parser = values::duration)]
    poll: Duration,
}

impl Storage {
    /// Lists the bucket now, then regularly and on SIGHUP.
    pub(crate) async fn open(
        &self,
        url: &str,
        loader: Loader,
        mut hangup: Signal,
    ) -> Result<Bucket> {
        let (bucket, poll) = (bucket(url, loader, self.cache_size)?, self.poll);
        match bucket.refresh().await.map_err(failed)? {
            0 => tracing::warn!("{url} has no documents yet"),
            entries => tracing::info!(entries, "listed {url}"),
        }
        let followed = bucket.clone();
        tokio::spawn(async move {
            let mut was_up = true;
            loop {
                let _ = tokio::time::timeout(poll, hangup.recv()).await;
                let outcome = followed.refresh().await;
                match (std::mem::replace(&mut was_up, outcome.is_ok()), outcome) {
                    (true, Err(error)) => tracing::warn!("only what is cached is served: {error}"),
                    (false, Ok(_)) => tracing::info!("the store answers again"),
                    _ => {}
                }
            }
        });
        Ok(bucket)
    }
}

pub(crate) fn bucket(url: &str, loader: Loader, cache_size: u64) -> Result<Bucket> {
    let usage = || Failure::usage(format!("{url:?} is not of the form s3://bucket/prefix"));
    let rest = url.strip_prefix("s3://").ok_or_else(usage)?;
    let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    let prefix = Path::parse(prefix).ok().filter(|_| !name.is_empty()).ok_or_else(usage)?;
    // The default retries for three minutes, long after a consumer has given up.
    let retry =
        RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(3), ..Default::default() };
    let builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retry);
    let builder =
        builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ConnectTimeout), "2s");
    let store =
        builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), "10s").build();
    Ok(Bucket::new(Arc::new(store.map_err(failed)?), prefix, loader, cache_size))
}

pub(crate) fn failed(error: impl std::fmt::Display) -> Failure {
    Failure::local(error).hint(
        "check the bucket, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT; plain HTTP needs AWS_ALLOW_HTTP=true",
    )
}
