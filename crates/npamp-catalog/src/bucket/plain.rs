//! Reading an entry from its plain copies, as from a folder.

use bytes::Bytes;
use npamp_cc_doc::Proof;
use npamp_crypto::ProofAlg;
use npamp_store::export::Claim;
use npamp_store::{Error, Files, layout};
use tokio::runtime::Handle;

use super::objects::{Objects, Prefix, in_parallel};

/// A listing whose objects are read on request, from a thread that may block.
pub(super) struct Plain {
    prefix: Prefix,
    objects: Objects,
    runtime: Handle,
}

impl Plain {
    pub(super) fn new(prefix: Prefix, objects: Objects) -> Self {
        Self { prefix, objects, runtime: Handle::current() }
    }
}

impl Files for Plain {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        let start = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let paths = self.objects.range(start.clone()..).map(|(path, _)| path);
        let below = paths.map_while(|path| path.strip_prefix(&start));
        Ok(below.filter(|name| !name.contains('/')).map(String::from).collect())
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let found = self.runtime.block_on(self.prefix.read(path, limit))?;
        Ok(found.ok_or_else(|| Error::Unstable(self.show(path)))?.octets)
    }

    fn show(&self, path: &str) -> String {
        self.prefix.show(path)
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        let is_same = self.runtime.block_on(self.prefix.list())? == self.objects;
        if is_same { Ok(()) } else { Err(Error::Unstable(self.show(""))) }
    }
}

/// The release of the plain copies, whose main document has one of the names `mains`.
pub(super) async fn claim(
    prefix: &Prefix,
    objects: &Objects,
    mains: &[&str],
) -> Result<Option<Claim>, Error> {
    let releases: Vec<String> = mains.iter().map(|main| layout::release_name(main)).collect();
    let mut reads = Vec::new();
    for (path, meta) in objects {
        let Some(alg) = layout::statement_kind(path) else { continue };
        let is_another_release = alg == ProofAlg::RELEASE
            && !releases.iter().any(|release| release.eq_ignore_ascii_case(path));
        if path.contains('/') || is_another_release || meta.size > MAX_STATEMENT_LEN {
            continue;
        }
        reads.push(async move {
            let found = prefix.read(path, MAX_STATEMENT_LEN).await?;
            Ok(found.map(|found| Proof::new(alg, found.octets)))
        });
    }
    reads.truncate(MAX_STATEMENTS);
    let proofs: Vec<Proof> = in_parallel(reads).await?.into_iter().flatten().collect();
    Ok(Claim::of(&proofs))
}

const MAX_STATEMENT_LEN: u64 = 1 << 20;
/// A document has at most as many proofs.
const MAX_STATEMENTS: usize = 255;
