//! Numbers as YAML's core schema spells them (YAML 1.2.2 §10.3.2), which includes JSON's.

use std::borrow::Cow;

pub(crate) fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    Decimal::parse(text).is_some()
        || Prefixed::parse(text).is_some()
        || matches!(unsigned, ".inf" | ".Inf" | ".INF")
        || matches!(text, ".nan" | ".NaN" | ".NAN")
}

pub(crate) fn to_json(text: &str) -> Option<Cow<'_, str>> {
    if let Some(Prefixed { digits, radix }) = Prefixed::parse(text) {
        return Some(u128::from_str_radix(digits, radix).ok()?.to_string().into());
    }
    let Decimal { whole, fraction, exponent } = Decimal::parse(text)?;
    let significant = match whole.trim_start_matches('0') {
        "" => "0",
        digits => digits,
    };
    if significant == whole && fraction != "." && !text.starts_with('+') {
        return Some(text.into());
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    let fraction = if fraction == "." { ".0" } else { fraction };
    Some(format!("{sign}{significant}{fraction}{exponent}").into())
}

/// The parts after the sign. The fraction keeps its point, and the exponent its letter.
struct Decimal<'a> {
    whole: &'a str,
    fraction: &'a str,
    exponent: &'a str,
}

impl<'a> Decimal<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = unsigned.split_at(count_digits(unsigned));
        let fraction_len = rest.strip_prefix('.').map_or(0, |digits| 1 + count_digits(digits));
        let (fraction, exponent) = rest.split_at(fraction_len);
        if whole.is_empty() && fraction.len() < 2 {
            return None;
        }
        if !exponent.is_empty() {
            let signed = exponent.strip_prefix(['e', 'E'])?;
            let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
            if digits.is_empty() || count_digits(digits) < digits.len() {
                return None;
            }
        }
        Some(Self { whole, fraction, exponent })
    }
}

/// An integer after `0x` or `0o`.
struct Prefixed<'a> {
    digits: &'a str,
    radix: u32,
}

impl<'a> Prefixed<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (prefix, digits) = text.split_at_checked(2)?;
        let radix = match prefix {
            "0x" => 16,
            "0o" => 8,
            _ => return None,
        };
        let is_valid = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
        is_valid.then_some(Self { digits, radix })
    }
}

fn count_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
