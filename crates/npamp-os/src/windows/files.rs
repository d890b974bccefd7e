//! Opening, creating and renaming files.

use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use windows_permissions::constants::{SeObjectType, SecurityInformation};
use windows_permissions::wrappers::SetSecurityInfo;
use windows_permissions::{LocalBox, SecurityDescriptor};

use crate::files::Readers;

/// Tells a file from most others. Only an open file has its number, so this is when it was created.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct FileId(u64);

impl FileId {
    /// That of the file that was `found`.
    pub fn of(found: &Metadata) -> Self {
        Self(found.creation_time())
    }
}

/// Whether `path` leads to the open `file`.
pub fn is_named(file: &File, path: &Path) -> io::Result<bool> {
    let number = |file: &File| {
        winapi_util::file::information(file).map(|it| (it.volume_serial_number(), it.file_index()))
    };
    let Ok(named) = open(path, FILE_READ_ATTRIBUTES) else { return Ok(false) };
    Ok(number(file)? == number(&named)?)
}

/// The absolute path that `path` leads to, with no link in it.
///
/// It lacks the prefix `\\?\`, which few programs take. The standard library adds that to a long path.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    let Some(rest) = real.to_str().and_then(|it| it.strip_prefix(r"\\?\")) else { return Ok(real) };
    Ok(match rest.strip_prefix(r"UNC\") {
        Some(share) => format!(r"\\{share}").into(),
        None if rest.get(1..2) == Some(":") => rest.into(),
        None => real,
    })
}

/// Opens a folder.
pub fn open_folder(dir: &Path) -> io::Result<File> {
    open(dir, FILE_READ_ATTRIBUTES)
}

/// The file to lock in place of the folder `dir`, since a folder cannot be locked. Each user has their own.
pub fn stand_in_for_lock(dir: &Path) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    real_path(dir).ok()?.hash(&mut hasher);
    Some(std::env::temp_dir().join(format!("npamp-{:016x}.lock", hasher.finish())))
}

/// Returns once the file at `path` is on disk, unless it is marked as read-only.
pub fn sync(path: &Path) -> io::Result<()> {
    match File::options().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        opened => opened?.sync_all(),
    }
}

/// Returns once `file` is on disk.
pub fn sync_open(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Renames a file or a folder. A file that is there is replaced in one step.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    despite_readers(to, || fs::rename(from, to))
}

/// Makes a `change` that removes or replaces `path`.
///
/// Most readers forbid that while they have a file open, as a virus scanner does, so this waits a while for them.
pub fn despite_readers(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let started = Instant::now();
    loop {
        let Err(error) = change() else { return Ok(()) };
        if !matches!(
            error.raw_os_error(),
            Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_DIR_NOT_EMPTY)
        ) {
            return Err(error);
        }
        if started.elapsed() > PATIENCE {
            let cause = format!(
                "{error}; close any program that has {} open",
                crate::files::with_slashes(path)
            );
            return Err(io::Error::new(ErrorKind::ResourceBusy, cause));
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
}

/// Creates a file to write, or fails if there is one. Unless it is private, its folder says who may read it.
pub fn create_new(path: &Path, readers: Readers) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true);
    if readers != Readers::Owner {
        return options.open(path);
    }
    // Nobody can open it to read in the moment before it is private.
    options.access_mode(GENERIC_WRITE | WRITE_DAC | READ_CONTROL | FILE_READ_ATTRIBUTES);
    let mut file = options.share_mode(FILE_SHARE_DELETE).open(path)?;
    make_private(&mut file).inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok(file)
}

/// Creates a folder, and those above it.
pub fn create_folders(dir: &Path, readers: Readers) -> io::Result<()> {
    let is_new = !dir.exists();
    fs::create_dir_all(dir)?;
    if is_new && readers == Readers::Owner {
        make_private(&mut open(dir, WRITE_DAC | READ_CONTROL)?)?;
    }
    Ok(())
}

/// No file in a folder is a pipe here, so these are the usual options.
pub fn without_waiting() -> OpenOptions {
    File::options()
}

/// Options with which a link is opened itself, and not followed.
pub fn without_waiting_or_link() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    options
}

/// Standard input without a buffer, which would keep a copy of what is read.
pub fn unbuffered_input() -> io::Result<File> {
    Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
}

/// Windows cannot exchange two folders.
pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Renames a file, or fails with [`ErrorKind::AlreadyExists`].
pub fn rename_if_free(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to)?;
    fs::remove_file(from)
}

/// Whether an exchange or a hard link failed because the file system has none.
pub fn is_unsupported(error: &io::Error) -> bool {
    error.kind() == ErrorKind::Unsupported
}

/// The time of the last write. Unlike Unix's time of the last change, a program can set it.
pub(crate) fn changed_at(found: &Metadata) -> Duration {
    found.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

/// Opens a file or a folder with just these rights.
fn open(path: &Path, rights: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// Gives all rights to this user and the system, and takes none from the folder above.
fn make_private(file: &mut File) -> io::Result<()> {
    let user = windows_permissions::utilities::current_process_sid()?;
    let rights = format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)");
    let descriptor: LocalBox<SecurityDescriptor> = rights.parse()?;
    let parts = SecurityInformation::Dacl | SecurityInformation::ProtectedDacl;
    SetSecurityInfo(file, SeObjectType::SE_FILE_OBJECT, parts, None, None, descriptor.dacl(), None)
}

const PATIENCE: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(25);

// From winnt.h, winbase.h and winerror.h.
const GENERIC_WRITE: u32 = 0x4000_0000;
const READ_CONTROL: u32 = 0x0002_0000;
const WRITE_DAC: u32 = 0x0004_0000;
const FILE_READ_ATTRIBUTES: u32 = 0x80;
const FILE_SHARE_DELETE: u32 = 0x4;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_DIR_NOT_EMPTY: i32 = 145;
