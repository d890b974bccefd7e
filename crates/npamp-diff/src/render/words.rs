//! Two texts as one, with the changed words marked. Only unchanged words are ever left out.

use std::ops::Range;

use super::line::{Line, Mark, Script, Sign, Span, counted, escaped};
use crate::edits::{Edit, Editor};

struct Piece<'a> {
    mark: Mark,
    text: &'a str,
}

/// The lines, unless the texts have too little in common for marks to help.
pub(super) fn lines(
    old: &str,
    new: &str,
    script: Script,
    editor: &mut Editor,
) -> Option<Vec<Line>> {
    let edits = joined(old, word_edits(old, new, editor));
    let deleted: usize = edits.iter().map(|edit| edit.old.len()).sum();
    if (old.len() - deleted) * 3 <= old.len().min(new.len()) {
        return None;
    }
    let mut pieces = Vec::new();
    let mut at = 0;
    for edit in edits {
        pieces.push(Piece { mark: Mark::None, text: &old[at..edit.old.start] });
        pieces.push(Piece { mark: Mark::Deleted, text: &old[edit.old.clone()] });
        pieces.push(Piece { mark: Mark::Inserted, text: &new[edit.new] });
        at = edit.old.end;
    }
    pieces.push(Piece { mark: Mark::None, text: &old[at..] });

    let mut writer = Writer { lines: Vec::new(), spans: Vec::new(), script };
    let last = pieces.len() - 1;
    for (position, Piece { mark, text }) in pieces.into_iter().enumerate() {
        match mark {
            Mark::None => writer.context(text, position > 0, position < last),
            _ => writer.text(mark, text),
        }
    }
    Some(writer.finish())
}

/// Whole lines, as people read changes to code.
pub(super) fn whole_lines(old: &str, new: &str, script: Script, editor: &mut Editor) -> Vec<Line> {
    let [old, new] = [old, new].map(|text| text.split('\n').collect::<Vec<_>>());
    let shown = |sign, lines: &[&str]| {
        Vec::from_iter(lines.iter().map(|line| Line::new(sign, escaped(line, script))))
    };
    let unchanged =
        |lines: &[&str], head: usize, tail: usize| match lines.len().saturating_sub(head + tail) {
            0 | 1 => shown(Sign::Unchanged, lines),
            skipped => {
                let notice = Line::new(
                    Sign::Notice,
                    format!("{} not shown", counted(skipped, "unchanged line")),
                );
                let (start, end) = (&lines[..head], &lines[head + skipped..]);
                shown(Sign::Unchanged, start)
                    .into_iter()
                    .chain([notice])
                    .chain(shown(Sign::Unchanged, end))
                    .collect()
            }
        };
    let (mut lines, mut at, mut head) = (Vec::new(), 0, 0);
    for edit in editor.between(&old, &new) {
        lines.extend(unchanged(&old[at..edit.old.start], head, CONTEXT_LINES));
        lines.extend(shown(Sign::Removed, &old[edit.old.clone()]));
        lines.extend(shown(Sign::Added, &new[edit.new]));
        (at, head) = (edit.old.end, CONTEXT_LINES);
    }
    lines.extend(unchanged(old[at..].strip_suffix(&[""]).unwrap_or(&old[at..]), head, 0));
    lines
}

/// Ranges of octets. Lines are compared first, so that a long text costs little.
fn word_edits(old: &str, new: &str, editor: &mut Editor) -> Vec<Edit> {
    let whole = Edit { old: 0..old.len(), new: 0..new.len() };
    let by_line = refined(old, new, whole, |text| text.split_inclusive('\n').collect(), editor);
    by_line.into_iter().flat_map(|edit| refined(old, new, edit, tokens, editor)).collect()
}

fn refined(
    old: &str,
    new: &str,
    edit: Edit,
    split: fn(&str) -> Vec<&str>,
    editor: &mut Editor,
) -> Vec<Edit> {
    let old_parts = split(&old[edit.old.clone()]);
    let new_parts = split(&new[edit.new.clone()]);
    let old_offsets = offsets(edit.old.start, &old_parts);
    let new_offsets = offsets(edit.new.start, &new_parts);
    let octets = |offsets: &[usize], parts: Range<usize>| offsets[parts.start]..offsets[parts.end];
    editor
        .between(&old_parts, &new_parts)
        .into_iter()
        .map(|it| Edit { old: octets(&old_offsets, it.old), new: octets(&new_offsets, it.new) })
        .collect()
}

/// Where each part starts, and where the last ends.
fn offsets(start: usize, parts: &[&str]) -> Vec<usize> {
    let mut offsets = vec![start];
    for part in parts {
        offsets.push(offsets[offsets.len() - 1] + part.len());
    }
    offsets
}

/// Words, and the runs of white space between them.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(|c: char| c.is_ascii_whitespace() != first.is_ascii_whitespace());
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        words.push(word);
        text = rest;
    }
    words
}

/// As [`words`], with the punctuation that ends a word apart from it.
fn tokens(text: &str) -> Vec<&str> {
    let parts = words(text).into_iter().flat_map(|word| {
        let (stem, end) = word.split_at(word.trim_end_matches(['.', ',', ';', ':']).len());
        [stem, end]
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// How many of these words and spaces, counted from an edit, are shown beside it.
fn context_len<'a>(parts: impl Iterator<Item = &'a &'a str>) -> usize {
    let mut breaks = 0;
    let is_near = |part: &&&str| {
        breaks += part.matches('\n').count();
        breaks <= CONTEXT_LINES
    };
    parts.take(2 * CONTEXT_WORDS).take_while(is_near).count()
}

/// A phrase reads better than words that alternate, so edits with next to nothing between are one.
fn joined(old: &str, edits: Vec<Edit>) -> Vec<Edit> {
    let mut joined: Vec<Edit> = Vec::new();
    for edit in edits {
        match joined.last_mut() {
            Some(last) if old[last.old.end..edit.old.start].trim_ascii().len() <= MAX_BRIDGE => {
                last.old.end = edit.old.end;
                last.new.end = edit.new.end;
            }
            _ => joined.push(edit),
        }
    }
    joined
}

struct Writer {
    lines: Vec<Line>,
    /// Those of the line that is being written.
    spans: Vec<Span>,
    script: Script,
}

impl Writer {
    /// Unchanged text, of which the words next to an edit are kept.
    fn context(&mut self, text: &str, follows_edit: bool, precedes_edit: bool) {
        let parts = words(text);
        let head = if follows_edit { context_len(parts.iter()) } else { 0 };
        let tail = if precedes_edit { context_len(parts.iter().rev()) } else { 0 };
        if parts.len() < head + tail + 2 * MIN_SKIPPED_WORDS {
            return self.text(Mark::None, text);
        }
        let skipped = &parts[head..parts.len() - tail];
        let count = skipped.iter().filter(|part| !part.trim_ascii().is_empty()).count();
        self.text(Mark::None, parts[..head].concat().trim_ascii_end());
        let before = if follows_edit { " " } else { "" };
        let after = if precedes_edit { " " } else { "" };
        let text = format!("{before}[… {} not shown …]{after}", counted(count, "unchanged word"));
        self.spans.push(Span { mark: Mark::Notice, text });
        self.text(Mark::None, parts[parts.len() - tail..].concat().trim_ascii_start());
    }

    fn text(&mut self, mark: Mark, text: &str) {
        // A line break would not show otherwise, if it is all of a change or joins two lines.
        let is_blank_edit = mark != Mark::None && text.trim_ascii().is_empty();
        if is_blank_edit || (mark == Mark::Deleted && text.len() <= MAX_SPELLED_LEN) {
            return self.span(mark, text);
        }
        for (position, line) in text.split('\n').enumerate() {
            if position > 0 {
                self.end_line();
            }
            self.span(mark, line);
        }
    }

    fn span(&mut self, mark: Mark, text: &str) {
        if !text.is_empty() {
            self.spans.push(Span { mark, text: escaped(text, self.script) });
        }
    }

    fn end_line(&mut self) {
        let spans = std::mem::take(&mut self.spans);
        let is_edited = spans.iter().any(|it| matches!(it.mark, Mark::Deleted | Mark::Inserted));
        self.lines
            .push(Line { sign: if is_edited { Sign::Edited } else { Sign::Unchanged }, spans });
    }

    fn finish(mut self) -> Vec<Line> {
        if !self.spans.is_empty() {
            self.end_line();
        }
        self.lines
    }
}

/// The longest unchanged word, such as "the", that is taken into the edits around it.
const MAX_BRIDGE: usize = 3;
const CONTEXT_WORDS: usize = 12;
const CONTEXT_LINES: usize = 2;
const MIN_SKIPPED_WORDS: usize = 12;
const MAX_SPELLED_LEN: usize = 80;
