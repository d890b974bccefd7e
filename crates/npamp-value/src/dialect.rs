//! Unquoted scalars that readers of YAML take in different ways.
//!
//! We read by the core schema of YAML 1.2. PyYAML has the types of 1.1 (yaml.org/type), and most
//! other readers keep some of them. The patterns here are a little wider than any one reader's.

use crate::{Kind, number};

/// Whether some reader finds another type or value than we do in this unquoted text.
pub(crate) fn is_disputed(kind: Kind, text: &str) -> bool {
    match kind {
        Kind::String => WORDS.contains(&text) || is_older_number(text) || is_timestamp(text),
        Kind::Number => is_disputed_number(text),
        _ => false,
    }
}

/// In YAML 1.1 `010` is eight, and `1e3`, `0o10`, `08` and `-.5` are strings.
fn is_disputed_number(text: &str) -> bool {
    let unsigned = without_sign(text);
    if unsigned.starts_with("0x") {
        return false;
    }
    let has_leading_zero = unsigned.len() > 1 && unsigned.starts_with('0') && !text.contains('.');
    let has_signed_point = unsigned != text && unsigned.starts_with('.');
    let has_newer_exponent = unsigned.split_once(['e', 'E']).is_some_and(|(mantissa, exponent)| {
        !mantissa.contains('.') || !exponent.starts_with(['+', '-'])
    });
    has_leading_zero || has_signed_point || has_newer_exponent
}

/// Such as `1_000`, `0b11`, `-0x1f` and the sexagesimal `1:30`.
fn is_older_number(text: &str) -> bool {
    let unsigned = without_sign(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '.' | '_')) {
        return false;
    }
    let bare = unsigned.replace('_', "").to_ascii_lowercase();
    let is_only_prefix = bare.len() < unsigned.len() && matches!(&bare[..], "" | "." | "0x" | "0o");
    let is_binary = bare.strip_prefix("0b").is_some_and(|digits| is_made_of(digits, "01"));
    number::is_number(&bare) || is_only_prefix || is_binary || is_sexagesimal(&bare)
}

fn is_sexagesimal(text: &str) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    is_made_of(first, DIGITS)
        && rest.split(':').all(is_short_number)
        && is_made_of(fraction, DIGITS)
}

/// A date, alone or before a time.
fn is_timestamp(text: &str) -> bool {
    let (date, time) = text.split_once(['T', 't', ' ', '\t']).unwrap_or((text, ""));
    let Some((year, rest)) = date.split_once('-') else { return false };
    let Some((month, day)) = rest.split_once('-') else { return false };
    let is_year = year.len() == 4 && is_made_of(year, DIGITS);
    let is_time = is_made_of(time, "0123456789:.+-Z \t");
    is_year && is_short_number(month) && is_short_number(day) && is_time
}

fn is_short_number(text: &str) -> bool {
    matches!(text.len(), 1 | 2) && is_made_of(text, DIGITS)
}

fn is_made_of(text: &str, alphabet: &str) -> bool {
    text.chars().all(|c| alphabet.contains(c))
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

const DIGITS: &str = "0123456789";
/// The booleans of YAML 1.1, its merge key and its default key.
const WORDS: &[&str] = &[
    "y", "Y", "yes", "Yes", "YES", "n", "N", "no", "No", "NO", "on", "On", "ON", "off", "Off",
    "OFF", "<<", "=",
];
