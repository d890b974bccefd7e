//! `s3://bucket/prefix`, with the credentials and endpoint of the `AWS_*` variables.

use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::Bundle;
pub(crate) use npamp_net::Bucket;
use npamp_store::Loader;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{ClientConfigKey, RetryConfig};

use crate::{Error, Misuse, Result};

pub(crate) fn open(url: &str, loader: Loader, cache_size: u64) -> Result<Bucket> {
    let malformed = || Misuse::BucketUrl(url.into());
    let rest = url.strip_prefix("s3://").ok_or_else(malformed)?;
    let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    if name.is_empty() {
        return Err(malformed().into());
    }
    let prefix = Path::parse(prefix).map_err(|_| malformed())?;
    // The default retries for three minutes, long after a consumer has given up.
    let retry =
        RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(3), ..Default::default() };
    let store = AmazonS3Builder::from_env()
        .with_bucket_name(name)
        .with_retry(retry)
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ConnectTimeout), "2s")
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), "10s")
        .build()
        .map_err(failed)?;
    Ok(Bucket::new(Arc::new(store), prefix, loader, cache_size))
}

pub(crate) async fn upload(bucket: &Bucket, bundle: &Bundle) -> Result<()> {
    bucket.upload(bundle).await.map_err(failed)
}

/// Lists the bucket, and returns how many entries it has.
pub(crate) async fn refresh(bucket: &Bucket) -> Result<usize> {
    bucket.refresh().await.map_err(failed)
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Bucket(Box::new(error))
}
