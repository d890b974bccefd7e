//! `pinned/`: a pin as `load` gives it, and whether its folder holds what the lock says.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use npamp_cc_doc::Role;
use npamp_crypto::{Digest, Registry};
use npamp_store::{FileSet, Scan, layout, set_aside};
use npamp_trust::{Context, Release, explain_resave};

use super::lock::{Entry, is_view};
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

/// One pin's folder, beside its entry in the lock.
pub(super) struct Inspection<'a> {
    entry: &'a Entry,
    files: FileSet,
    digests: BTreeMap<String, String>,
    /// Each way in which it differs, naming the file.
    pub(super) faults: Vec<String>,
}

impl<'a> Inspection<'a> {
    pub(super) fn read(
        root: &Path,
        name: &str,
        entry: &'a Entry,
        settings: &Settings,
    ) -> Result<Self> {
        let Scan { mut files, mut others, .. } = FileSet::scan(&dir(root, name), room(settings))?;
        let litter: BTreeSet<String> = files
            .iter()
            .filter(|(path, octets)| is_litter(path, Some(octets), entry))
            .map(|(path, _)| path.into())
            .collect();
        files.retain(|path| !litter.contains(path));
        others.retain(|path| !is_litter(path, None, entry));
        let mut inspection =
            Self { entry, digests: Entry::digests_of(&files), files, faults: Vec::new() };
        if !others.is_empty()
            || !is_as_approved(root, entry, &inspection.files, &inspection.digests, settings)
        {
            inspection.faults = inspection.describe(name, &others);
        }
        Ok(inspection)
    }

    /// What the folder holds, if that is what was approved.
    pub(super) fn into_version(self, settings: &Settings) -> Result<Version> {
        if !self.faults.is_empty() {
            return Err(mismatch(self.faults).into());
        }
        Version::read(Entry { files: self.digests, ..self.entry.clone() }, self.files, settings)
    }

    pub(super) fn files(&self) -> &FileSet {
        &self.files
    }

    fn describe(&self, name: &str, others: &[String]) -> Vec<String> {
        let shown = |path: &str| format!("{FOLDER}/{name}/{path}");
        if self.digests.is_empty() && others.is_empty() {
            return vec![format!(
                "{} is missing",
                shown(
                    self.entry
                        .files
                        .keys()
                        .find(|path| !path.starts_with('.'))
                        .map_or("", String::as_str)
                )
            )];
        }
        let says_the_same = LazyCell::new(|| {
            self.entry.values.is_some() && self.entry.values == self.entry.values_of(&self.files)
        });
        let is_reformatted = |path: &str, octets| {
            !layout::is_proof(path)
                && *says_the_same
                && npamp_diff::digest_of_values(path, octets).is_some()
        };
        let mut faults = Vec::new();
        for (path, sha256) in &self.entry.files {
            match self.files.get(path) {
                Some(_) if self.digests[path] == *sha256 => {}
                Some(octets) => {
                    let cause = explain_resave(octets, |old| Digest::sha256(old).hex() == *sha256)
                        .or_else(|| {
                            toml_file::has_conflict(octets)
                                .then(|| "it got a merge conflict".into())
                        })
                        .or_else(|| is_reformatted(path, octets).then(|| REFORMATTED.into()));
                    let cause = cause.map(|cause| format!(": since it was approved, {cause}"));
                    faults.push(format!(
                        "{} does not match the lock{}",
                        shown(path),
                        cause.unwrap_or_default()
                    ));
                }
                None if others.contains(path) => {
                    faults.push(format!("{} is a link, or too large", shown(path)))
                }
                None => faults.push(format!("{} is missing", shown(path))),
            }
        }
        let added =
            self.digests.keys().chain(others).filter(|path| !self.entry.files.contains_key(*path));
        faults.extend(added.map(|path| format!("{} is not in the lock", shown(path))));
        faults
    }
}

/// The approved version to compare `offered` with, out of `files` and its own, unless some documents are lost.
pub(super) fn baseline(
    approved: &Entry,
    files: &FileSet,
    offered: &Version,
    settings: &Settings,
) -> Option<Version> {
    let entry = Entry { files: approved.documents(), ..approved.clone() };
    let files = restore(&entry, files, &offered.files).ok()?;
    // An edited lock may give them a mapping that cannot read them.
    Version::read(entry, files, settings).ok()
}

/// The approved files, out of `files` and `more`; or the path of one that neither has.
pub(super) fn restore(entry: &Entry, files: &FileSet, more: &FileSet) -> Result<FileSet, String> {
    let mut by_digest = HashMap::new();
    for (_, octets) in files.iter().chain(more.iter()) {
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
    Ok(restored)
}

/// Whether a file manager or an editor left `path` beside the approved files. A link has no `octets`.
fn is_litter(path: &str, octets: Option<&Bytes>, entry: &Entry) -> bool {
    let (folder, name) = npamp_model::path::split(path);
    // These two end as a pinned file does, so a pattern such as `*.md` finds them.
    let is_genuine = match octets {
        None => name.starts_with(".#"),
        Some(_) if name.starts_with(".#") => false,
        Some(octets) => !name.starts_with("._") || octets.starts_with(&APPLE_DOUBLE),
    };
    let is_of_a_pinned_file = |(start, end): &(&str, &str)| {
        let original = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        original.is_some_and(|original| {
            entry.files.contains_key(&npamp_model::path::join(folder, original))
        })
    };
    is_genuine
        && !entry.files.contains_key(path)
        && (FOLDER_LITTER.contains(&name) || FILE_LITTER.iter().any(is_of_a_pinned_file))
}

/// Whether these are the approved files, or the approved documents under a later release that meets
/// the policy. An origin that has renewed them no longer has the proofs that the lock names.
pub(super) fn is_as_approved(
    root: &Path,
    entry: &Entry,
    files: &FileSet,
    digests: &BTreeMap<String, String>,
    settings: &Settings,
) -> bool {
    if *digests == entry.files {
        return true;
    }
    let found = Entry { files: digests.clone(), ..entry.clone() };
    found.documents() == entry.documents()
        && is_renewal(root, found, files, settings).unwrap_or(false)
}

fn is_renewal(root: &Path, entry: Entry, files: &FileSet, settings: &Settings) -> Result<bool> {
    let Some(approved) = entry.release.clone() else { return Ok(false) };
    let found = Version::read(entry, files.clone(), settings)?;
    let bundle = found.snapshot.bundle().clone();
    let Ok(Some(release)) = Release::carried_by(&bundle.main) else { return Ok(false) };
    // That an approved release has expired is only a warning, and so it is for its renewal.
    let while_valid =
        SystemTime::now().min(release.unverified().expires() - Duration::from_secs(1));
    let registry = Registry::default();
    let policy =
        found.entry.policy.policy(root)?.release(&approved.name).knowing(&settings.revocations()?);
    let all =
        policy.verify_bundle(bundle, &Context::new(&*found.format, &registry, while_valid))?;
    let is_later = all.main().release().is_some_and(|release| release.serial() > approved.serial);
    // Nothing else may have been added.
    let stored = files.iter().filter(|(path, _)| !is_view(path));
    let layout = Some(found.layout());
    let vouched = Version::new(found.format, all.vouched_bundle(), layout, found.entry)?;
    Ok(is_later && vouched.entry.files.len() == stored.count())
}

pub(super) fn dir(root: &Path, name: &str) -> PathBuf {
    root.join(FOLDER).join(name)
}

/// Whether npamp stored the folder.
pub(super) fn is_ours(dir: &Path) -> bool {
    dir.join(".npamp").is_file()
}

/// Makes the pin's folder hold `files`. `approved` says what npamp had written there.
pub(super) fn install(
    root: &Path,
    name: &str,
    files: &FileSet,
    approved: Option<&Entry>,
    settings: &Settings,
) -> Result<()> {
    keep_strangers(root, name, files, approved, settings)?;
    Ok(files.replace(&dir(root, name))?)
}

pub(super) fn remove(
    root: &Path,
    name: &str,
    approved: Option<&Entry>,
    settings: &Settings,
) -> Result<()> {
    let dir = dir(root, name);
    if !dir.is_symlink() {
        keep_strangers(root, name, &FileSet::default(), approved, settings)?;
    }
    Ok(FileSet::remove(&dir)?)
}

/// Sets aside whatever is in the pin's folder, was not approved, and is not among `next`.
fn keep_strangers(
    root: &Path,
    name: &str,
    next: &FileSet,
    approved: Option<&Entry>,
    settings: &Settings,
) -> Result<()> {
    let dir = dir(root, name);
    let Scan { files, others: mut strangers, .. } = FileSet::scan(&dir, room(settings))?;
    for (path, octets) in files.iter().filter(|(path, octets)| next.get(path) != Some(octets)) {
        let locked = approved.and_then(|entry| entry.files.get(path));
        // A renewal has other proofs under the same names.
        let is_ours = |sha256| layout::is_proof(path) || Digest::sha256(octets).hex() == sha256;
        if !locked.cloned().is_some_and(is_ours) {
            strangers.push(path.into());
        }
    }
    let Some(first) = strangers.first().cloned() else { return Ok(()) };
    let to = set_aside(&dir, &strangers, root)?;
    settings.events.warn(Warning::SetAside { dir: format!("{FOLDER}/{name}"), first, to });
    Ok(())
}

/// The most that is read of a pin's folder: its documents, its tree and their views.
pub(super) fn room(settings: &Settings) -> u64 {
    settings.limits().bundle_size().saturating_mul(3)
}

/// Keeps git from rewriting line endings, unless the user has a file of their own there.
pub(super) fn write_attributes(root: &Path) -> Result<()> {
    let attributes = root.join(FOLDER).join(ATTRIBUTES);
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
const ATTRIBUTES: &str = ".gitattributes";
const ATTRIBUTES_TEXT: &str =
    "# npamp.lock has the digest of each file here, so git must not rewrite any.\n* -text -ident\n";
const MAX_NAMED: usize = 10;
const REFORMATTED: &str =
    "a formatter has rewritten it; keep yours out of pinned/, as with a line in .prettierignore";
/// The magic number of RFC 1740.
const APPLE_DOUBLE: [u8; 4] = [0x00, 0x05, 0x16, 0x07];
const FOLDER_LITTER: [&str; 4] = [".DS_Store", ".directory", "Thumbs.db", "desktop.ini"];
/// What Finder, Vim, Emacs, Kate and JetBrains' editors put around a file's name.
const FILE_LITTER: [(&str, &str); 10] = [
    ("._", ""),
    ("", "~"),
    (".", ".swp"),
    (".", ".swo"),
    (".", ".un~"),
    ("#", "#"),
    (".#", ""),
    (".", ".kate-swp"),
    ("", "___jb_tmp___"),
    ("", "___jb_old___"),
];
