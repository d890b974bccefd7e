//! An S3 endpoint whose faults are scripted: a store in memory, or a proxy before a real one.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};

use data_encoding::HEXLOWER;
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;

use super::Reply;
use super::listener::Listener;

/// The endpoint of the bucket `docs`. In memory it checks no signature.
pub struct S3 {
    listener: Listener,
    shared: Arc<Shared>,
}

/// One request.
#[derive(Clone, Debug)]
pub struct Call {
    /// `LIST`, `GET`, `PUT` or `DELETE`.
    pub verb: String,
    /// The key, which is empty for `LIST` and `DELETE`.
    pub key: String,
    /// What was sent.
    pub body: Vec<u8>,
    target: String,
    head: String,
    headers: BTreeMap<String, String>,
}

/// What happens to a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Nothing.
    None,
    /// It gets this status, and has no effect.
    Status(u16),
    /// The connection closes before it has any effect.
    LostRequest,
    /// It has its effect, and the connection closes.
    LostReply,
    /// It has its effect, and the reply lacks its last octets.
    CutShort,
    /// The store in memory pays no heed to its conditions.
    IgnoredCondition,
}

type Script = Arc<dyn Fn(&Call) -> Fault + Send + Sync>;

struct Shared {
    real: Option<SocketAddr>,
    objects: Mutex<BTreeMap<String, Stored>>,
    turns: Mutex<BTreeMap<String, Arc<Mutex<()>>>>,
    script: Mutex<Script>,
    calls: Mutex<Vec<Call>>,
}

struct Stored {
    octets: Vec<u8>,
    headers: BTreeMap<String, String>,
}

impl S3 {
    /// An empty store.
    pub fn in_memory() -> Self {
        Self::start(None)
    }

    /// A proxy before the store at `real`, which gets the writes to one key in turn.
    ///
    /// SeaweedFS would make the second of two that overlap wait for a second or more.
    pub fn before(real: SocketAddr) -> Self {
        Self::start(Some(real))
    }

    fn start(real: Option<SocketAddr>) -> Self {
        let shared = Arc::new(Shared {
            real,
            objects: Mutex::default(),
            turns: Mutex::default(),
            script: Mutex::new(Arc::new(|_| Fault::None)),
            calls: Mutex::default(),
        });
        let served = shared.clone();
        Self { listener: Listener::start(move |socket| served.serve(socket)), shared }
    }

    /// The value for `AWS_ENDPOINT`.
    pub fn endpoint(&self) -> String {
        format!("http://{}", self.listener.address)
    }

    /// Decides on each request from now on. It may take its time, which delays only that request.
    pub fn script(&self, script: impl Fn(&Call) -> Fault + Send + Sync + 'static) {
        *self.shared.script.lock().unwrap() = Arc::new(script);
    }

    /// The requests since the last call.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.shared.calls.lock().unwrap())
    }

    /// Every object in memory.
    pub fn objects(&self) -> BTreeMap<String, Vec<u8>> {
        let objects = self.shared.objects.lock().unwrap();
        objects.iter().map(|(key, stored)| (key.clone(), stored.octets.clone())).collect()
    }

    /// An object's text, or nothing if it is absent.
    pub fn read(&self, key: &str) -> String {
        String::from_utf8(self.objects().remove(key).unwrap_or_default()).unwrap()
    }

    /// Stores an object under any key.
    pub fn write(&self, key: &str, octets: impl Into<Vec<u8>>) {
        let stored = Stored { octets: octets.into(), headers: BTreeMap::new() };
        self.shared.objects.lock().unwrap().insert(key.into(), stored);
    }

    /// Removes every object whose key starts with `start`, in one step.
    pub fn remove(&self, start: &str) {
        self.shared.objects.lock().unwrap().retain(|key, _| !key.starts_with(start));
    }
}

impl Call {
    fn read(socket: &mut TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(socket);
        let mut head = String::new();
        let mut headers = BTreeMap::new();
        for line in reader.by_ref().lines() {
            let line = line?;
            if line.is_empty() {
                break;
            }
            if let Some((name, value)) = line.split_once(": ") {
                headers.insert(name.to_ascii_lowercase(), value.to_owned());
            }
            head += &format!("{line}\r\n");
        }
        let mut body = vec![0; headers.get("content-length").map_or(0, |len| len.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let mut words = head.split(' ');
        let method = words.next().unwrap_or_default();
        let target = words.next().ok_or(io::ErrorKind::UnexpectedEof)?.to_owned();
        let verb = match method {
            "GET" if target.contains("list-type=2") => "LIST",
            "POST" => "DELETE",
            method => method,
        };
        let path = target.split('?').next().unwrap_or_default();
        let key = decoded(path.strip_prefix("/docs/").unwrap_or_default());
        Ok(Self { verb: verb.into(), key, body, target, head, headers })
    }

    /// Whether it has `If-Match` or `If-None-Match`.
    pub fn is_conditional(&self) -> bool {
        self.headers.contains_key("if-match") || self.headers.contains_key("if-none-match")
    }

    fn parameter(&self, name: &str) -> String {
        let mut pairs = self.target.split(['?', '&']).filter_map(|pair| pair.split_once('='));
        let value = pairs.find(|(found, _)| *found == name).map_or("", |(_, value)| value);
        decoded(&value.replace('+', " "))
    }
}

impl Shared {
    fn serve(&self, mut socket: TcpStream) -> io::Result<()> {
        let call = Call::read(&mut socket)?;
        self.calls.lock().unwrap().push(call.clone());
        let script = self.script.lock().unwrap().clone();
        let fault = script(&call);
        let mut reply = Vec::new();
        match (fault, self.real) {
            (Fault::Status(status), _) => Reply::status(status).write(&mut reply)?,
            (Fault::LostRequest, _) => {}
            (_, None) => self.answer(&call, fault != Fault::IgnoredCondition).write(&mut reply)?,
            (_, Some(real)) => {
                let turn = self.turns.lock().unwrap().entry(call.key.clone()).or_default().clone();
                let _turn = (call.verb == "PUT").then(|| turn.lock().unwrap());
                let mut store = TcpStream::connect(real)?;
                let head = format!("{}Connection: close\r\n\r\n", call.head);
                store.write_all(&[head.as_bytes(), &call.body].concat())?;
                reply = read_reply(&mut store)?;
            }
        }
        match fault {
            Fault::LostReply => Ok(()),
            Fault::CutShort => socket.write_all(&reply[..reply.len().saturating_sub(5)]),
            _ => socket.write_all(&reply),
        }
    }

    fn answer(&self, call: &Call, has_conditions: bool) -> Reply {
        let mut objects = self.objects.lock().unwrap();
        let held = objects.get(&call.key);
        let wanted = call.headers.get("if-match").filter(|_| has_conditions);
        let must_be_new = has_conditions && call.headers.contains_key("if-none-match");
        match (&call.verb[..], held) {
            ("LIST", _) => Reply::ok(page(&objects, call)),
            ("GET", Some(held)) => {
                let reply = Reply::ok(held.octets.clone()).with("ETag", &e_tag(&held.octets));
                held.headers.iter().fold(reply, |reply, (name, value)| reply.with(name, value))
            }
            ("PUT", None) if wanted.is_some() => Reply::status(404),
            ("PUT", Some(held))
                if must_be_new || wanted.is_some_and(|tag| *tag != e_tag(&held.octets)) =>
            {
                Reply::status(412)
            }
            ("PUT", _) => {
                let mut headers = call.headers.clone();
                headers.retain(|name, _| ["content-type", "cache-control"].contains(&&name[..]));
                objects.insert(call.key.clone(), Stored { octets: call.body.clone(), headers });
                Reply::status(200).with("ETag", &e_tag(&call.body))
            }
            ("DELETE", _) => {
                let mut deleted = String::new();
                for rest in String::from_utf8_lossy(&call.body).split("<Key>").skip(1) {
                    let key = rest.split('<').next().unwrap_or_default();
                    objects.remove(key);
                    deleted += &format!("<Deleted><Key>{key}</Key></Deleted>");
                }
                Reply::ok(format!("<DeleteResult>{deleted}</DeleteResult>"))
            }
            _ => Reply::status(404),
        }
    }
}

/// Stops at the reply's end, since SeaweedFS now and then fails to close the connection.
fn read_reply(store: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut reply = Vec::new();
    let mut buffer = [0; 1 << 16];
    while !is_whole(&reply) {
        match store.read(&mut buffer)? {
            0 => break,
            len => reply.extend_from_slice(&buffer[..len]),
        }
    }
    Ok(reply)
}

fn is_whole(reply: &[u8]) -> bool {
    let Some(end) = reply.windows(4).position(|octets| octets == b"\r\n\r\n") else { return false };
    let head = String::from_utf8_lossy(&reply[..end]).to_ascii_lowercase();
    if head.contains("transfer-encoding: chunked") {
        return reply.ends_with(b"\r\n0\r\n\r\n");
    }
    let len = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    reply.len() >= end + 4 + len.map_or(0, |len| len.parse().unwrap())
}

fn page(objects: &BTreeMap<String, Stored>, call: &Call) -> String {
    let prefix = call.parameter("prefix");
    let after = call.parameter("continuation-token");
    let listed = objects.iter().filter(|(key, _)| key.starts_with(&prefix) && **key > after);
    let mut xml = String::new();
    for (index, (key, Stored { octets, .. })) in listed.take(PAGE_LEN).enumerate() {
        xml += &format!(
            "<Contents><Key>{key}</Key><Size>{}</Size><ETag>{}</ETag>\
             <LastModified>2026-01-01T00:00:00Z</LastModified></Contents>",
            octets.len(),
            e_tag(octets)
        );
        if index + 1 == PAGE_LEN {
            xml += &format!("<NextContinuationToken>{key}</NextContinuationToken>");
        }
    }
    format!("<ListBucketResult>{xml}</ListBucketResult>")
}

fn e_tag(octets: &[u8]) -> String {
    format!("\"{}\"", HEXLOWER.encode(&Md5::digest(octets)))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Small, so that most listings have several.
const PAGE_LEN: usize = 10;
