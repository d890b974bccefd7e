//! A blocking peer on loopback that sends exactly the frames that it is told to.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use npamp_bridge::{Envelope, Message, MessageKind, ProtocolId};
use npamp_crypto::{Digest, KeyAlg, SigningKey};
use npamp_session::{Config, Event, OpenedFrame, Session};
use npamp_wire::{Channel, FrameType, Generation, Tag, Tlv};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};

/// One end of an `n-pamp/2` association, which has no flow control to hold it back.
pub struct Raw {
    stream: Box<dyn Stream>,
    session: Session,
    input: BytesMut,
}

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

static CERTIFICATE: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> = LazyLock::new(self_signed);

/// A self-signed certificate for 127.0.0.1 and its key, in PEM. [`Raw::connect`] trusts only it.
pub fn certificate() -> [String; 2] {
    to_pem(&CERTIFICATE)
}

/// As [`certificate`], but another each time.
pub fn fresh_certificate() -> [String; 2] {
    to_pem(&self_signed())
}

fn self_signed() -> rcgen::CertifiedKey<rcgen::KeyPair> {
    let signing_key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    rcgen::CertifiedKey { cert: params.self_signed(&signing_key).unwrap(), signing_key }
}

fn to_pem(certified: &rcgen::CertifiedKey<rcgen::KeyPair>) -> [String; 2] {
    let parts = [
        ("CERTIFICATE", certified.cert.der().to_vec()),
        ("PRIVATE KEY", certified.signing_key.serialize_der()),
    ];
    parts.map(|(label, der)| {
        format!(
            "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
            data_encoding::BASE64.encode(&der)
        )
    })
}

/// Answers one association's first request with `script`, and returns the locator.
pub fn serve(
    script: impl FnOnce(&mut Raw, &Envelope) -> io::Result<()> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, peer) = (listener.local_addr().unwrap(), identity().public_key().handle());
    std::thread::spawn(move || {
        let key = PrivateKeyDer::try_from(CERTIFICATE.signing_key.serialize_der()).unwrap();
        let mut tls = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![CERTIFICATE.cert.der().clone()], key)
            .unwrap();
        tls.alpn_protocols = vec![ALPN.into()];
        let stream = StreamOwned::new(
            ServerConnection::new(tls.into()).unwrap(),
            bounded(listener.accept()?.0)?,
        );
        let session = Session::server(Arc::new(Config::new(identity())), V2, Instant::now());
        let mut peer = Raw { stream: Box::new(stream), session, input: BytesMut::new() };
        let request = peer.receive()?.envelope;
        script(&mut peer, &request)?;
        while peer.next_event().is_ok() {}
        io::Result::Ok(())
    });
    format!("npamp://{address}/agents-json?peer={peer}&binding-tag={TAG}&protocol-id=0x42")
}

/// What a DocumentBinding claims.
#[derive(Clone)]
pub struct Part {
    doc_id: &'static str,
    digest: Digest,
    /// A proof's index and the count of proofs, whose kind is 0x7001.
    proof: Option<[u8; 2]>,
}

impl Part {
    /// A document without proofs.
    pub fn of(doc_id: &'static str, digest: Digest) -> Self {
        Self { doc_id, digest, proof: None }
    }

    /// The agents.json `{}`.
    pub fn main() -> Self {
        Self::of("agents.json", Digest::sha256(b"{}"))
    }

    /// One of the document's proofs instead.
    pub fn proof(self, index: u8, count: u8) -> Self {
        Self { proof: Some([count, index]), ..self }
    }

    /// A frame of this part, in the exchange of `request`.
    pub fn frame(&self, request: &Envelope, kind: MessageKind, chunk: &[u8]) -> Message {
        let (part_kind, tail) =
            self.proof.map_or((1, [0; 4]), |[count, index]| (2, [count, index, 0x70, 1]));
        let binding = [
            &[part_kind, self.doc_id.len() as u8],
            self.doc_id.as_bytes(),
            b"\x10application/json\x00\x12\x20",
            self.digest.octets(),
            &tail,
        ];
        let mut body = Vec::new();
        Tlv::put(&mut body, Tag(TAG), &binding.concat()).unwrap();
        body.extend_from_slice(chunk);
        Message::new(request.reply(kind), body.into())
    }
}

/// A zstd frame of `head`, then `blocks` times 128 KiB of zeros, with a window of `2^window_log`.
pub fn zstd_frame(head: &[u8], blocks: usize, window_log: u8) -> Vec<u8> {
    const BLOCK_LEN: usize = 128 << 10;
    let header = |len: usize, kind: usize| (len << 3 | kind).to_le_bytes()[..3].to_vec();
    let size = (head.len() + blocks * BLOCK_LEN) as u64;
    let start = [0x28, 0xB5, 0x2F, 0xFD, 0xC0, (window_log - 10) << 3];
    let zeros = [header(BLOCK_LEN, 2), vec![0]].concat().repeat(blocks);
    [&start[..], &size.to_le_bytes(), &header(head.len(), 0), head, &zeros, &header(0, 1)].concat()
}

/// The identity of every raw peer.
pub fn identity() -> SigningKey {
    SigningKey::from_seed(KeyAlg::Ed25519, &[9; 32]).unwrap()
}

impl Raw {
    /// Completes TLS and sends CLIENT_HELLO, and no more.
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CERTIFICATE.cert.der().clone()).unwrap();
        let mut tls = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        tls.alpn_protocols = vec![ALPN.into()];
        let tls = ClientConnection::new(tls.into(), address.ip().into()).unwrap();
        let stream = Box::new(StreamOwned::new(tls, bounded(TcpStream::connect(address)?)?));
        let session =
            Session::client(Arc::new(Config::new(identity())), V2, Instant::now()).unwrap();
        let mut peer = Self { stream, session, input: BytesMut::new() };
        peer.flush().map(|()| peer)
    }

    /// Completes the handshake.
    pub fn establish(mut self) -> io::Result<Self> {
        while self.next_event()? != Event::Established {}
        self.flush().map(|()| self)
    }

    /// Sends a message on the Bridge channel.
    pub fn send(&mut self, message: &Message) -> io::Result<()> {
        let frame = message.encode(V2).unwrap();
        self.send_frame(Channel::BRIDGE, frame.frame_type, &[&frame.head, &frame.body])
    }

    /// Sends a frame whose payload is the concatenation of `parts`.
    pub fn send_frame(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
    ) -> io::Result<()> {
        let sealed = self.session.send(channel, frame_type, parts, Instant::now());
        sealed.map_err(io::Error::other).and_then(|()| self.flush())
    }

    /// Sends a frame with COMP on the Bridge channel, whatever `payload` is.
    pub fn send_compressed(&mut self, kind: MessageKind, payload: &[u8]) -> io::Result<()> {
        let now = Instant::now();
        let sealed =
            self.session.send_compressed(Channel::BRIDGE, kind.frame_type(), &[payload], now);
        sealed.map_err(io::Error::other).and_then(|()| self.flush())
    }

    /// Sends an unlabelled request.
    pub fn request(&mut self, id: u8, method: &str, body: &'static str) -> io::Result<()> {
        let envelope =
            Envelope::new(ProtocolId(0x42), MessageKind::Request, [id; 16].into(), method);
        self.send(&Message::new(envelope, body.into()))
    }

    /// Sends octets inside TLS, unframed.
    pub fn send_octets(&mut self, octets: &[u8]) -> io::Result<()> {
        self.stream.write_all(octets).and_then(|()| self.stream.flush())
    }

    /// Waits for a Bridge message.
    pub fn receive(&mut self) -> io::Result<Message> {
        let frame = self.receive_frame()?;
        Message::decode(frame.frame_type, frame.payload, V2).map_err(io::Error::other)
    }

    /// Waits for a frame of any channel-specific type.
    pub fn receive_frame(&mut self) -> io::Result<OpenedFrame> {
        loop {
            if let Event::Frame(frame) = self.next_event()? {
                return Ok(frame);
            }
        }
    }

    fn next_event(&mut self) -> io::Result<Event> {
        loop {
            if let Some(event) = self
                .session
                .handle_input(&mut self.input, Instant::now())
                .map_err(io::Error::other)?
            {
                return Ok(event);
            }
            self.flush()?;
            let mut buffer = [0; 16 << 10];
            match self.stream.read(&mut buffer)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                len => self.input.extend_from_slice(&buffer[..len]),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.session.poll_transmit().map_or(Ok(()), |octets| self.send_octets(&octets))
    }
}

fn bounded(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    socket.set_nodelay(true).map(|()| socket)
}

const TAG: u16 = 0x1D0C;
const V2: Generation = Generation::V2;
const ALPN: &[u8] = b"n-pamp/2";
const PATIENCE: Duration = Duration::from_secs(60);
