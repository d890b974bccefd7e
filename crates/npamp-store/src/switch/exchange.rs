//! Building a folder's successor beside it, and exchanging the two.
//!
//! The successor holds [`FLAG`] until its predecessor is gone. So after a crash the flag tells
//! what lies beside the folder: the predecessor if the folder has it, and else a half-built successor.
//! The flag also lists what the change replaced, which must not be carried over from the predecessor.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use npamp_model::Format;
use npamp_wire::Printable;

use super::predecessor::{FLAG, Linked, Predecessor};
use crate::Error;
use crate::commit::{MAX_RECORD_LEN, Record};
use crate::lock::LOCK;
use crate::plan::Plan;
use crate::read::{entries, is_absent, is_folder, parent, read_if_present};
use crate::write::{remove, sync_folder};
use crate::writer::Writer;

/// Gives each of two folders the other's name, in one step.
pub(super) type Exchange = fn(&Path, &Path) -> io::Result<()>;

pub(super) enum Outcome {
    Done,
    /// Nothing was changed, since this folder cannot be exchanged.
    Unavailable(io::Error),
}

/// A stored folder whose lock the caller holds, and the call that exchanges it.
pub(crate) struct Switch<'a> {
    /// Its canonical path.
    pub(super) dir: &'a Path,
    pub(super) mapping: &'a dyn Format,
    pub(super) exchange: Exchange,
}

impl<'a> Switch<'a> {
    pub(crate) fn new(dir: &'a Path, mapping: &'a dyn Format) -> Self {
        Self { dir, mapping, exchange: npamp_os::files::exchange }
    }
}

pub(super) fn apply(switch: &Switch<'_>, plan: &Plan) -> Result<Outcome, Error> {
    let staging = staging_of(switch.dir);
    let linked = match build_and_exchange(switch, &staging, plan) {
        Ok(linked) => linked,
        Err(stop) => {
            // If this fails, the next run tries again.
            let _ = remove(&staging);
            return match stop {
                Stop::Unavailable(cause) => Ok(Outcome::Unavailable(cause)),
                Stop::Failed(cause) => Err(Error::io("write", switch.dir)(cause)),
            };
        }
    };
    sync_folder(parent(switch.dir)).map_err(Error::io("switch the folder", switch.dir))?;
    if let Err(error) = retire(switch, &staging, &linked) {
        tracing::warn!("{}; the next change tries again", Printable(error));
    }
    Ok(Outcome::Done)
}

pub(super) fn recover(switch: &Switch<'_>) -> Result<(), Error> {
    let staging = staging_of(switch.dir);
    if switch.dir.join(FLAG).exists() {
        return retire(switch, &staging, &read_flag(switch.dir)?);
    }
    remove(&staging).map_err(Error::io("remove", &staging))
}

/// Why a folder was not exchanged.
enum Stop {
    Unavailable(io::Error),
    Failed(io::Error),
}

impl Stop {
    /// Sorts the failure of a step that some places never allow.
    fn of_step(error: io::Error) -> Self {
        let is_unavailable = match error.kind() {
            // The parent may not be written.
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => true,
            // The folder is a mount point, or in a lower layer of an overlay.
            ErrorKind::CrossesDevices | ErrorKind::ResourceBusy => true,
            _ => npamp_os::files::is_unsupported(&error),
        };
        if is_unavailable { Self::Unavailable(error) } else { Self::Failed(error) }
    }
}

fn build_and_exchange(switch: &Switch<'_>, staging: &Path, plan: &Plan) -> Result<Linked, Stop> {
    let mut writer =
        Writer::beside(switch.dir, staging, plan.write.len()).map_err(Stop::of_step)?;
    try_exchange(switch, staging).map_err(Stop::of_step)?;
    // The lock must stay the same file, or a second writer could start.
    fs::hard_link(switch.dir.join(LOCK), staging.join(LOCK)).map_err(Stop::of_step)?;

    write_flag(staging, plan).map_err(Stop::Failed)?;
    let linked = link_kept(switch.dir, staging, plan, &mut writer).map_err(Stop::Failed)?;
    plan.carry_out(switch.dir, writer).map_err(Stop::Failed)?;
    (switch.exchange)(staging, switch.dir).map_err(Stop::of_step)?;
    Ok(linked)
}

fn write_flag(staging: &Path, plan: &Plan) -> io::Result<()> {
    let replaced = Record { drop: plan.drop.iter().chain(plan.write.keys()).cloned().collect() };
    let mut flag = File::create_new(staging.join(FLAG))?;
    flag.write_all(&replaced.to_json())?;
    npamp_os::files::sync_open(&flag)
}

/// An empty one lists nothing.
fn read_flag(dir: &Path) -> Result<Linked, Error> {
    let json = read_if_present(&dir.join(FLAG), MAX_RECORD_LEN)?.unwrap_or_default();
    let mut linked = Linked::default();
    for path in Record::from_json(&json).map(|record| record.drop).unwrap_or_default() {
        linked.leave_out(path.into());
    }
    Ok(linked)
}

/// Exchanges two empty folders, so that a file system that cannot is known before the work is done.
fn try_exchange(switch: &Switch<'_>, staging: &Path) -> io::Result<()> {
    let one = staging.join("one");
    let other = staging.join("other");
    fs::create_dir(&one)?;
    fs::create_dir(&other)?;
    (switch.exchange)(&one, &other)?;
    fs::remove_dir(one)?;
    fs::remove_dir(other)
}

/// Gives each file that the plan keeps a second name in the successor.
fn link_kept(
    dir: &Path,
    staging: &Path,
    plan: &Plan,
    writer: &mut Writer<'_>,
) -> io::Result<Linked> {
    let mut linked = Linked::default();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in entries(&dir.join(&folder))?.unwrap_or_default() {
            let path = folder.join(entry.file_name());
            if path == Path::new(LOCK) || !plan.keeps(&path.to_string_lossy()) {
                linked.leave_out(path);
                continue;
            }
            if is_folder(&entry.path()) {
                writer.folder(&path)?;
                linked.add_folder(path.clone());
                folders.push(path);
                continue;
            }
            let link = staging.join(&path);
            match fs::hard_link(entry.path(), &link) {
                Ok(()) => linked.add_file(path, &fs::symlink_metadata(link)?),
                // Another program has just removed it.
                Err(error) if is_absent(&error) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(linked)
}

/// Empties and removes the predecessor, and then the flag.
fn retire(switch: &Switch<'_>, old: &Path, linked: &Linked) -> Result<(), Error> {
    let failed = Error::io("remove the previous folder", old);
    if is_folder(old) {
        let predecessor = Predecessor { old, new: switch.dir, mapping: switch.mapping, linked };
        predecessor.retire().map_err(&failed)?;
    }
    remove(&switch.dir.join(FLAG)).map_err(&failed)
}

pub(crate) fn staging_of(dir: &Path) -> PathBuf {
    let name = dir.file_name().unwrap_or_default().display();
    dir.with_file_name(format!(".{name}.npamp-next"))
}
