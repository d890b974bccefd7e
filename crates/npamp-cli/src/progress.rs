//! Progress on a terminal. CC-DOC declares no length, so it shows octets and a rate.

use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use npamp_sdk::{Event, Events};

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
