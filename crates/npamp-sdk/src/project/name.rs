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
