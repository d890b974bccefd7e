use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::percent_decode_str;

/// A request's head.
#[derive(Clone, Debug)]
pub struct Request {
    /// As it was sent, with any query.
    pub target: String,
    /// Decoded, and without the query.
    pub path: String,
    /// When it arrived.
    pub at: Instant,
    /// By their names in lowercase.
    headers: BTreeMap<String, String>,
}

/// What to answer.
#[derive(Clone)]
pub struct Reply {
    pub(super) status: u16,
    headers: Vec<String>,
    body: Vec<u8>,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Whole,
    CutShort,
    Endless,
}

impl Request {
    /// The client sends nothing after a head until it is answered, so the buffer takes no more.
    pub(super) fn read(stream: &mut impl Read) -> io::Result<Self> {
        let mut lines = BufReader::new(stream).lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let target = first.split(' ').nth(1).ok_or(io::ErrorKind::InvalidData)?.to_owned();
        let mut headers = BTreeMap::new();
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(':') else { break };
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let path = target.split('?').next().unwrap_or_default();
        let path = percent_decode_str(path).decode_utf8_lossy().into_owned();
        Ok(Self { target, path, at: Instant::now(), headers })
    }

    /// The value of the header with this lowercase name, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

impl Reply {
    /// This status, with no body.
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new(), ending: Ending::Whole }
    }

    /// 200, with this body.
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }
    }

    /// What a single-page site answers for any path.
    pub fn page() -> Self {
        Self::ok("\n<!DOCTYPE html><title>Docs</title>").with("Content-Type", "text/html")
    }

    /// 302, to this URL or path.
    pub fn redirect(to: &str) -> Self {
        Self::status(302).with("Location", to)
    }

    /// 200, with no length, and spaces for as long as the client reads.
    pub fn endless() -> Self {
        Self { ending: Ending::Endless, ..Self::ok(vec![b' '; 1 << 16]) }
    }

    /// Adds a header.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push(format!("{name}: {value}\r\n"));
        self
    }

    /// Compresses the body.
    pub fn gzipped(mut self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.body).unwrap();
        self.body = encoder.finish().unwrap();
        self.with("Content-Encoding", "gzip")
    }

    /// Declares the whole body, but closes the connection after half of it.
    pub fn cut_short(self) -> Self {
        Self { ending: Ending::CutShort, ..self }
    }

    pub(super) fn write(&self, stream: &mut impl Write) -> io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Scripted\r\nConnection: close\r\n", self.status);
        head.extend(self.headers.iter().map(String::as_str));
        if self.ending != Ending::Endless {
            head += &format!("Content-Length: {}\r\n", self.body.len());
        }
        stream.write_all(format!("{head}\r\n").as_bytes())?;
        match self.ending {
            Ending::Whole => stream.write_all(&self.body),
            Ending::CutShort => stream.write_all(&self.body[..self.body.len() / 2]),
            // A client that reads 1 GiB has failed its test anyway.
            Ending::Endless => (0..1 << 14).try_for_each(|_| stream.write_all(&self.body)),
        }
    }
}
