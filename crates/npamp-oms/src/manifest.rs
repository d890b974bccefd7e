//! The signed statement, and checking a folder's files against it (OMS §5, §6.2 and §8.3 to §8.5).

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use data_encoding::HEXLOWER;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Error, require};

/// The files that a signature which held has listed.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// Each SHA-256 in lowercase hexadecimal, by path.
    files: BTreeMap<String, String>,
    ignored: BTreeSet<String>,
    joined_digests: Vec<u8>,
    valid_until: Option<SystemTime>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Subject>,
    predicate_type: String,
    predicate: Predicate,
}

#[derive(Deserialize)]
struct Subject {
    digest: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Predicate {
    serialization: Serialization,
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Serialization {
    method: String,
    hash_type: String,
    #[serde(default)]
    ignore_paths: Vec<String>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    algorithm: String,
    digest: String,
}

impl Manifest {
    pub(crate) fn from_statement(
        json: &[u8],
        valid_until: Option<SystemTime>,
    ) -> Result<Self, Error> {
        let Statement { kind, subject, predicate_type, predicate } =
            serde_json::from_slice(json).map_err(Error::malformed)?;
        require("statement type", &kind, "https://in-toto.io/Statement/v1")?;
        require("predicate type", &predicate_type, "https://model_signing/signature/v1.0")?;
        let Serialization { method, hash_type, ignore_paths } = predicate.serialization;
        require("method", &method, "files")?;
        require("hash", &hash_type, SHA256)?;

        let ignored =
            ignore_paths.iter().map(|path| path.trim_end_matches('/')).chain(ALWAYS_IGNORED);
        let ignored = ignored.map(Into::into).collect();
        let mut manifest =
            Self { files: BTreeMap::new(), ignored, joined_digests: Vec::new(), valid_until };
        predicate.resources.into_iter().try_for_each(|resource| manifest.add(resource))?;
        let root = HEXLOWER.encode(&Sha256::digest(&manifest.joined_digests));
        match &subject[..] {
            _ if manifest.files.is_empty() => Err(Error::malformed("it lists no file")),
            [only] if only.digest.get(SHA256) == Some(&root) => Ok(manifest),
            _ => Err(Error::malformed("its subject is not the digest of its files")),
        }
    }

    /// The digest of the file at `path`, in lowercase hexadecimal.
    pub fn sha256(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(String::as_str)
    }

    /// Each path with its digest.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, sha256)| (&path[..], &sha256[..]))
    }

    /// Whether it says that it leaves out `path`, or a folder above that. Anyone may have changed such a file.
    pub fn ignores(&self, path: &str) -> bool {
        let mut starts = path.match_indices('/').map(|(slash, _)| &path[..slash]).chain([path]);
        !self.files.contains_key(path) && starts.any(|start| self.ignored.contains(start))
    }

    /// Refuses a file that it neither lists with this digest nor ignores.
    pub fn check_file(&self, path: &str, sha256: &str) -> Result<(), Error> {
        match self.sha256(path) {
            Some(signed) if signed == sha256 => Ok(()),
            Some(_) => Err(Error::Changed(path.into())),
            None if self.ignores(path) => Ok(()),
            None => Err(Error::Unsigned(path.into())),
        }
    }

    /// When the first certificate that it rests on ends.
    pub fn valid_until(&self) -> Option<SystemTime> {
        self.valid_until
    }

    /// The octets whose digest is the statement's subject (§6.5.1).
    pub(crate) fn joined_digests(&self) -> &[u8] {
        &self.joined_digests
    }

    fn add(&mut self, Resource { name, algorithm, digest }: Resource) -> Result<(), Error> {
        require("hash", &algorithm, SHA256)?;
        let raw = HEXLOWER
            .decode(digest.as_bytes())
            .ok()
            .filter(|raw| raw.len() == Sha256::output_size());
        let is_canonical = name.split('/').all(|part| !matches!(part, "" | "." | ".."));
        match raw {
            Some(raw) if is_canonical && !self.files.contains_key(&name) => {
                self.joined_digests.extend(raw)
            }
            _ => {
                return Err(Error::malformed(format!(
                    "it lists {name:.100?} twice, or with a bad path or digest"
                )));
            }
        }
        self.files.insert(name, digest);
        Ok(())
    }
}

const SHA256: &str = "sha256";
/// §6.2.
const ALWAYS_IGNORED: [&str; 4] = [".git", ".gitattributes", ".github", ".gitignore"];
