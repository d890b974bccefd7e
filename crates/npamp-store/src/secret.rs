//! Telling a private key from the name of its file.

use data_encoding::BASE64;

/// Whether `text` holds a private key: as PEM, as the base64 between PEM's lines, or as PEM in
/// base64. Such text must not be shown, nor used as a name.
pub fn looks_like_private_key(text: &str) -> bool {
    if TELLTALES.iter().any(|telltale| text.contains(telltale)) {
        return true;
    }
    text.as_bytes().windows(HEAD_BASE64_LEN).any(is_key_head)
}

/// Whether a file is a private key, whatever its name. A description may well quote a sample key further down.
pub(crate) fn is_private_key(octets: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&octets[..octets.len().min(MAX_HEADER_LEN)]);
    let first_line =
        head.trim_start_matches('\u{feff}').trim_start().lines().next().unwrap_or_default();
    first_line.starts_with("-----BEGIN") && first_line.contains("PRIVATE KEY")
}

/// Whether a file has a private key anywhere, as after a certificate or a comment.
///
/// A sample that JSON or YAML quotes does not count, since it never starts a line.
pub(crate) fn holds_private_key(octets: &[u8]) -> bool {
    let mut lines = octets.split(|octet| *octet == b'\n');
    is_private_key(octets) || lines.any(|line| line.starts_with(b"-----") && is_private_key(line))
}

/// Whether a file has a private key even inside a string, as a cloud's service account does.
pub(crate) fn quotes_private_key(octets: &[u8]) -> bool {
    const SHORTEST_BODY_LEN: usize = 60;
    String::from_utf8_lossy(octets).split("PRIVATE KEY-----").skip(1).any(|after| {
        let body = after[..after.floor_char_boundary(4 * SHORTEST_BODY_LEN)]
            .replace("\\n", "")
            .replace("\\r", "");
        let letters = body.bytes().skip_while(u8::is_ascii_whitespace);
        letters
            .take_while(|letter| letter.is_ascii_alphanumeric() || b"+/\\".contains(letter))
            .count()
            >= SHORTEST_BODY_LEN
    })
}

/// Whether `base64` is the start of a PKCS#8, PKCS#1 or SEC 1 key, which has no secret in it yet.
fn is_key_head(base64: &[u8]) -> bool {
    // Every DER SEQUENCE starts so.
    if !base64.starts_with(b"M") {
        return false;
    }
    let mut der = [0; HEAD_BASE64_LEN / 4 * 3];
    if BASE64.decode_mut(base64, &mut der).is_err() {
        return false;
    }
    let content = match &der[..] {
        [SEQUENCE, 0..=0x7f, content @ ..]
        | [SEQUENCE, 0x81, _, content @ ..]
        | [SEQUENCE, 0x82, _, _, content @ ..] => content,
        _ => return false,
    };
    // A version comes first, which no public key or certificate has there.
    matches!(content, [INTEGER, 1, 0 | 1, SEQUENCE | INTEGER | OCTET_STRING, ..])
}

const TELLTALES: [&str; 3] = [
    "PRIVATE KEY-----",
    // `-----BEGIN PRIVATE KE` and `openssh-key-` in base64.
    "LS0tLS1CRUdJTiBQUklWQVRFIEtF",
    "b3BlbnNzaC1rZXkt",
];
const MAX_HEADER_LEN: usize = 80;
const HEAD_BASE64_LEN: usize = 12;
const INTEGER: u8 = 0x02;
const OCTET_STRING: u8 = 0x04;
const SEQUENCE: u8 = 0x30;
