//! Whether a pin's places hold what the lock says. Everything here blocks.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use npamp_crypto::{Digest, Registry};
use npamp_model::path::{self, is_bytecode};
use npamp_store::{FileSet, Scan, layout};
use npamp_trust::{Context, Release, explain_resave};

use super::lock::{Entry, is_view};
use super::pinned::{mismatch, room};
use super::places::{self, Place};
use super::toml_file;
use super::version::Version;
use crate::{PinError, Result, Settings};

/// One pin's places, beside its entry in the lock.
pub(super) struct Inspection<'a> {
    entry: &'a Entry,
    /// Those of its first place, with its records.
    files: FileSet,
    digests: BTreeMap<String, String>,
    found: Vec<Found>,
    /// Each way in which it differs, naming the file.
    pub(super) faults: Vec<String>,
}

/// What one place holds, less what may lie there unapproved.
struct Found {
    place: Place,
    files: FileSet,
    digests: BTreeMap<String, String>,
    others: Vec<String>,
    /// What Python compiled there, or what passes for that.
    bytecode: Vec<String>,
}

impl<'a> Inspection<'a> {
    pub(super) fn read(
        root: &Path,
        name: &str,
        entry: &'a Entry,
        settings: &Settings,
    ) -> Result<Self> {
        let read = |place| Found::read(place, entry, settings);
        let found =
            places::of(root, name, entry).into_iter().map(read).collect::<Result<Vec<_>>>()?;
        let (mut files, mut digests) = (FileSet::default(), BTreeMap::new());
        for (_, it) in
            found.iter().enumerate().filter(|(number, it)| *number == 0 || !it.place.is_named())
        {
            files.extend(it.files.clone());
            digests.extend(it.digests.clone());
        }
        let is_approved = is_as_approved(root, entry, &files, &digests, settings);
        let expected = if is_approved { &digests } else { &entry.files };
        let says_the_same =
            LazyCell::new(|| entry.values.is_some() && entry.values == entry.values_of(&files));
        let has_modes = npamp_os::access::HAS_MODES
            && settings.mapping_named(&entry.mapping).is_ok_and(|it| it.takes_folders());
        let mut faults = Vec::new();
        for it in &found {
            faults.extend(it.faults(expected, || *says_the_same));
            faults.extend(it.other_modes(&entry.executable).filter(|_| has_modes));
        }
        Ok(Self { entry, files, digests, found, faults })
    }

    /// What the places hold, if that is what was approved.
    pub(super) fn into_version(self, settings: &Settings) -> Result<Version> {
        if !self.faults.is_empty() {
            return Err(mismatch(self.faults).into());
        }
        Version::read(Entry { files: self.digests, ..self.entry.clone() }, self.files, settings)
    }

    /// Those of its first place, with its records.
    pub(super) fn held(&self) -> &FileSet {
        &self.files
    }

    /// Whether its places hold the very files of `entry`, proofs too.
    pub(super) fn has_exactly(&self, entry: &Entry) -> bool {
        self.faults.is_empty() && self.digests == entry.files
    }

    /// Those of each place, as they are.
    pub(super) fn files(&self) -> Vec<&FileSet> {
        self.found.iter().map(|found| &found.files).collect()
    }

    /// Refuses a folder of `into` that has only other files, since a clone may name any folder there.
    pub(super) fn check_is_own(&self, name: &str) -> Result<(), PinError> {
        let folders = self.found.iter().filter(|it| it.place.is_named() && !it.place.is_file());
        for Found { place, digests, others, .. } in folders {
            let mut present = digests.keys().chain(others).filter(|path| !path.is_empty());
            if let Some(first) = present.clone().next()
                && !present.any(|path| self.entry.files.contains_key(path))
            {
                let difference = format!("{} is not in the lock", place.locate(first));
                let place = place.path.clone();
                return Err(PinError::Occupied { name: name.into(), place, difference });
            }
        }
        Ok(())
    }

    /// Python runs a compiled file in place of its source, and nobody has verified one.
    pub(super) fn remove_bytecode(&self) -> Result<()> {
        for Found { place, bytecode, .. } in &self.found {
            for file in bytecode.iter().map(|path| place.dir().join(path)) {
                FileSet::remove(&file)?;
                file.parent().inspect(|cache| drop(std::fs::remove_dir(cache)));
            }
        }
        Ok(())
    }
}

impl Found {
    fn read(place: Place, entry: &Entry, settings: &Settings) -> Result<Self> {
        let Scan { mut files, mut others, .. } = place.scan(room(settings))?;
        let is_compiled = |path: &str| {
            is_bytecode(path) && path.ends_with(".pyc") && !entry.files.contains_key(path)
        };
        let bytecode = files
            .iter()
            .map(|(path, _)| path)
            .filter(|path| is_compiled(path))
            .map(Into::into)
            .collect();
        let litter = files.iter().filter(|(path, octets)| is_litter(path, Some(octets), entry));
        let litter: BTreeSet<String> = litter.map(|(path, _)| path.into()).collect();
        files.retain(|path| !litter.contains(path) && !is_compiled(path));
        others.retain(|path| !is_litter(path, None, entry));
        Ok(Self { place, digests: Entry::digests_of(&files), files, others, bytecode })
    }

    fn faults(
        &self,
        expected: &BTreeMap<String, String>,
        says_the_same: impl Fn() -> bool,
    ) -> Vec<String> {
        let shown = |path: &str| self.place.locate(path);
        let own = || expected.iter().filter(|(path, _)| self.place.takes(path));
        if self.digests.is_empty() && self.others.is_empty() {
            let plain = own().map(|(path, _)| &path[..]).find(|path| !path.starts_with('.'));
            return vec![format!("{} is missing", shown(plain.unwrap_or_default()))];
        }
        let is_reformatted = |path: &str, octets| {
            !layout::is_proof(path)
                && says_the_same()
                && npamp_diff::digest_of_values(path, octets).is_some()
        };
        let mut faults = Vec::new();
        for (path, sha256) in own() {
            let fault = match self.files.get(path) {
                Some(_) if self.digests[path] == *sha256 => continue,
                Some(octets) => {
                    let cause = explain_resave(octets, |old| Digest::sha256(old).hex() == *sha256)
                        .or_else(|| {
                            toml_file::has_conflict(octets)
                                .then(|| "it got a merge conflict".into())
                        })
                        .or_else(|| is_reformatted(path, octets).then(|| REFORMATTED.into()));
                    let cause = cause.map(|cause| format!(": since it was approved, {cause}"));
                    format!("does not match the lock{}", cause.unwrap_or_default())
                }
                None if self.others.contains(path) => "is a link, or too large".into(),
                None => "is missing".into(),
            };
            faults.push(format!("{} {fault}", shown(path)));
        }
        let is_added = |path: &&String| !expected.contains_key(*path) || !self.place.takes(path);
        let added = self.digests.keys().chain(&self.others).filter(is_added);
        faults.extend(added.map(|path| format!("{} is not in the lock", shown(path))));
        faults
    }

    fn other_modes<'a>(&'a self, approved: &'a BTreeSet<String>) -> impl Iterator<Item = String> {
        let differing = self.files.executables().symmetric_difference(approved);
        differing.filter(|path| self.digests.contains_key(*path) && !layout::is_record(path)).map(
            |path| {
                let fault = if approved.contains(path) {
                    "is no longer executable"
                } else {
                    "has become executable"
                };
                format!("{} {fault}", self.place.locate(path))
            },
        )
    }
}

/// Whether a file manager or an editor left `path` beside the approved files. A link has no `octets`.
pub(super) fn is_litter(path: &str, octets: Option<&Bytes>, entry: &Entry) -> bool {
    let (folder, name) = path::split(path);
    // These two end as a pinned file does, so a pattern such as `*.md` finds them.
    let is_genuine = match octets {
        None => name.starts_with(".#"),
        Some(_) if name.starts_with(".#") => false,
        Some(octets) => !name.starts_with("._") || octets.starts_with(&APPLE_DOUBLE),
    };
    let is_of_a_pinned_file = |(start, end): &(&str, &str)| {
        let original = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        original.is_some_and(|original| entry.files.contains_key(&path::join(folder, original)))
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

const REFORMATTED: &str = "only its layout or comments differ; if a formatter did that, keep it out of pinned/, as with a line in .prettierignore";
/// The magic number of RFC 1740.
const APPLE_DOUBLE: [u8; 4] = [0x00, 0x05, 0x16, 0x07];
pub(super) const FOLDER_LITTER: [&str; 4] = [".DS_Store", ".directory", "Thumbs.db", "desktop.ini"];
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
