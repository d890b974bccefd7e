//! Stands in for `s3` in a build without it: no bucket can be opened.

use npamp_cc_doc::Bundle;
pub(crate) use npamp_net::Catalog as Bucket;
use npamp_net::Mappings;
use npamp_store::Loader;

use crate::publisher::Uploading;
use crate::{Misuse, Result};

pub(crate) struct Uploaded {
    pub(crate) objects: usize,
    pub(crate) new_objects: usize,
    pub(crate) pruned: usize,
}

pub(crate) fn open_for_upload(_: &str, _: Loader) -> Result<Bucket> {
    Err(Misuse::NoObjectStorage.into())
}

pub(crate) fn open(_: &str, _: Loader, _: u64, _: Mappings) -> Result<Bucket> {
    Err(Misuse::NoObjectStorage.into())
}

pub(crate) async fn upload(_: &Bucket, _: &Bundle, _: Uploading) -> Result<Uploaded> {
    Err(Misuse::NoObjectStorage.into())
}

pub(crate) async fn refresh(_: &Bucket) -> Result<usize> {
    Err(Misuse::NoObjectStorage.into())
}
