//! The data of server-sent events (HTML §9.2.6). The caller bounds the stream's length.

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
