//! Opening, creating and renaming files.

use std::fs;
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{CWD, OFlags, RenameFlags, renameat_with};
use rustix::io::Errno;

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

/// Who may read something new. The user's own defaults restrict it further.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Readers {
    /// Only this user.
    Owner,
    /// Everyone.
    Anyone,
}

/// Creates a file to write, or fails if there is one.
pub fn create_new(path: &Path, readers: Readers) -> io::Result<File> {
    let mode = if readers == Readers::Owner { 0o600 } else { 0o666 };
    File::options().write(true).create_new(true).mode(mode).open(path)
}

/// Creates a folder, and those above it.
pub fn create_folders(dir: &Path, readers: Readers) -> io::Result<()> {
    let mode = if readers == Readers::Owner { 0o700 } else { 0o777 };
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

/// What a file or a folder was like at one moment.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Stamp {
    inode: u64,
    len: u64,
    /// The status change time, which no program can set.
    changed: Duration,
}

impl Stamp {
    /// File times move in steps of at most this, so two writes within one can share a stamp.
    pub const TICK: Duration = Duration::from_millis(20);
    /// The stamp of whatever `path` leads to, if anything.
    pub fn of(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        Some(Self { inode: found.ino(), len: found.len(), changed })
    }

    /// Whether a write right now could leave the stamp as it is.
    pub fn is_recent(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        now.abs_diff(self.changed) < Self::TICK
    }
}

const NO_WAIT: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY);
