//! An installation's state.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use npamp_cc_doc::{Agreement, BindingTag, ProtocolId};
use npamp_crypto::{Digest, KeyAlg, SigningKey};
use npamp_model::{Format, versioned};
use npamp_os::files::Readers;
use npamp_trust::{FormatError, History, Policy, Revocations, Verified};
use serde::{Deserialize, Serialize};

use crate::error::Cause;
use crate::keys::read_found_signing_key;
use crate::lock::{DEFAULT_TIMEOUT, Locked};
use crate::read::{is_absent, parent, read_found, read_if_present};
use crate::write::{create_file, create_folders, replace_privately};
use crate::{Error, write_file};

/// The folder that holds identities, agreements, and the releases and revocations seen. Processes can share it.
#[derive(Clone, Debug)]
pub struct Home {
    dir: PathBuf,
    timeout: Duration,
}

/// The releases seen. Other processes wait until it is dropped, so write a document before that.
#[derive(Debug)]
pub struct LockedHistory {
    history: History,
    dir: PathBuf,
    _lock: Locked,
}

/// A file in the home that only its owner may read, such as one with a token.
#[derive(Clone, Debug)]
pub struct PrivateFile {
    path: PathBuf,
    timeout: Duration,
}

impl PrivateFile {
    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its content, if it is there. It takes no lock and creates nothing.
    pub fn read(&self) -> Result<Option<Vec<u8>>, Error> {
        if self.path.exists() { read_if_present(&self.path, MAX_STATE_LEN) } else { Ok(None) }
    }

    /// Creates its folder, and makes other processes wait until the handle is dropped.
    pub fn lock(&self) -> Result<Locked, Error> {
        let dir = parent(&self.path);
        create_folders(dir, Readers::Owner).map_err(Error::io("create the state folder", dir))?;
        Locked::file(&self.path.with_added_extension("lock"), self.timeout)
    }

    /// Replaces it, whole or not at all. The caller holds the [lock](Self::lock).
    pub fn write(&self, octets: &[u8]) -> Result<(), Error> {
        replace_privately(&self.path, octets).map_err(Error::io("write", &self.path))
    }
}

impl Home {
    /// The state in `dir`, which is created on first use.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), timeout: DEFAULT_TIMEOUT }
    }

    /// Gives up with [`Error::TimedOut`] after waiting this long for another process.
    /// The default is ten minutes.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// This installation's identity of one algorithm, made on first use.
    pub fn identity(&self, alg: KeyAlg) -> Result<SigningKey, Error> {
        let path = self.identity_path(alg);
        let create = || {
            let _lock = self.lock()?;
            if path.exists() {
                return Ok(());
            }
            create_file(&path, SigningKey::generate(alg)?.to_pem()?.as_bytes(), Readers::Owner)
        };
        match if path.exists() { Ok(()) } else { create() } {
            Err(error @ Error::Io { .. }) => Err(Error::Unwritable(Box::new(error))),
            created => created.and_then(|()| read_found_signing_key(&path)),
        }
    }

    /// Whether `key` is one of this installation's identities, which must sign no document.
    pub fn is_identity(&self, key: &SigningKey) -> bool {
        read_found_signing_key(&self.identity_path(key.alg()))
            .is_ok_and(|identity| identity.public_key() == key.public_key())
    }

    /// The code points for `mapping`, drawn on first use.
    pub fn agreement(&self, mapping: &dyn Format) -> Result<Agreement, Error> {
        let _lock = self.lock()?;
        let path = self.dir.join("agreements.json");
        let invalid = |cause: Cause| cause.about(path.display());
        let mut agreements = match read_if_present(&path, MAX_STATE_LEN)? {
            Some(json) => versioned::read(&json, VERSION).map_err(|it| invalid(it.into()))?,
            None => Agreements::default(),
        };
        if let Some(known) = agreements.get(mapping).map_err(invalid)? {
            return Ok(known);
        }
        let drawn = Agreement::random(mapping)?;
        agreements.insert(mapping, &drawn);
        write_file(&path, &versioned::write(&agreements, VERSION))?;
        Ok(drawn)
    }

    /// The folder for the state of the project at the canonical path `root`. It is not created.
    pub fn project(&self, root: &Path) -> PathBuf {
        let id = Digest::sha256(root.as_os_str().as_encoded_bytes()).hex();
        self.dir.join("projects").join(&id[..32])
    }

    /// Creates [`project`](Self::project), and makes other processes wait until the handle is dropped.
    pub fn lock_project(&self, root: &Path) -> Result<Locked, Error> {
        self.lock_in(&self.project(root))
    }

    /// The file `name` of the project at `root`. It has a lock of its own.
    pub fn project_file(&self, root: &Path, name: &str) -> PrivateFile {
        PrivateFile { path: self.project(root).join(name), timeout: self.timeout }
    }

    /// Creates the folder for what is kept of the git repository at `url`, and makes other runs wait until the handle is dropped.
    pub fn lock_repository(&self, url: &str) -> Result<(PathBuf, Locked), Error> {
        let dir = self.dir.join("git").join(&Digest::sha256(url.as_bytes()).hex()[..32]);
        let locked = self.lock_in(&dir)?;
        Ok((dir, locked))
    }

    /// The file for the login to the server at `url`.
    pub fn login(&self, url: &str) -> PrivateFile {
        let name = format!("{}.json", Digest::sha256(url.as_bytes()).hex());
        PrivateFile { path: self.dir.join("logins").join(name), timeout: self.timeout }
    }

    /// The file that changes when a revocation is learnt.
    pub fn revocations_path(&self) -> PathBuf {
        self.dir.join(REVOCATIONS)
    }

    /// Locks and reads the releases seen.
    pub fn history(&self) -> Result<LockedHistory, Error> {
        let lock = self.lock()?;
        Ok(LockedHistory { history: self.seen()?, dir: self.dir.clone(), _lock: lock })
    }

    /// The releases and revocations seen. It takes no lock and creates nothing, so a read-only home will do.
    pub fn seen(&self) -> Result<History, Error> {
        let mut history = self.read(RELEASES, History::from_json)?.unwrap_or_default();
        self.read(SIGNERS, |json| history.add_signers(json))?;
        history.learn(&self.revocations()?);
        Ok(history)
    }

    /// The revocations alone of what was [`seen`](Self::seen).
    pub fn revocations(&self) -> Result<Revocations, Error> {
        Ok(self.read(REVOCATIONS, Revocations::from_json)?.unwrap_or_default())
    }

    fn read<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, FormatError>,
    ) -> Result<Option<T>, Error> {
        let path = self.dir.join(name);
        // Nothing can have been stored in a folder that this user cannot enter.
        let is_out_of_reach =
            |error: io::Error| is_absent(&error) || error.kind() == io::ErrorKind::PermissionDenied;
        if path.symlink_metadata().is_err_and(is_out_of_reach) {
            return Ok(None);
        }
        let json = read_found(&path, MAX_STATE_LEN)?;
        parse(&json).map(Some).map_err(|error| Cause::Format(error).about(path.display()))
    }

    fn identity_path(&self, alg: KeyAlg) -> PathBuf {
        self.dir.join(format!("identity.{alg}.key.pem"))
    }

    fn lock(&self) -> Result<Locked, Error> {
        self.lock_in(&self.dir)
    }

    fn lock_in(&self, dir: &Path) -> Result<Locked, Error> {
        create_folders(dir, Readers::Owner).map_err(Error::io("create the state folder", dir))?;
        Locked::file(&dir.join("lock"), self.timeout)
    }
}

impl LockedHistory {
    /// Refuses a rollback or a revoked signer, and stores a newer serial and new revocations.
    /// Each of `places` is held to one release's name.
    pub fn admit_at(
        &mut self,
        places: &[String],
        policy: &Policy,
        document: &Verified,
    ) -> Result<(), Error> {
        self.learn(document.revocations())?;
        let before = self.history.clone();
        self.history.admit_at(places, policy, document)?;
        if self.history == before {
            return Ok(());
        }
        write_file(&self.dir.join(RELEASES), &self.history.releases_to_json())?;
        // What it held has just been written, and it is not read beside that.
        let _ = std::fs::remove_file(self.dir.join(SIGNERS));
        Ok(())
    }

    /// Stores those of these revocations that are new.
    pub fn learn(&mut self, revocations: &Revocations) -> Result<(), Error> {
        let mut all = self.history.revocations().clone();
        if all.learn(revocations) {
            write_file(&self.dir.join(REVOCATIONS), &all.to_json())?;
            self.history.learn(&all);
        }
        Ok(())
    }
}

#[derive(Default, Deserialize, Serialize)]
struct Agreements {
    /// By mapping.
    #[serde(default)]
    agreements: BTreeMap<String, Stored>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    binding_tag: u16,
    protocol_id: u16,
}

impl Agreements {
    fn get(&self, mapping: &dyn Format) -> Result<Option<Agreement>, Cause> {
        let Some(stored) = self.agreements.get(mapping.name()) else { return Ok(None) };
        let binding_tag = BindingTag::new(stored.binding_tag)
            .map_err(|error| Cause::BindingTag(error.to_string()))?;
        Ok(Some(Agreement { binding_tag, protocol_id: ProtocolId(stored.protocol_id) }))
    }

    fn insert(&mut self, mapping: &dyn Format, agreement: &Agreement) {
        let stored = Stored {
            binding_tag: agreement.binding_tag.tag().0,
            protocol_id: agreement.protocol_id.0,
        };
        self.agreements.insert(mapping.name().to_owned(), stored);
    }
}

const RELEASES: &str = "releases.json";
/// It is only read: a home may still have who signed each serial in this file.
const SIGNERS: &str = "signers.json";
/// Apart from the releases, since every fetch reads it and takes no lock.
const REVOCATIONS: &str = "revocations.json";
const MAX_STATE_LEN: u64 = 64 << 20;
const VERSION: u32 = 1;
