//! A slow link on loopback: a relay for TCP and UDP, with a delay and a bandwidth limit.
//!
//! Each direction is one queue for all connections, which never drops. It charges each packet's IP and
//! transport headers. The kernel completes TCP's handshake at once, so the relay holds a connection's
//! first octets until a round trip after it. TCP's own congestion window ends at the relay, which
//! therefore keeps one for each connection and direction. QUIC's passes through it.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// What the link is like.
#[derive(Clone, Copy)]
pub struct Path {
    /// The time there and back.
    pub round_trip: Duration,
    /// The bandwidth each way.
    pub bits_per_second: f64,
}

/// It runs until the process ends.
pub struct Relay {
    address: SocketAddr,
    server: SocketAddr,
    link: Arc<Link>,
}

/// Octets that went one way before any came back.
#[derive(Clone, Copy, Debug)]
pub struct Flight {
    /// Whether the server sent them.
    pub from_server: bool,
    /// How many, without IP and transport headers.
    pub len: usize,
}

struct Link {
    path: Path,
    state: Mutex<State>,
}

struct State {
    /// When each direction has sent all that it was given.
    free_at: [Instant; 2],
    flights: Vec<Flight>,
}

/// TCP's slow start with no loss, as Linux has it (RFC 5681 /// Octets, and when they arrive.3.1 and RFC 6928).
struct Window {
    len: usize,
    /// When each write is acknowledged, and its length.
    unacknowledged: VecDeque<(Instant, usize)>,
    most_in_flight: usize,
}

/// Octets, and when they arrive.
type Queue = mpsc::Sender<(Instant, Vec<u8>)>;

impl Path {
    /// No delay and no limit, to count octets.
    pub const FREE: Self = Self { round_trip: Duration::ZERO, bits_per_second: f64::INFINITY };
}

impl Relay {
    /// Relays one loopback port, for TCP and UDP, to `server`.
    pub fn start(server: SocketAddr, path: Path) -> Self {
        assert!(server.ip().is_loopback());
        let bind = |_| {
            let listener = TcpListener::bind("127.0.0.1:0").ok()?;
            Some((UdpSocket::bind(listener.local_addr().ok()?).ok()?, listener))
        };
        let (socket, listener) = (0..10).find_map(bind).expect("a port is free for both");
        let state = State { free_at: [Instant::now(); 2], flights: Vec::new() };
        let link = Arc::new(Link { path, state: Mutex::new(state) });
        let relay = Self { address: listener.local_addr().unwrap(), server, link: link.clone() };
        let for_udp = link.clone();
        spawn(move || relay_datagrams(socket, server, &for_udp));
        spawn(move || {
            for client in listener.incoming().flatten() {
                let link = link.clone();
                let opened = Instant::now() + path.round_trip;
                spawn(move || relay_stream(client, server, opened, link));
            }
        });
        relay
    }

    /// A locator or URL of the server, by way of the relay.
    pub fn instead(&self, direct: &str) -> String {
        direct.replace(&self.server.to_string(), &self.address.to_string())
    }

    /// What has passed since the last call.
    pub fn take_flights(&self) -> Vec<Flight> {
        std::mem::take(&mut self.link.state.lock().unwrap().flights)
    }

    /// The octets of [`take_flights`](Self::take_flights), both ways together.
    pub fn take_len(&self) -> usize {
        self.take_flights().iter().map(|flight| flight.len).sum()
    }
}

impl Link {
    /// When `len` octets arrive that are sent now, with `headers` octets more.
    fn carry(&self, from_server: bool, len: usize, headers: usize) -> Instant {
        let mut state = self.state.lock().unwrap();
        match state.flights.last_mut() {
            Some(flight) if flight.from_server == from_server => flight.len += len,
            _ => state.flights.push(Flight { from_server, len }),
        }
        let busy =
            Duration::from_secs_f64((len + headers) as f64 * 8.0 / self.path.bits_per_second);
        let free_at = &mut state.free_at[usize::from(from_server)];
        *free_at = Instant::now().max(*free_at) + busy;
        *free_at + self.path.round_trip / 2
    }
}

impl Window {
    fn new() -> Self {
        Self { len: 10 * SEGMENT_LEN, unacknowledged: VecDeque::new(), most_in_flight: 0 }
    }

    /// Waits until `len` octets more may be in flight.
    fn wait_for(&mut self, len: usize) {
        while let Some(&(due, acknowledged)) = self.unacknowledged.front() {
            if due > Instant::now() && self.in_flight() + len <= self.len {
                return;
            }
            sleep(due.saturating_duration_since(Instant::now()));
            self.unacknowledged.pop_front();
            // A window that was not half used does not grow.
            if self.len < 2 * self.most_in_flight {
                self.len += acknowledged;
            }
        }
    }

    fn note(&mut self, len: usize, acknowledged: Instant) {
        self.unacknowledged.push_back((acknowledged, len));
        self.most_in_flight = self.most_in_flight.max(self.in_flight());
    }

    fn in_flight(&self) -> usize {
        self.unacknowledged.iter().map(|(_, len)| len).sum()
    }
}

fn relay_stream(
    client: TcpStream,
    server: SocketAddr,
    opened: Instant,
    link: Arc<Link>,
) -> io::Result<()> {
    sleep(opened.saturating_duration_since(Instant::now()));
    let server = TcpStream::connect(server)?;
    let (from, to, back) = (server.try_clone()?, client.try_clone()?, link.clone());
    spawn(move || forward(from, to, true, &back));
    forward(client, server, false, &link)
}

fn forward(
    mut from: TcpStream,
    mut to: TcpStream,
    from_server: bool,
    link: &Link,
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let queue = deliver(move |octets| match octets {
        [] => to.shutdown(Shutdown::Write),
        _ => to.write_all(octets),
    });
    let (mut buffer, mut window) = ([0; SEGMENT_LEN], Window::new());
    loop {
        let len = from.read(&mut buffer).unwrap_or(0);
        window.wait_for(len);
        let due = match len {
            0 => Instant::now() + link.path.round_trip / 2,
            _ => link.carry(from_server, len, TCP_HEADERS),
        };
        window.note(len, due + link.path.round_trip / 2);
        if queue.send((due, buffer[..len].to_vec())).is_err() || len == 0 {
            return Ok(());
        }
    }
}

fn relay_datagrams(socket: UdpSocket, server: SocketAddr, link: &Arc<Link>) -> io::Result<()> {
    let mut clients = HashMap::new();
    let mut buffer = [0; 2048];
    loop {
        let (len, client) = socket.recv_from(&mut buffer)?;
        let packet = (link.carry(false, len, UDP_HEADERS), buffer[..len].to_vec());
        let queue = clients.entry(client).or_insert_with(|| {
            open_path(socket.try_clone().unwrap(), client, server, link.clone()).unwrap()
        });
        let _ = queue.send(packet);
    }
}

/// A socket towards the server for one client, and the queue that leads to it.
fn open_path(
    front: UdpSocket,
    client: SocketAddr,
    server: SocketAddr,
    link: Arc<Link>,
) -> io::Result<Queue> {
    let back = UdpSocket::bind("127.0.0.1:0")?;
    back.connect(server)?;
    let replies = back.try_clone()?;
    let to_client = deliver(move |octets| front.send_to(octets, client).map(drop));
    spawn(move || {
        let mut buffer = [0; 2048];
        while let Ok(len) = replies.recv(&mut buffer) {
            let due = link.carry(true, len, UDP_HEADERS);
            let _ = to_client.send((due, buffer[..len].to_vec()));
        }
    });
    Ok(deliver(move |octets| back.send(octets).map(drop)))
}

/// A queue whose thread calls `write` as each entry falls due.
fn deliver(mut write: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static) -> Queue {
    let (queue, entries): (Queue, _) = mpsc::channel();
    spawn(move || {
        entries.into_iter().try_for_each(|(due, octets)| {
            sleep(due.saturating_duration_since(Instant::now()));
            write(&octets)
        })
    });
    queue
}

const SEGMENT_LEN: usize = 1448;
/// IPv4, and TCP with timestamps.
const TCP_HEADERS: usize = 52;
const UDP_HEADERS: usize = 28;
