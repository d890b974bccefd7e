use std::time::Duration;

use crate::Secrets;

/// The bounds on a server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The most octets in one message, in all pages of a listing, and in a catalog.
    pub max_size: usize,
    /// The longest that a capture may take, or a guard may wait for an answer that it may have withheld.
    pub timeout: Duration,
    /// CA certificates in DER, to trust in place of the system's.
    pub authorities: Vec<Vec<u8>>,
    /// Environment variables that a program does not inherit.
    pub withheld_variables: Vec<String>,
    /// What a capture's errors, notices and logs must not repeat, though the server does.
    pub secrets: Secrets,
}

impl Config {
    /// Keeps a deadline within what an `Instant` can hold.
    pub(crate) const LONGEST: Duration = Duration::from_hours(366 * 24);
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_size: 128 << 20,
            timeout: Duration::from_mins(10),
            authorities: Vec::new(),
            withheld_variables: Vec::new(),
            secrets: Secrets::default(),
        }
    }
}
