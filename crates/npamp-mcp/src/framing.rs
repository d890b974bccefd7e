//! Cutting a stream into lines, in bounded memory.: lines in bounded memory, or the data of server-sent events
//! (HTML §9.2.6), whose size the caller bounds.

use std::io::BufRead;

use crate::outline::Outline;

pub(crate) struct Lines {
    limit: usize,
    current: Line,
}

/// Without its line feed.
pub(crate) enum Line {
    Whole(Vec<u8>),
    TooLong(Outline),
}

impl Lines {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, current: Line::Whole(Vec::new()) }
    }

    /// The lines that these octets complete.
    pub(crate) fn push(&mut self, octets: &[u8]) -> Vec<Line> {
        let mut complete = Vec::new();
        let mut rest = octets;
        // This searches a word at a time, which `split` does not.
        while let Ok(len @ 1..) = { rest }.skip_until(b'\n') {
            let (piece, after) = rest.split_at(len);
            rest = after;
            let Some(end) = piece.strip_suffix(b"\n") else {
                self.extend(piece);
                break;
            };
            self.extend(end);
            complete.push(self.take());
        }
        complete
    }

    /// What has come since the last line feed.
    pub(crate) fn take(&mut self) -> Line {
        std::mem::replace(&mut self.current, Line::Whole(Vec::new()))
    }

    fn extend(&mut self, piece: &[u8]) {
        match &mut self.current {
            Line::Whole(line) if line.len() + piece.len() <= self.limit => {
                line.extend_from_slice(piece);
            }
            Line::Whole(line) => {
                let mut outline = Outline::of(line);
                outline.push(piece);
                self.current = Line::TooLong(outline);
            }
            Line::TooLong(outline) => outline.push(piece),
        }
    }
}
