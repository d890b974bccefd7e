//! `s3://bucket/prefix`, with the credentials and endpoint of the `AWS_*` variables.

mod keys;
mod transport;
mod variables;

use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::Bundle;
use npamp_net::Mappings;
pub(crate) use npamp_net::{Bucket, Uploaded};
use npamp_store::Loader;
use object_store::RetryConfig;
use object_store::path::Path;

use crate::publisher::Uploading;
use crate::{Earlier, Error, Misuse, Result};

pub(crate) fn open(
    url: &str,
    loader: Loader,
    cache_size: u64,
    mappings: Mappings,
) -> Result<Bucket> {
    let malformed = || Misuse::BucketUrl(url.into());
    let rest = url.strip_prefix("s3://").ok_or_else(malformed)?;
    let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
    if !variables::is_name(name) || prefix.len() > MAX_KEY_LEN {
        return Err(malformed().into());
    }
    let prefix = Path::parse(prefix).map_err(|_| malformed())?;
    // The default retries for three minutes, long after a consumer has given up.
    let retry =
        RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(3), ..Default::default() };
    let store = transport::configure(variables::read(std::env::vars_os())?)
        .with_bucket_name(name)
        .with_retry(retry)
        .build()
        .map_err(|error| Error::Bucket(Box::new(error)))?;
    Ok(Bucket::new(Arc::new(store), prefix, loader, cache_size, mappings))
}

/// As [`open`], to upload to it.
pub(crate) fn open_for_upload(url: &str, loader: Loader) -> Result<Bucket> {
    let bucket = open(url, loader, 0, Mappings::default())?;
    variables::require_conditional_writes(&variables::read(std::env::vars_os())?)?;
    Ok(bucket)
}

pub(crate) async fn upload(bucket: &Bucket, bundle: &Bundle, how: Uploading) -> Result<Uploaded> {
    let mut options = npamp_net::UploadOptions::default();
    options.prune = how.earlier == Earlier::Prune;
    options.force = how.is_forced;
    options.with_restricted = how.with_restricted;
    bucket.upload(bundle, options).await.map_err(failed)
}

/// Lists the bucket, and returns how many entries it has.
pub(crate) async fn refresh(bucket: &Bucket) -> Result<usize> {
    bucket.refresh().await.map_err(failed)
}

fn failed(error: npamp_store::Error) -> Error {
    match error {
        npamp_store::Error::Io { .. } => Error::Bucket(Box::new(error)),
        other => Error::Store(other),
    }
}

const MAX_KEY_LEN: usize = 1024;
