//! Keeping a credential out of the messages that quote a server.

use std::fmt;

use crate::{Error, Notice};

/// Values that a server was given, and that it may repeat.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// `text` without them. An excerpt may end in the start of one, which goes too.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, HIDDEN);
            let Some(cut) = text.strip_suffix('…') else { continue };
            let mut starts =
                secret.char_indices().skip(1).map(|(end, _)| &secret[..end]).collect::<Vec<_>>();
            starts.reverse();
            if let Some(before) = starts.into_iter().find_map(|start| cut.strip_suffix(start)) {
                text = format!("{before}…");
            }
        }
        text
    }

    pub(crate) fn hide_in_error(&self, mut error: Error) -> Error {
        if let Error::Refused { message: text, .. }
        | Error::Unreadable { start: text, .. }
        | Error::Revision(text)
        | Error::RepeatedTool(text)
        | Error::RepeatedCursor(text) = &mut error
        {
            *text = self.hide(text);
        }
        error
    }

    pub(crate) fn hide_in_notice(&self, mut notice: Notice) -> Notice {
        if let Notice::Noise(text) | Notice::Declined(text) = &mut notice {
            *text = self.hide(text);
        }
        notice
    }
}

impl FromIterator<String> for Secrets {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        Self(values.into_iter().filter(|value| !value.is_empty()).collect())
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

const HIDDEN: &str = "<hidden>";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_whole_and_where_an_excerpt_cuts_it() {
        let secrets = Secrets::from_iter(["hunter22".to_owned()]);
        assert_eq!(secrets.hide("no hunter22, hunter22"), "no <hidden>, <hidden>");
        assert_eq!(secrets.hide("bad token hunte…"), "bad token …");
    }
}
