//! Standard output, which may be a closed pipe or a full disk.

use std::fmt::Display;
use std::io::{self, Write};

use npamp_sdk::wire::Printable;
use serde::Serialize;

pub(crate) struct Unwritable(pub(crate) io::Error);

type Result = std::result::Result<(), Unwritable>;

pub(crate) fn octets(octets: &[u8]) -> Result {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(octets).and_then(|()| stdout.flush());
    written.map_err(Unwritable)
}

/// One line, whatever `text` holds.
pub(crate) fn line(text: impl Display) -> Result {
    row([text])
}

/// One line of fields with tabs between.
pub(crate) fn row<const N: usize>(fields: [impl Display; N]) -> Result {
    octets((fields.map(|field| Printable(field).to_string()).join("\t") + "\n").as_bytes())
}

pub(crate) fn json(report: &impl Serialize) -> Result {
    octets(to_json(report).map_err(Unwritable)?.as_bytes())
}

/// JSON in ASCII, so that a peer's text stays text on a terminal too.
pub(crate) fn to_json(report: &impl Serialize) -> io::Result<String> {
    let json = serde_json::to_string_pretty(report)? + "\n";
    let mut text = String::new();
    for character in json.chars() {
        match character {
            ..='~' => text.push(character),
            _ => text.extend(
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            ),
        }
    }
    Ok(text)
}
