//! Times in statements: RFC 3339 in UTC, to the second.

use std::fmt::Display;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::FormatError;

/// `time` without its fraction, if RFC 3339 can write it.
pub(crate) fn whole(time: SystemTime) -> Result<SystemTime, FormatError> {
    let seconds = time.duration_since(UNIX_EPOCH).ok().map(|since| since.as_secs());
    let seconds = seconds.filter(|&seconds| seconds < YEAR_10000).ok_or(FormatError::Time)?;
    Ok(UNIX_EPOCH + Duration::from_secs(seconds))
}

pub(crate) fn parse(text: &str) -> Result<SystemTime, FormatError> {
    whole(humantime::parse_rfc3339(text).map_err(|_| FormatError::Time)?)
}

/// For a time that [`whole`] returned.
pub(crate) fn show(time: &SystemTime) -> impl Display {
    humantime::format_rfc3339_seconds(*time)
}

const YEAR_10000: u64 = 253_402_300_800;
