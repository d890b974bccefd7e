use crate::PinError;

/// A name is one plain segment of a path, and has no `@`, which starts a digest.
pub(super) fn check_name(name: &str) -> Result<(), PinError> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && name.len() <= MAX_NAME_LEN
        && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(PinError::Name(name.chars().take(MAX_NAME_LEN + 1).collect()))
}

const MAX_NAME_LEN: usize = 64;

/// A name for a pin that is like `text`.
pub(crate) fn name_like(text: &str) -> String {
    let plain =
        |letter: char| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' };
    let dashed: String = text.chars().map(plain).collect();
    let candidates = [text, dashed.trim_matches(['-', '_'])];
    candidates.into_iter().find(|name| check_name(name).is_ok()).unwrap_or("api").into()
}
