//! What this machine has of one remote repository.
//!
//! It is two bare repositories. One has single commits with their folders, and the files that were
//! read. The other has commits alone, for history. Each is thus whole in its own way, and git can
//! tell a server what it has.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::address::checked_reference;
use crate::store::Store;
use crate::{Address, Checkout, Error};

/// The cache of one repository, which the caller keeps other runs away from. Its methods block.
pub struct Cache {
    files: Store,
    history: Store,
}

/// How far each fetch may go.
#[derive(Clone)]
#[non_exhaustive]
pub struct Limits {
    /// The most octets that it may bring.
    pub size: u64,
    /// The longest that it may take.
    pub time: Duration,
    /// Whether git may ask on the terminal, as for a passphrase. Otherwise it fails at once.
    pub may_ask: bool,
    /// The variables that git does not inherit.
    pub withheld_variables: Vec<String>,
    /// Ends it early, once this says so.
    pub is_abandoned: Arc<dyn Fn() -> bool + Send + Sync>,
}

/// How one commit came to follow another.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// Whether the earlier one is among the later one's last [`DEPTH`](Self::DEPTH) ancestors.
    pub descends: bool,
    /// If so, each commit between, the latest first, as its short id and its subject.
    pub commits: Vec<String>,
}

impl History {
    /// How far back a commit is looked for.
    pub const DEPTH: u32 = 10_000;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            size: 512 << 20,
            time: Duration::from_mins(10),
            may_ask: false,
            withheld_variables: Vec::new(),
            is_abandoned: Arc::new(|| false),
        }
    }
}

impl Cache {
    /// In the folder `dir`, which is for the repository of `address` alone.
    pub fn new(dir: impl Into<PathBuf>, address: &Address, limits: Limits) -> Self {
        let dir = dir.into();
        let store = |name, filter| Store {
            dir: dir.join(name),
            url: address.url().clone(),
            filter,
            limits: limits.clone(),
        };
        Self { files: store("files", "blob:none"), history: store("history", "tree:0") }
    }

    /// The commit that `reference` names now, or the default branch's. One that is named by its whole id may need no fetch.
    pub fn open(&self, reference: Option<&str>) -> Result<Checkout, Error> {
        let reference = &checked_reference(reference.unwrap_or("HEAD"))?;
        self.files.prepare()?;
        if is_id(reference)
            && let Some(checkout) = Checkout::of(self.files.clone(), reference)?
        {
            return Ok(checkout);
        }
        let unknown = || Error::UnknownReference {
            url: self.files.url.to_string(),
            reference: reference.into(),
        };
        let wanted = match self.files.fetch(&["--depth=1"], &[format!("+{reference}:{LAST}")]) {
            Ok(()) => LAST,
            Err(Error::NotOffered) if is_id(reference) => {
                return Err(Error::CommitGone(reference.into()));
            }
            Err(Error::NotOffered) if is_start_of_id(reference) => {
                return self.open(Some(&self.whole_id(reference)?.ok_or_else(unknown)?));
            }
            Err(Error::NotOffered) => return Err(unknown()),
            Err(error) => return Err(error),
        };
        Checkout::of(self.files.clone(), wanted)?.ok_or_else(unknown)
    }

    /// How the commit with the id `new` follows the one with the id `old`.
    pub fn history(&self, old: &str, new: &str) -> Result<History, Error> {
        if let Some(other) = [old, new].into_iter().find(|id| !is_id(id)) {
            return Err(Error::UnknownCommit(other.into()));
        }
        self.history.prepare()?;
        let is_ancestor =
            || self.history.output(&["merge-base", "--is-ancestor", old, new]).is_ok();
        // Most updates are a few commits on.
        for depth in [NEAR, History::DEPTH] {
            if !is_ancestor() {
                self.history.fetch(&[&format!("--depth={depth}")], &[format!("+{new}:{LAST}")])?;
            }
        }
        if !is_ancestor() {
            return Ok(History { descends: false, commits: Vec::new() });
        }
        let between = self.history.output(&[
            "rev-list",
            "--no-commit-header",
            "--format=%h %<(200,trunc)%s",
            &format!("{old}..{new}"),
        ])?;
        Ok(History {
            descends: true,
            commits: between.lines().map(|line| line.trim_end().into()).collect(),
        })
    }

    /// A server finds no commit by the start of its id.
    fn whole_id(&self, start: &str) -> Result<Option<String>, Error> {
        self.history.prepare()?;
        let find =
            || Ok(self.history.objects()?.header(&format!("{start}^{{commit}}"))?.map(|it| it.id));
        let all = ["heads", "tags"].map(|kind| format!("+refs/{kind}/*:refs/npamp/{kind}/*"));
        self.history.fetch(&["--prune", &format!("--depth={}", History::DEPTH)], &all)?;
        find()
    }
}

/// Whether `text` is the whole id of a commit.
pub fn is_id(text: &str) -> bool {
    text.len() == ID_LEN && is_start_of_id(text)
}

fn is_start_of_id(text: &str) -> bool {
    (MIN_ID_LEN..=ID_LEN).contains(&text.len())
        && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// What was last fetched, so that the next fetch gets only what is new.
const LAST: &str = "refs/npamp/last";
const NEAR: u32 = 200;
const ID_LEN: usize = 40;
const MIN_ID_LEN: usize = 7;
