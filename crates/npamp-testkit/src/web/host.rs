use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use npamp_crypto::Digest;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::listener::Listener;
use super::{Reply, Request};

/// A name in the certificate that no resolver knows (RFC 6761), so only a [`Proxy`](super::Proxy) reaches it.
pub const NAME: &str = "api.example.invalid";

/// Serves a folder with ETags, unless its script answers otherwise.
pub struct Host {
    listener: Listener,
    scheme: &'static str,
    site: Arc<Site>,
}

struct Site {
    root: PathBuf,
    script: Mutex<Script>,
    requests: Mutex<Vec<Request>>,
}

type Script = Box<dyn FnMut(&Request, Reply) -> Reply + Send>;

static CERTIFICATE: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> = LazyLock::new(|| {
    rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), NAME.to_owned()]).unwrap()
});

/// The certificate of every [`Host::https`], in PEM.
pub fn certificate() -> String {
    let base64 = data_encoding::BASE64.encode(CERTIFICATE.cert.der());
    format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n")
}

impl Host {
    /// Serves `root` over plain HTTP.
    pub fn http(root: PathBuf) -> Self {
        Self::start("http", root, |site, mut socket| site.answer(&mut socket))
    }

    /// Serves `root` over TLS.
    pub fn https(root: PathBuf) -> Self {
        let key = PrivateKeyDer::try_from(CERTIFICATE.signing_key.serialize_der()).unwrap();
        let config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![CERTIFICATE.cert.der().clone()], key);
        let config = Arc::new(config.unwrap());
        Self::start("https", root, move |site, socket| {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            site.answer(&mut tls)?;
            tls.conn.send_close_notify();
            tls.flush()
        })
    }

    fn start(
        scheme: &'static str,
        root: PathBuf,
        serve: impl Fn(&Site, TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let script: Script = Box::new(|_, usual| usual);
        let site = Arc::new(Site { root, script: script.into(), requests: Mutex::default() });
        let served = site.clone();
        Self { listener: Listener::start(move |socket| serve(&served, socket)), scheme, site }
    }

    /// From now on, `script` gets each request and the usual reply, and gives the one to send.
    pub fn script(&self, script: impl FnMut(&Request, Reply) -> Reply + Send + 'static) {
        *self.site.script.lock().unwrap() = Box::new(script);
    }

    /// From now on, sends `reply` for each path that has `part` in it.
    pub fn answer(&self, part: &str, reply: Reply) {
        let part = part.to_owned();
        self.script(
            move |request, usual| if request.path.contains(&part) { reply.clone() } else { usual },
        );
    }

    /// From now on, sends nothing for each path that has `part` in it, until the client leaves.
    pub fn hang(&self, part: &str) {
        self.answer(part, Reply::status(SILENCE));
    }

    /// From now on, sends `reply` in place of 404.
    pub fn catch_all(&self, reply: Reply) {
        self.script(move |_, usual| if usual.status == 404 { reply.clone() } else { usual });
    }

    /// From now on, only serves the folder.
    pub fn behave(&self) {
        self.script(|_, usual| usual);
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The URL of `path`, which is empty or starts with `/`.
    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address())
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.site.requests.lock().unwrap())
    }
}

impl Site {
    fn answer(&self, stream: &mut (impl Read + Write)) -> io::Result<()> {
        let request = Request::read(stream)?;
        let usual = self.file(&request);
        let reply = self.script.lock().unwrap()(&request, usual);
        self.requests.lock().unwrap().push(request);
        if reply.status == SILENCE {
            return stream.read_exact(&mut [0]);
        }
        reply.write(stream)
    }

    fn file(&self, request: &Request) -> Reply {
        if request.path.split('/').any(|name| name == "..") {
            return Reply::status(404);
        }
        let Ok(octets) = std::fs::read(self.root.join(request.path.trim_start_matches('/'))) else {
            return Reply::status(404);
        };
        let etag = format!("\"{}\"", Digest::sha256(&octets).hex());
        if request.header("if-none-match") == etag {
            return Reply::status(304);
        }
        Reply::ok(octets).with("ETag", &etag)
    }
}

/// In place of a status.
const SILENCE: u16 = 0;
