//! Text that a model reads, and that a person who looks at the rendered page does not see.

use std::collections::BTreeSet;

use crate::budget::{Budget, Result};
use crate::files::has_extension;
use crate::render::is_visible;

#[derive(Default)]
pub(crate) struct Hidden(BTreeSet<Found>);

#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Found {
    /// Invisible characters sort first, since a comment is often harmless.
    is_comment: bool,
    file: String,
    text: String,
}

impl Hidden {
    /// A comment hides nothing in a file that nobody reads rendered.
    pub(crate) fn scan_file(&mut self, file: &str, text: &str, budget: &Budget) -> Result {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if MARKDOWN.iter().any(|extension| has_extension(file, extension)) {
            return self.scan_markdown(file, text, budget);
        }
        self.scan_characters(file, text, budget)
    }

    pub(crate) fn scan_markdown(&mut self, file: &str, text: &str, budget: &Budget) -> Result {
        let mut rest = text;
        // Most texts are short and have none, and a search for several letters is slow to set up.
        while rest.contains('<')
            && let Some(start) = rest.find("<!--")
        {
            let len = rest[start..].find("-->").map_or(rest.len() - start, |end| end + "-->".len());
            let comment = rest[start..start + len].split_ascii_whitespace();
            self.insert(file, true, comment.collect::<Vec<_>>().join(" "), budget)?;
            rest = &rest[start + len..];
        }
        self.scan_characters(file, text, budget)
    }

    /// Each that `old` lacks, after its file's path.
    pub(crate) fn beyond(&self, old: &Self) -> Vec<String> {
        self.0.difference(&old.0).map(|it| format!("{}: {}", it.file, it.text)).collect()
    }

    /// Notes each word that has an invisible character.
    fn scan_characters(&mut self, file: &str, text: &str, budget: &Budget) -> Result {
        if is_plain(text) {
            return Ok(());
        }
        for word in text.split_ascii_whitespace().filter(|word| hides_something(word)) {
            let spelled: String = word.chars().filter_map(untagged).collect();
            let shown = match spelled.is_empty() {
                true => word.into(),
                false => format!("invisible tag characters that spell \"{spelled}\""),
            };
            self.insert(file, false, shown, budget)?;
        }
        Ok(())
    }

    fn insert(&mut self, file: &str, is_comment: bool, text: String, budget: &Budget) -> Result {
        budget.keep(file.len() + text.len())?;
        self.0.insert(Found { is_comment, file: file.into(), text });
        Ok(())
    }
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|octet| octet.is_ascii_graphic() || octet.is_ascii_whitespace())
}

/// A variation selector and a joiner after a symbol are how emoji are written.
fn hides_something(word: &str) -> bool {
    if is_plain(word) {
        return false;
    }
    let mut previous = ' ';
    word.chars().any(|c| {
        let follows_symbol = !previous.is_ascii() && is_visible(previous);
        let is_of_emoji = match c {
            '\u{fe0f}' => follows_symbol,
            '\u{200d}' => follows_symbol || previous == '\u{fe0f}',
            _ => false,
        };
        previous = c;
        !c.is_ascii_graphic() && !c.is_whitespace() && !is_of_emoji && !is_visible(c)
    })
}

/// The ASCII character that a Unicode tag character mirrors.
fn untagged(c: char) -> Option<char> {
    char::from_u32(u32::from(c).checked_sub(0xE_0000)?).filter(|it| (' '..='~').contains(it))
}

const MARKDOWN: [&str; 5] = ["markdown", "md", "mdc", "mdx", "txt"];
