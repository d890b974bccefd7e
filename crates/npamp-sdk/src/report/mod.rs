//! What each verb returns. The consumer's reports serialise to the command's `--json`.

mod document;
mod failure;
mod fetched;
mod listing;
mod published;
mod via;

pub use self::document::Document;
pub use self::failure::Failure;
pub use self::fetched::{Checked, Fetched, Mirrored, Opaque, Stored};
pub use self::listing::{Entry, Listing, Protocol};
pub use self::published::{Bound, Published, Subject};
pub use self::via::{Peer, Via};
