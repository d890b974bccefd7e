//! Opening, creating and renaming files.

use std::fs;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{CWD, OFlags, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::files::Readers;

/// Which file it is, whatever names it has. A later file may get the same.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    /// That of the file that was `found`.
    pub fn of(found: &Metadata) -> Self {
        Self { device: found.dev(), inode: found.ino() }
    }
}

/// Whether `path` leads to the open `file`.
pub fn is_named(file: &File, path: &Path) -> io::Result<bool> {
    let own = FileId::of(&file.metadata()?);
    Ok(path.metadata().is_ok_and(|named| FileId::of(&named) == own))
}

/// The absolute path that `path` leads to, with no link in it.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Opens a folder, to sync it or to set its owner.
pub fn open_folder(dir: &Path) -> io::Result<File> {
    File::open(dir)
}

/// The file to lock in place of the folder `dir`, where a folder cannot be locked.
pub fn stand_in_for_lock(_dir: &Path) -> Option<PathBuf> {
    None
}

/// Returns once the file at `path` is on disk.
pub fn sync(path: &Path) -> io::Result<()> {
    sync_open(&File::open(path)?)
}

/// Returns once `file` is on disk.
pub fn sync_open(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS that is F_FULLFSYNC, which SMB lacks.
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        outcome => outcome,
    }
}

/// Renames a file or a folder. A file that is there is replaced in one step.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Makes a `change` that removes or replaces `path`. No reader can hold that up here.
pub fn despite_readers(_path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    change()
}

/// Creates a file to write, or fails if there is one.
pub fn create_new(path: &Path, readers: Readers) -> io::Result<File> {
    let mode = if readers == Readers::Anyone { 0o666 } else { 0o600 };
    File::options().write(true).create_new(true).mode(mode).open(path)
}

/// Creates a folder, and those above it.
pub fn create_folders(dir: &Path, readers: Readers) -> io::Result<()> {
    let mode = if readers == Readers::Anyone { 0o777 } else { 0o700 };
    DirBuilder::new().recursive(true).mode(mode).create(dir)
}

/// Options with which opening a pipe or a terminal returns at once.
pub fn without_waiting() -> OpenOptions {
    with_flags(NO_WAIT)
}

/// As [`without_waiting`], and a link fails.
pub fn without_waiting_or_link() -> OpenOptions {
    with_flags(NO_WAIT.union(OFlags::NOFOLLOW))
}

/// Standard input without a buffer, which would keep a copy of what is read.
pub fn unbuffered_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Gives each of two folders the other's name, in one step.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

/// Renames a file, or fails with [`ErrorKind::AlreadyExists`].
pub fn rename_if_free(from: &Path, to: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

/// Whether an exchange or a hard link failed because the file system has none.
pub fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
        || Errno::from_io_error(error) == Some(Errno::NOTSUP)
}

fn with_flags(flags: OFlags) -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(flags.bits().cast_signed());
    options
}

/// The status change time, which no program can set.
pub(crate) fn changed_at(found: &Metadata) -> Duration {
    Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
}

const NO_WAIT: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY);
