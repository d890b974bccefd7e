//! Standard output, which may be a closed pipe or a full disk, and progress on a terminal.
//! CC-DOC declares no length, so that shows only the octets so far.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use npamp_sdk::wire::Printable;
use npamp_sdk::{Event, Events};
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

/// Draws progress, and logs every other event. indicatif draws only on a terminal.
pub(crate) fn events() -> Events {
    let bar = Mutex::new(None);
    Events::new(move |event| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        if let Event::Transferred(octets) = event {
            let bar = bar.get_or_insert_with(spinner);
            bar.set_position(*octets);
            return bar.tick();
        }
        match &*bar {
            _ if matches!(event, Event::TransferEnded) => *bar = None,
            Some(bar) => bar.suspend(|| event.log()),
            None => event.log(),
        }
    })
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {bytes} at {bytes_per_sec}, {elapsed}");
    let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    bar.with_finish(ProgressFinish::AndClear)
}
