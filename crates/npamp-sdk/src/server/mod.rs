//! The two kinds of server, and what they share.

mod inbox;
mod listening;
mod metrics;
mod running;
mod service;

pub use self::inbox::Inbox;
pub use self::listening::Listening;
pub use self::running::Running;
pub use self::service::Service;
