//! What each verb returns. The consumer's reports serialise to the command's `--json`.

mod claims;
mod document;
mod failure;
mod fetched;
mod listing;
mod pins;
mod published;

pub use self::claims::Claims;
pub(crate) use self::document::Backing;
pub use self::document::{Document, Peer, Via};
pub use self::failure::Failure;
pub use self::fetched::{Checked, Fetched, Mirrored, Opaque, References, Stored, View};
pub use self::listing::{Entry, Listing, Protocol};
pub use self::pins::{Approved, Changes, Offered, Synced};
pub use self::published::{Bound, Exported, Published, Revoked, Subject};
