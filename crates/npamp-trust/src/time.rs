//! Times in statements: RFC 3339, to the second, and written in UTC.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::FormatError;

/// Reads an RFC 3339 time with any offset, from 1970 to 9999 in UTC.
///
/// A fraction is dropped, and a leap second reads as the second before it.
///
/// ```
/// use npamp_trust::parse_time;
///
/// assert_eq!(parse_time("2030-01-01T02:00:00+02:00")?, parse_time("2030-01-01T00:00:00Z")?);
/// assert!(parse_time("2030-01-01T00:00:00").is_err());
/// # Ok::<(), npamp_trust::FormatError>(())
/// ```
pub fn parse_time(text: &str) -> Result<SystemTime, FormatError> {
    let time = OffsetDateTime::parse(text, &Rfc3339).map_err(|_| FormatError::Time)?;
    let seconds = u64::try_from(time.unix_timestamp()).map_err(|_| FormatError::Time)?;
    from_unix(seconds)
}

pub(crate) fn write(time: SystemTime) -> Result<String, FormatError> {
    let since_1970 = time.duration_since(UNIX_EPOCH).map_err(|_| FormatError::Time)?;
    let whole = from_unix(since_1970.as_secs())?;
    Ok(humantime::format_rfc3339_seconds(whole).to_string())
}

/// The time, if RFC 3339 can write it in UTC.
fn from_unix(seconds: u64) -> Result<SystemTime, FormatError> {
    if seconds >= YEAR_10000 {
        return Err(FormatError::Time);
    }
    Ok(UNIX_EPOCH + Duration::from_secs(seconds))
}

const YEAR_10000: u64 = 253_402_300_800;
