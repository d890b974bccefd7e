#![doc = include_str!("../README.md")]

mod classes;
mod coverage;
mod crawl;
mod folder;
mod format;
mod listing;
pub mod path;
mod reference;
mod snapshot;
pub mod versioned;

pub use classes::{Class, Classes, Field, Naming, Shape};
pub use coverage::{Coverage, Lead};
pub use crawl::{Bundled, Crawl, Findings, Outline, Reference, ReferenceKind, Unreadable};
pub use folder::{Content, File, Member, Part};
pub use format::{Format, format_of, review_alone};
pub use listing::{ListedFile, Listing, ListingError, is_sha256_hex};
pub use npamp_cc_doc as cc_doc;
pub use reference::{Unfollowed, checked_paths, destination, reference_paths};
pub use snapshot::{Snapshot, SnapshotError, usual_path};
