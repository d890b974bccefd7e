//! A pin as `load` gives it, and writing its files into the project.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use npamp_cc_doc::Role;
use npamp_crypto::Digest;
use npamp_model::path::{OMS_SIGNATURE, is_bytecode, split};
use npamp_store::{FileSet, Scan, layout, set_aside};

use super::inspection::{FOLDER_LITTER, is_litter};
use super::lock::Entry;
use super::places::{self, Place};
use super::toml_file;
use super::version::Version;
use crate::{External, Misuse, PinError, Result, Settings, Warning, views};

/// A pin's approved documents. They were checked against the lock as they were read.
#[derive(Clone)]
pub struct Pinned {
    pub(super) version: Version,
    pub(super) digest: String,
    pub(super) dir: PathBuf,
    pub(super) entry: PathBuf,
}

impl Pinned {
    /// The main document.
    pub fn main(&self) -> &Bytes {
        self.version.main()
    }

    /// Each source with its id.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.version.snapshot.bundle().sources.iter().map(|(id, set)| (id.as_str(), set.octets()))
    }

    /// The name of its mapping.
    pub fn mapping(&self) -> &str {
        self.version.snapshot.mapping()
    }

    /// Names its documents and policy exactly, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its folder. What lies there may have changed since it was read.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The file in that folder to give a loader, from which its sources and references resolve.
    pub fn entry(&self) -> &Path {
        &self.entry
    }

    /// Its OpenAPI description as one JSON document, with the pinned files that it refers to
    /// resolved into it. It reads no file.
    ///
    /// Without an id, that is the only source, or the main document if there is no source.
    pub fn openapi(&self, source: Option<&str>, external: External) -> Result<Vec<u8>> {
        let role = self.description(source)?;
        let Version { entry, format, snapshot, .. } = &self.version;
        let served_at = entry.served_at.as_ref().and_then(|url| url.parse().ok());
        Ok(views::bundle(&**format, snapshot, &role, served_at.as_ref(), external)?.json)
    }

    fn description(&self, source: Option<&str>) -> Result<Role, Misuse> {
        let ids: Vec<_> = self.version.snapshot.bundle().sources.keys().cloned().collect();
        match (source, &ids[..]) {
            (None, []) => Ok(Role::Main),
            (None, [only]) => Ok(Role::Source(only.clone())),
            (Some(id), _) if self.version.snapshot.bundle().sources.contains_key(id) => {
                Ok(Role::Source(id.into()))
            }
            _ => Err(Misuse::WhichSource(ids)),
        }
    }
}

impl fmt::Debug for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned")
            .field("mapping", &self.mapping())
            .field("digest", &self.digest)
            .field("dir", &self.dir)
            .finish_non_exhaustive()
    }
}

/// The approved version to compare `offered` with, out of `files` and its own, unless some documents are lost.
pub(super) fn baseline(
    approved: &Entry,
    files: &[&FileSet],
    offered: &Version,
    settings: &Settings,
) -> Option<Version> {
    let entry = Entry { files: approved.documents(), ..approved.clone() };
    let files = restore(&entry, files, &offered.files).ok()?;
    // An edited lock may give them a mapping that cannot read them.
    Version::read(entry, files, settings).ok()
}

/// The approved files, out of `files` and `more`; or the path of one that neither has.
pub(super) fn restore(
    entry: &Entry,
    files: &[&FileSet],
    more: &FileSet,
) -> Result<FileSet, String> {
    let mut by_digest = HashMap::new();
    for (_, octets) in files.iter().chain([&more]).flat_map(|set| set.iter()) {
        by_digest.insert(Digest::sha256(octets).hex(), octets);
    }
    let mut restored = FileSet::default();
    // A document is named before a proof, since it says more.
    let (proofs, documents): (Vec<_>, Vec<_>) =
        entry.files.iter().partition(|(path, _)| layout::is_proof(path));
    for (path, sha256) in documents.into_iter().chain(proofs) {
        let octets = by_digest.get(sha256).ok_or_else(|| path.clone())?;
        restored.insert(path.clone(), Bytes::clone(octets)).map_err(|_| path.clone())?;
    }
    restored.set_executables(entry.executable.clone());
    Ok(restored)
}

/// Whether npamp stored the folder.
pub(super) fn is_ours(dir: &Path) -> bool {
    dir.join(".npamp").is_file()
}

/// Makes the places of `entry` hold `files`. `earlier` says what npamp had written, and where.
pub(super) fn install(
    root: &Path,
    name: &str,
    (entry, files): (&Entry, &FileSet),
    earlier: Option<&Entry>,
    settings: &Settings,
) -> Result<()> {
    let now = places::of(root, name, entry);
    let before = earlier.map(|earlier| places::of(root, name, earlier)).unwrap_or_default();
    for place in before.iter().filter(|place| !now.contains(place)) {
        remove_place(root, place, earlier, settings)?;
    }
    for place in &now {
        keep_strangers(root, place, files, earlier, settings)?;
        place.write(files)?;
    }
    Ok(())
}

pub(super) fn remove(
    root: &Path,
    name: &str,
    approved: Option<&Entry>,
    spared: &[Place],
    settings: &Settings,
) -> Result<()> {
    let places = places::of(root, name, approved.unwrap_or(&Entry::default()));
    places
        .iter()
        .filter(|place| !spared.contains(place))
        .try_for_each(|place| remove_place(root, place, approved, settings))?;
    places::write_attributes(root, &places, &[])
}

/// Refuses to take over a place that holds anything but the files of `version`.
pub(super) fn check_adoptable(
    name: &str,
    place: &Place,
    version: &Version,
    settings: &Settings,
) -> Result<()> {
    let Scan { files, mut others, .. } = place.scan(room(settings))?;
    // No pin has the first, and an OMS signature ignores both. They are set aside.
    let is_for_git = |path: &str| [places::ATTRIBUTES, ".gitignore"].contains(&split(path).1);
    others.retain(|path| !is_for_git(path));
    let is_incidental = |path: &str, octets| {
        let is_made_there = is_bytecode(path) || is_litter(path, Some(octets), &version.entry);
        // A pin that trusts nobody keeps no proof.
        version.files.get(path).is_none()
            && (is_made_there || is_for_git(path) || path == OMS_SIGNATURE)
    };
    let present: Vec<_> =
        files.iter().filter(|(path, octets)| !is_incidental(path, octets)).collect();
    if present.is_empty() && others.is_empty() {
        return Ok(());
    }
    let differing = present.iter().find(|(path, octets)| version.files.get(path) != Some(octets));
    let lacking =
        version.files.iter().find(|(path, _)| place.takes(path) && files.get(path).is_none());
    let (path, fault) = match (others.first(), differing, lacking) {
        (Some(path), ..) => (&path[..], "is in the way"),
        (_, Some((path, _)), _) if version.files.get(path).is_some() => (*path, "differs"),
        (_, Some((path, _)), _) => (*path, "is not among the files to pin"),
        (.., Some((path, _))) => (path, "is missing"),
        _ => return Ok(()),
    };
    let difference = format!("{} {fault}", place.locate(path));
    Err(PinError::Occupied { name: name.into(), place: place.path.clone(), difference }.into())
}

fn remove_place(
    root: &Path,
    place: &Place,
    approved: Option<&Entry>,
    settings: &Settings,
) -> Result<()> {
    if !place.is_link() {
        keep_strangers(root, place, &FileSet::default(), approved, settings)?;
    }
    place.remove()
}

/// Sets aside whatever is in `place`, was not approved, and is not among `next`.
fn keep_strangers(
    root: &Path,
    place: &Place,
    next: &FileSet,
    approved: Option<&Entry>,
    settings: &Settings,
) -> Result<()> {
    let Scan { files, others: mut strangers, .. } = place.scan(room(settings))?;
    for (path, octets) in files.iter().filter(|(path, octets)| next.get(path) != Some(octets)) {
        let locked = approved.and_then(|entry| entry.files.get(path));
        // A renewal has other proofs under the same names.
        let is_ours = |sha256| layout::is_proof(path) || Digest::sha256(octets).hex() == sha256;
        if !locked.cloned().is_some_and(is_ours) && !is_bytecode(path) {
            strangers.push(path.into());
        }
    }
    let Some(first) = strangers.first().cloned() else { return Ok(()) };
    let to = match place.is_named() || first.is_empty() {
        true => {
            set_aside(root, &Vec::from_iter(strangers.iter().map(|path| place.locate(path))), root)?
        }
        false => set_aside(&place.dir(), &strangers, root)?,
    };
    settings.events.warn(Warning::SetAside { dir: place.path.clone(), first, to });
    Ok(())
}

/// The most that is read of a pin's folder: its documents, its tree and their views.
pub(super) fn room(settings: &Settings) -> u64 {
    settings.limits().bundle_size().saturating_mul(3)
}

/// Keeps git from rewriting line endings, unless the user has a file of their own there.
pub(super) fn write_attributes(root: &Path) -> Result<()> {
    let attributes = root.join(FOLDER).join(places::ATTRIBUTES);
    if attributes.exists() { Ok(()) } else { toml_file::write(&attributes, ATTRIBUTES_TEXT) }
}

/// The names in `pinned/` that belong to no pin of the lock.
pub(super) fn strays(root: &Path, is_locked: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    require_no_link(root)?;
    let Ok(entries) = std::fs::read_dir(root.join(FOLDER)) else { return Ok(Vec::new()) };
    let mut names: Vec<_> =
        entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    // No pin's name is hidden, so nothing that is can be taken for one.
    names.retain(|name| {
        !name.starts_with('.') && !FOLDER_LITTER.contains(&&name[..]) && !is_locked(name)
    });
    names.sort();
    Ok(names)
}

/// In a clone, `pinned` may be a link to anywhere.
pub(super) fn require_no_link(root: &Path) -> Result<(), PinError> {
    let folder = root.join(FOLDER);
    if folder.is_symlink() { Err(PinError::Link(folder)) } else { Ok(()) }
}

pub(super) fn mismatch(mut faults: Vec<String>) -> PinError {
    if faults.len() > MAX_NAMED {
        let more = faults.len() - MAX_NAMED;
        faults.truncate(MAX_NAMED);
        faults.push(format!("and {more} more"));
    }
    PinError::Mismatch { faults }
}

pub(super) const FOLDER: &str = "pinned";
const ATTRIBUTES_TEXT: &str =
    "# npamp.lock has the digest of each file here, so git must not rewrite any.\n* -text -ident\n";
const MAX_NAMED: usize = 10;
