//! An installation's state.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use npamp_cc_doc::{Agreement, BindingTag, Mapping, ProtocolId, parse_json};
use npamp_crypto::{KeyAlg, SigningKey};
use npamp_trust::{History, Policy, Verified};
use serde::{Deserialize, Serialize};

use crate::write::{create_file, lock};
use crate::{Error, read_file, read_signing_key, write_file};

/// The folder that holds identities, agreements and the releases seen. Processes can share it.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// The releases seen. Other processes wait until it is dropped, so write a document before that.
#[derive(Debug)]
pub struct LockedHistory {
    history: History,
    path: PathBuf,
    _lock: File,
}

#[derive(Deserialize, Serialize)]
struct Agreements {
    version: u32,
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

impl Home {
    /// The state in `dir`, which is created on first use.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self(dir.into())
    }

    /// This installation's identity of one algorithm, made on first use.
    pub fn identity(&self, alg: KeyAlg) -> Result<SigningKey, Error> {
        let path = self.identity_path(alg);
        if !path.exists() {
            let _lock = self.lock()?;
            if !path.exists() {
                create_file(&path, SigningKey::generate(alg)?.to_pem()?.as_bytes(), 0o600)?;
            }
        }
        read_signing_key(&path)
    }

    /// Whether `key` is one of this installation's identities, which must sign no document.
    pub fn is_identity(&self, key: &SigningKey) -> bool {
        read_signing_key(&self.identity_path(key.alg()))
            .is_ok_and(|identity| identity.public_key() == key.public_key())
    }

    /// The code points for `mapping`, drawn on first use.
    pub fn agreement(&self, mapping: &dyn Mapping) -> Result<Agreement, Error> {
        let (path, _lock) = (self.0.join("agreements.json"), self.lock()?);
        let invalid = |reason: String| Error::invalid(path.display(), reason);
        let mut file = match read_state(&path)? {
            Some(json) => parse_json(&json).map_err(invalid)?,
            None => Agreements { version: 1, agreements: BTreeMap::new() },
        };
        if file.version != 1 {
            return Err(invalid(format!("version {} needs a newer npamp", file.version)));
        }
        if let Some(&Stored { binding_tag, protocol_id }) = file.agreements.get(mapping.name()) {
            let binding_tag =
                BindingTag::new(binding_tag).map_err(|error| invalid(error.to_string()))?;
            return Ok(Agreement { binding_tag, protocol_id: ProtocolId(protocol_id) });
        }
        let drawn = Agreement::random(mapping)?;
        let stored =
            Stored { binding_tag: drawn.binding_tag.tag().0, protocol_id: drawn.protocol_id.0 };
        file.agreements.insert(mapping.name().to_owned(), stored);
        let json = serde_json::to_string_pretty(&file).expect("the keys are strings") + "\n";
        write_file(&path, json.as_bytes()).map(|()| drawn)
    }

    /// Locks and reads the releases seen.
    pub fn history(&self) -> Result<LockedHistory, Error> {
        let (path, _lock) = (self.0.join("releases.json"), self.lock()?);
        let history = read_state(&path)?.map(|json| History::from_json(&json)).transpose();
        let history = history.map_err(|error| Error::invalid(path.display(), error))?;
        Ok(LockedHistory { history: history.unwrap_or_default(), path, _lock })
    }

    fn identity_path(&self, alg: KeyAlg) -> PathBuf {
        self.0.join(format!("identity.{alg}.key.pem"))
    }

    fn lock(&self) -> Result<File, Error> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        created.map_err(Error::io("create the state folder", &self.0))?;
        // Not the folder itself, which is also locked to switch a destination inside it.
        let path = self.0.join("lock");
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .map_err(Error::io("create", &path))?;
        lock(&path)
    }
}

impl LockedHistory {
    /// Refuses a rollback, and stores a newer serial.
    pub fn admit(&mut self, policy: &Policy, document: &Verified) -> Result<(), Error> {
        let before = self.history.clone();
        self.history.admit(policy, document)?;
        if self.history == before {
            Ok(())
        } else {
            write_file(&self.path, &self.history.to_json())
        }
    }
}

fn read_state(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match read_file(path, 64 << 20) {
        Err(Error::Io { cause, .. }) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}
