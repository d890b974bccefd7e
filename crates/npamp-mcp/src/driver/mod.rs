//! Processes, sockets and the clock.

mod capture;
mod endpoint;
mod login;
mod peer;
mod process;
mod relay;
mod remote;
mod tokens;

use tokio::time::{Instant, sleep_until};

pub use self::capture::capture;
pub use self::login::{Registration, login};
pub use self::relay::{Ending, Host, Operator, relay};

/// Without a deadline, it waits for ever.
async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// What one read takes, which is as much as a pipe holds.
const CHUNK: usize = 64 << 10;
