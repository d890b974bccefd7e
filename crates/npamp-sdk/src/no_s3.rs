//! Stands in for `s3` in a build without it: no bucket can be opened.

use npamp_cc_doc::Bundle;
pub(crate) use npamp_net::Catalog as Bucket;
use npamp_store::Loader;

use crate::{Misuse, Result};

pub(crate) fn open(_: &str, _: Loader, _: u64) -> Result<Bucket> {
    Err(Misuse::NoObjectStorage.into())
}

pub(crate) async fn upload(_: &Bucket, _: &Bundle) -> Result<()> {
    Err(Misuse::NoObjectStorage.into())
}

pub(crate) async fn refresh(_: &Bucket) -> Result<usize> {
    Err(Misuse::NoObjectStorage.into())
}
