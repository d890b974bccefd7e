//! Telling that a folder is of a format that takes it whole, and finding such folders below one.

use std::collections::{BTreeSet, VecDeque};

use npamp_model::{Format, Member, path};

use crate::{Error, Files};

/// What shows that a folder is of a format.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Sign {
    /// It has one of the format's entry files.
    EntryFile,
    /// It has none, but a catalog above it names it.
    Catalog {
        /// As the catalog's [`Member`] has it.
        is_partly_outside: bool,
    },
}

/// What shows that the top of `files` is of `format`, if anything does.
pub fn sign_of(format: &dyn Format, files: &mut dyn Files) -> Result<Option<Sign>, Error> {
    if has_entry_file(format, files, "")? {
        return Ok(Some(Sign::EntryFile));
    }
    let Some(folder) = format.catalog_file().and_then(|_| files.real_path("")) else {
        return Ok(None);
    };
    for (height, above) in folder.ancestors().enumerate().skip(1).take(MAX_CATALOG_HEIGHT) {
        let own = folder.strip_prefix(above).unwrap_or(&folder);
        for member in catalog(format, files, &"../".repeat(height)) {
            if let Member::Local { path, is_partly_outside } = member
                && own.as_os_str() == &path[..]
            {
                return Ok(Some(Sign::Catalog { is_partly_outside }));
            }
        }
    }
    Ok(None)
}

/// The folders of `format` below the top of `files`, and what a catalog there names. What cannot be read is left out.
pub fn members_below(format: &dyn Format, files: &mut dyn Files) -> Vec<Member> {
    let mut members = catalog(format, files, "");
    members.retain(|member| !matches!(member, Member::Local { path, .. } if path.is_empty()));
    let mut queue = VecDeque::from([String::new()]);
    let local = |member: &Member| {
        if let Member::Local { path, .. } = member { Some(path.clone()) } else { None }
    };
    let named: BTreeSet<_> = members.iter().filter_map(local).collect();
    for _ in 0..MAX_FOLDERS {
        let Some(dir) = queue.pop_front().filter(|_| !format.entry_files().is_empty()) else {
            break;
        };
        if named.contains(&dir) {
            continue;
        }
        if !dir.is_empty() && has_entry_file(format, files, &dir).unwrap_or(false) {
            members.push(Member::Local { path: dir, is_partly_outside: false });
        } else if dir.matches('/').count() < MAX_DEPTH {
            let names = files.folders(&dir).unwrap_or_default().into_iter();
            let searched =
                names.filter(|name| !path::is_housekeeping(name) && name != "node_modules");
            queue.extend(searched.map(|name| path::join(&dir, &name)));
        }
    }
    members.sort_by_key(|member| matches!(member, Member::Remote(_)));
    members
}

fn has_entry_file(format: &dyn Format, files: &mut dyn Files, dir: &str) -> Result<bool, Error> {
    for entry in format.entry_files() {
        if has(files, &path::join(dir, entry))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `start` is empty, or ends with `/`.
fn catalog(format: &dyn Format, files: &mut dyn Files, start: &str) -> Vec<Member> {
    let path = format.catalog_file().map(|name| format!("{start}{name}"));
    let path = path.filter(|path| has(files, path).unwrap_or(false));
    let octets = path.and_then(|path| files.read(&path, MAX_CATALOG_LEN).ok());
    octets.map(|octets| format.members(&octets)).unwrap_or_default()
}

fn has(files: &mut dyn Files, path: &str) -> Result<bool, Error> {
    let (dir, name) = path::split(path);
    Ok(files.list(dir)?.iter().any(|found| found.eq_ignore_ascii_case(name)))
}

const MAX_CATALOG_HEIGHT: usize = 3;
const MAX_CATALOG_LEN: u64 = 16 << 20;
const MAX_DEPTH: usize = 5;
const MAX_FOLDERS: usize = 10_000;
