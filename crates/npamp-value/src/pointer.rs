//! The tokens of a JSON pointer (RFC 6901).

use std::borrow::Cow;

/// Appends `/` and the token for `key`.
pub fn push(pointer: &mut String, key: &str) {
    pointer.push('/');
    pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
}

/// The key that a token stands for.
pub fn unescape(token: &str) -> Cow<'_, str> {
    if !token.contains('~') {
        return token.into();
    }
    token.replace("~1", "/").replace("~0", "~").into()
}

/// The position in a list that a token names: digits, with no leading zero.
pub(crate) fn index(token: &str) -> Option<usize> {
    if token != "0" && token.starts_with(['0', '+']) {
        return None;
    }
    token.parse().ok()
}
