//! Who waits for a line that is not passed on. It is a guess, and only ever leads to an error reply.

use crate::json::Json;
use crate::message::Id;

/// The outermost objects of a line, with all that is nested in them left out. It takes the line in
/// pieces, in bounded memory, and the line need not be valid.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    object: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    traces: Vec<Trace>,
}

/// What a message seems to have been.
#[derive(Debug, PartialEq)]
pub(crate) enum Trace {
    Request(Id),
    Response(Id),
    Notification,
}

impl Outline {
    pub(crate) fn of(octets: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(octets);
        outline
    }

    pub(crate) fn push(&mut self, octets: &[u8]) {
        for &octet in octets {
            if self.depth == 0 && octet != b'{' {
                continue;
            }
            if self.is_in_string {
                self.is_in_string = self.is_escaped || octet != b'"';
                self.is_escaped = !self.is_escaped && octet == b'\\';
                self.keep(octet);
                continue;
            }
            match octet {
                b'{' | b'[' => {
                    self.keep(b'0');
                    self.depth += 1;
                }
                b'}' | b']' if self.depth == 1 => self.close(),
                b'}' | b']' => self.depth -= 1,
                _ => {
                    self.is_in_string = octet == b'"';
                    self.keep(octet);
                }
            }
        }
    }

    /// A line that breaks off counts as far as it goes.
    pub(crate) fn finish(mut self) -> Vec<Trace> {
        if self.depth > 0 {
            self.close();
        }
        self.traces
    }

    fn keep(&mut self, octet: u8) {
        if self.depth == 1 && self.object.len() < MAX_OBJECT_LEN {
            self.object.push(octet);
        }
    }

    fn close(&mut self) {
        self.depth = 0;
        let text = format!("{{{}}}", String::from_utf8_lossy(&self.object));
        self.object.clear();
        let Some(object) = Json::parse(&text) else { return };
        let has = |name| object.members().any(|member| member.key.eq_ignore_ascii_case(name));
        let is_response = has("result") || has("error");
        if !is_response && !has("method") {
            return;
        }
        let ids = object.members().filter(|member| member.key.eq_ignore_ascii_case("id"));
        let mut ids: Vec<Id> = ids.filter_map(|member| Id::read(member.value)).collect();
        ids.sort();
        ids.dedup();
        if ids.is_empty() && !is_response {
            self.traces.push(Trace::Notification);
        }
        let trace = if is_response { Trace::Response } else { Trace::Request };
        self.traces.extend(ids.into_iter().map(trace));
        self.traces.truncate(MAX_TRACES);
    }
}

const MAX_OBJECT_LEN: usize = 16 << 10;
const MAX_TRACES: usize = 1024;
