use std::fmt::{self, Display, Write};

/// Displays a peer's text so that it stays text on a terminal or in a log.
///
/// Control characters, line separators and direction overrides appear as escapes.
///
/// ```
/// assert_eq!(npamp_wire::Printable("it's\n\x1b[2Jé").to_string(), r"it's\n\u{1b}[2Jé");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Printable<T>(pub T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '"' | '\'' | '\\' => f.write_char(c),
            _ => c.escape_debug().fmt(f),
        })
    }
}
