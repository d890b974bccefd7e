//! Times in statements: RFC 3339 in UTC, to the second.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::FormatError;

pub(crate) fn parse_time(text: &str) -> Result<SystemTime, FormatError> {
    let time = humantime::parse_rfc3339(text).map_err(|_| FormatError::Time)?;
    whole(time)
}

pub(crate) fn write(time: SystemTime) -> Result<String, FormatError> {
    Ok(humantime::format_rfc3339_seconds(whole(time)?).to_string())
}

/// `time` without its fraction, if RFC 3339 can write it in UTC.
fn whole(time: SystemTime) -> Result<SystemTime, FormatError> {
    let since_1970 = time.duration_since(UNIX_EPOCH).map_err(|_| FormatError::Time)?;
    let seconds = since_1970.as_secs();
    if seconds >= YEAR_10000 {
        return Err(FormatError::Time);
    }
    Ok(UNIX_EPOCH + Duration::from_secs(seconds))
}

const YEAR_10000: u64 = 253_402_300_800;
