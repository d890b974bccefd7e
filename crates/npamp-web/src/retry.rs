//! When to ask again.

use std::time::{Duration, SystemTime};

use npamp_http::reqwest::{Response, header};
use tokio::time::Instant;

use crate::Error;

/// A request that is worth repeating.
pub(crate) struct Retry {
    /// How long to wait, if that is known.
    pub(crate) after: Option<Duration>,
    /// It stands if there is no time or attempt left.
    pub(crate) error: Error,
}

impl Retry {
    /// Waits as long as the host asked, or else twice as long as after the last of the `earlier` failures.
    pub(crate) async fn wait(self, earlier: u32, deadline: Instant) -> Result<(), Error> {
        let Self { after, error } = self;
        if earlier >= MAX_RETRIES {
            return Err(error);
        }
        let wait = after.unwrap_or(FIRST_PAUSE * (1 << earlier));
        if wait >= deadline.saturating_duration_since(Instant::now()) {
            return Err(match error {
                Error::Status { url, status } if after.is_some() => {
                    Error::RetryLater { url, status, wait }
                }
                other => other,
            });
        }
        if !wait.is_zero() {
            tracing::info!("{error}; this tries again in {wait:?}");
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

/// `Retry-After`, which is seconds or a date (RFC 9110 §10.2.3).
pub(crate) fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(text).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

const MAX_RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
