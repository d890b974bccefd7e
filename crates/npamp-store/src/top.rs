//! Where a tree starts, as seen from the folder that is loaded.
//!
//! It starts in the lowest folder that all of its references pass through. So a reference that goes
//! up and comes back raises the top too, or it would not resolve in a copy.

use npamp_model::path;

use crate::layout::{self, Layout};
use crate::view::View;
use npamp_model::path::normalise;

#[derive(Clone, Debug)]
pub(crate) enum Top {
    Here,
    /// In `npamp/tree/` of an older stored folder.
    SecondCopy,
    /// Above the folder, which has this path in the tree.
    Above(String),
}

impl Top {
    /// The path from the folder to the tree's file at `path`.
    pub(crate) fn locate(&self, path: &str) -> String {
        let inner = match self {
            Self::Here => return path.to_owned(),
            Self::SecondCopy => return path::join(layout::TREE, path),
            Self::Above(inner) => inner,
        };
        let mut down: Vec<_> = inner.split('/').collect();
        let mut rest = path;
        while let Some((name, below)) = rest.split_once('/')
            && down.first() == Some(&name)
        {
            down.remove(0);
            rest = below;
        }
        "../".repeat(down.len()) + rest
    }

    /// The reverse of [`locate`](Self::locate).
    pub(crate) fn path_in_tree(&self, path: &str) -> Option<String> {
        match self {
            Self::Here => Some(path.to_owned()),
            Self::SecondCopy => path.strip_prefix(Layout::Usual.tree_prefix()).map(Into::into),
            Self::Above(inner) => Some(normalise(&format!("{inner}/"), path)),
        }
    }
}

/// How far above the folder `path` goes.
pub(crate) fn height_of(path: &str) -> usize {
    normalise("", path).split('/').take_while(|name| *name == "..").count()
}

/// A normal `path` without going up further than it has to.
pub(crate) fn shorten(view: &View<'_>, path: &str) -> String {
    match view.path_from_above(height_of(path)) {
        Some(inner) if !inner.is_empty() => {
            Top::Above(inner).locate(path.trim_start_matches("../"))
        }
        _ => path.to_owned(),
    }
}
