//! Cutting a stream into messages: lines in bounded memory, or the data of server-sent events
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

#[derive(Default)]
pub(crate) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    is_after_cr: bool,
}

impl Events {
    /// The data of each event that these octets complete.
    pub(crate) fn push(&mut self, octets: &[u8]) -> Vec<Vec<u8>> {
        let mut complete = Vec::new();
        for &octet in octets {
            match octet {
                b'\n' if self.is_after_cr => {}
                b'\n' | b'\r' => complete.extend(self.end_line()),
                _ => self.line.push(octet),
            }
            self.is_after_cr = octet == b'\r';
        }
        complete
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            return (!self.data.is_empty()).then(|| std::mem::take(&mut self.data));
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        // The space that may follow the colon, and the last line feed, mean nothing in JSON.
        self.data.extend(line.strip_prefix(b"data:")?);
        self.data.push(b'\n');
        None
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_ending_and_every_cut_give_the_same_events() {
        let stream = b"\xef\xbb\xbfdata:1\r\ndata:2\r\n\r\n: idle\n\nid: 7\rdata:3\r\rdata:4";
        for size in 1..stream.len() {
            let mut events = super::Events::default();
            let found: Vec<_> = stream.chunks(size).flat_map(|piece| events.push(piece)).collect();
            assert_eq!(found, [&b"1\n2\n"[..], b"3\n"]);
        }
    }
}
