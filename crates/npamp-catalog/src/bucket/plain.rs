//! Reading an entry from its plain copies, as from a folder.

use bytes::Bytes;
use npamp_store::{Error, Files};
use tokio::runtime::Handle;

use super::objects::{Objects, Prefix};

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
