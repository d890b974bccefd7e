//! What only a terminal gets: colour, a pager, questions and progress.

use std::io::{self, IsTerminal, Write};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use npamp_sdk::diff::Colour;
use npamp_sdk::{Event, Events};

use crate::output::{self, Unwritable};

pub(crate) fn colour(stream: &impl IsTerminal) -> Colour {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    // Asking has a console of Windows's start to heed escape codes.
    let is_heeded =
        || !cfg!(windows) || console::colors_enabled() || console::colors_enabled_stderr();
    if stream.is_terminal() && !is_refused && is_heeded() { Colour::Always } else { Colour::Never }
}

/// Prints `text`, through the user's pager if it is longer than the terminal.
pub(crate) fn page(text: &str) -> Result<(), Unwritable> {
    let rows = console::Term::stdout().size_checked().map(|(rows, _)| usize::from(rows));
    let is_long = rows.is_some_and(|rows| text.lines().nth(rows.saturating_sub(2)).is_some());
    if is_long && pager().is_some_and(|pager| run_pager(&pager, text).unwrap_or(false)) {
        return Ok(());
    }
    output::octets(text.as_bytes())
}

fn pager() -> Option<String> {
    std::env::var("TERM").ok().filter(|kind| kind != "dumb")?;
    let chosen = std::env::var("NPAMP_PAGER").or_else(|_| std::env::var("PAGER"));
    Some(chosen.unwrap_or_else(|_| "less".into())).filter(|pager| !pager.trim().is_empty())
}

/// Whether it ran. One that is not there must not make the changes pass for shown.
fn run_pager(script: &str, text: &str) -> io::Result<bool> {
    let mut command = npamp_sdk::keys::shell_without_secrets(script);
    // Pass colours, leave the text on the screen, and end with us on Ctrl-C.
    command.env("LESS", format!("-FRXK {}", std::env::var("LESS").unwrap_or_default()));
    let mut pager = command.stdin(Stdio::piped()).spawn()?;
    // The reader may leave before the end.
    let _ = pager.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
    Ok(pager.wait()?.success())
}

/// Whether somebody is there to answer.
pub(crate) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub(crate) fn ask(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "\n{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}

/// Draws progress, and logs every other event. CC-DOC declares no length, so a transfer shows only the octets so far.
pub(crate) fn events() -> Events {
    let shown = Mutex::new(None::<ProgressBar>);
    Events::new(move |event| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, &*shown) {
            (Event::PinStarted { name, number, count }, _) => {
                shown.get_or_insert_with(spinner).set_prefix(format!("{name} ({number}/{count}) "));
            }
            (Event::Transferred(octets), _) => {
                shown
                    .get_or_insert_with(spinner)
                    .set_message(format!("{} ", indicatif::HumanBytes(*octets)));
            }
            (Event::TransferEnded, Some(bar)) if !bar.prefix().is_empty() => bar.set_message(""),
            (Event::TransferEnded | Event::PinsEnded | Event::MayAsk, _) => *shown = None,
            (_, Some(bar)) => bar.suspend(|| event.log()),
            (_, None) => event.log(),
        }
    })
}

/// indicatif draws only on a terminal.
fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix}{msg}{elapsed}");
    let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
