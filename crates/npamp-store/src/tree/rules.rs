//! What a tree is read from, and how.

use std::collections::BTreeMap;

use npamp_cc_doc::{Bundle, Role};
use npamp_trust::Release;

/// What a [`Loader`](crate::Loader) does about the files that references reach.
///
/// In a folder that npamp stored, they are those of its listing, whichever is chosen but the first.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Trees {
    /// Nothing.
    Ignored,
    /// Reads those that the release lists. Without a release, it follows the references.
    Released,
    /// As [`Released`](Self::Released), and follows the references too, to see that none leaves the listing.
    Checked,
    /// Follows the references whatever the release says, for the next release.
    Crawled,
}

impl Trees {
    /// Whether references are followed even where a listing names the files.
    pub(crate) fn follows_references(self) -> bool {
        matches!(self, Self::Checked | Self::Crawled)
    }
}

/// What decides how a tree is read.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) trees: Trees,
    pub(crate) mapping: &'a dyn npamp_cc_doc::Mapping,
    /// The most octets in one file.
    pub(crate) max_size: u64,
}

/// The documents from which references start.
pub(crate) struct Roots<'a> {
    pub(crate) bundle: &'a Bundle,
    pub(crate) files: &'a BTreeMap<Role, String>,
    pub(crate) release: Option<&'a Release>,
    pub(crate) entry: &'a crate::entry::Entry,
}

/// A tree may hold as many octets as a consumer takes in a bundle.
pub(crate) fn max_tree_size(max_size: u64) -> u64 {
    max_size.saturating_mul(4).max(512 << 20)
}
