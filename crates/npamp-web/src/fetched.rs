//! A response, and telling a host's own page from the file that was asked for.

use bytes::Bytes;
use url::Url;

/// A whole response with a status of success.
#[derive(Clone)]
pub(crate) struct Fetched {
    /// Where it was, after redirects.
    pub(crate) url: Url,
    /// What its references are relative to: `url`, or the last URL before a link that was signed for one use.
    pub(crate) base: Url,
    pub(crate) body: Bytes,
}

impl Fetched {
    /// The body from its first letter on.
    pub(crate) fn start(&self) -> &[u8] {
        self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body).trim_ascii_start()
    }

    /// Whether it is markup. A document is JSON or YAML, whatever type its host declares.
    pub(crate) fn is_markup(&self) -> bool {
        // YAML may start with a merge key.
        self.start().starts_with(b"<") && !self.start().starts_with(b"<<")
    }

    /// Whether it is a whole HTML page. Markdown or a code sample may start with other markup.
    pub(crate) fn is_html(&self) -> bool {
        let starts_with = |tag: &str| {
            let head = self.start().get(..tag.len());
            head.is_some_and(|head| head.eq_ignore_ascii_case(tag.as_bytes()))
        };
        starts_with("<!doctype html") || starts_with("<html")
    }
}
