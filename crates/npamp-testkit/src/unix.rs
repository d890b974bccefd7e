//! What only Unix has. These build everywhere, so that a test which calls one can show as ignored on Windows.

#[cfg(not(unix))]
pub use absent::*;
#[cfg(unix)]
pub use present::*;

#[cfg(unix)]
mod present {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    pub use std::os::unix::fs::{chown, symlink};
    use std::path::Path;

    /// The mode, owner and group of what `path` leads to.
    pub fn access(path: &Path) -> [u32; 3] {
        let found = fs::metadata(path).unwrap();
        [found.mode() & 0o7777, found.uid(), found.gid()]
    }

    /// The number by which `/dev/fd` has it.
    pub fn descriptor(pipe: &std::io::PipeReader) -> i32 {
        std::os::fd::AsRawFd::as_raw_fd(pipe)
    }

    /// Sets its mode.
    pub fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
}

#[cfg(not(unix))]
#[expect(missing_docs, reason = "each is described with its twin")]
mod absent {
    use std::io;
    use std::path::Path;

    pub fn symlink(_target: impl AsRef<Path>, _link: impl AsRef<Path>) -> io::Result<()> {
        panic!("this test needs symbolic links")
    }

    pub fn chown(_path: &Path, _owner: Option<u32>, _group: Option<u32>) -> io::Result<()> {
        panic!("this test needs modes")
    }

    pub fn access(_path: &Path) -> [u32; 3] {
        panic!("this test needs modes")
    }

    pub fn descriptor(_pipe: &io::PipeReader) -> i32 {
        panic!("this test needs /dev/fd")
    }

    pub fn set_mode(_path: &Path, _mode: u32) {
        panic!("this test needs modes")
    }
}

/// The mode of what `path` leads to.
pub fn mode(path: &std::path::Path) -> u32 {
    access(path)[0]
}
