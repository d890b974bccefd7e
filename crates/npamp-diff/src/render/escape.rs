//! Making every character of a document visible, and none of them a command.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Script {
    Any,
    /// For an address, in which a letter that only looks Latin leads somewhere else.
    Ascii,
}

/// The text on one line.
pub(super) fn escaped(text: &str, script: Script) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        match c {
            '\\' if text[at..].starts_with("\\u{") => out.push_str("\\u{5c}"),
            ' '..='~' => out.push(c),
            '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if script == Script::Any && is_visible(c) => out.push(c),
            _ => out.extend(c.escape_unicode()),
        }
    }
    out
}

fn is_visible(c: char) -> bool {
    // The standard library knows controls, format characters, odd spaces and unassigned code
    // points. It leaves a combining mark alone if it follows something.
    let is_printable = format!("a{c}").escape_debug().count() == 2;
    is_printable && !is_blank(c)
}

/// Letters, marks and symbols that draw nothing: Unicode's Default_Ignorable_Code_Point where the
/// general category does not show it, and the empty Braille cell and note head.
fn is_blank(c: char) -> bool {
    matches!(
        c,
        '\u{34f}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{2800}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{ffa0}'
            | '\u{1d159}'
            | '\u{e0000}'..='\u{e0fff}'
    )
}
