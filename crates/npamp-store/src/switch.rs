//! Applying a plan in one step: the folder's successor is built beside it, and the two are exchanged.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::held::WAITING;
use crate::plan::{Content, Plan};
use crate::write::parent;
use crate::{Error, layout};

/// Changes the folder whose canonical path is `dir`. The caller holds its lock.
pub(crate) fn apply(dir: &Path, plan: &Plan) -> Result<(), Error> {
    let name = dir.file_name().unwrap_or_default().display();
    let staging = dir.with_file_name(format!(".{name}.npamp-staging"));
    let outcome = match build(dir, &staging, plan) {
        Ok(()) => exchange(dir, &staging).map_err(Error::io("switch the folder", dir)),
        Err(cause) => Err(Error::io("write", &staging)(cause)),
    };
    // Whichever folder is left there is no longer wanted, and the next run tries again.
    let _ = fs::remove_dir_all(&staging);
    outcome
}

fn build(dir: &Path, staging: &Path, plan: &Plan) -> io::Result<()> {
    // A killed run may have left one.
    if staging.exists() {
        fs::remove_dir_all(staging)?;
    }
    link_kept(dir, staging, "", plan)?;
    for (path, content) in &plan.write {
        let path = staging.join(path);
        fs::create_dir_all(parent(&path))?;
        let mut file = File::create_new(path)?;
        match content {
            Content::Octets(octets) => file.write_all(octets)?,
            Content::CopyOf(from) => file.write_all(&fs::read(dir.join(from))?)?,
        }
        file.sync_all()?;
    }
    for place in [staging.join(WAITING), staging.to_owned()] {
        for folder in [place.join(layout::SOURCES), place] {
            if folder.exists() {
                File::open(folder)?.sync_all()?;
            }
        }
    }
    Ok(())
}

/// Gives the files under `from` that the plan keeps a second name under `to`.
fn link_kept(from: &Path, to: &Path, prefix: &str, plan: &Plan) -> io::Result<()> {
    fs::create_dir(to)?;
    fs::set_permissions(to, fs::metadata(from)?.permissions())?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let path = layout::join(prefix, &entry.file_name().to_string_lossy());
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            if !plan.drop.contains(&path) {
                link_kept(&entry.path(), &target, &path, plan)?;
            }
        } else if path == layout::SOURCES {
            // Writing through a link would change files outside the staged folder.
            return Err(io::Error::other("sources is a file or a link, not a folder"));
        } else if plan.keeps(&path) {
            fs::hard_link(entry.path(), target)?;
        }
    }
    Ok(())
}

fn exchange(dir: &Path, staging: &Path) -> io::Result<()> {
    renameat_with(CWD, staging, CWD, dir, RenameFlags::EXCHANGE)?;
    File::open(parent(dir))?.sync_all()
}
