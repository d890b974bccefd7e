use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};

use super::listener::Listener;
use super::{Host, Reply, Request};

/// Joins each CONNECT to one [`Host`], whatever it names, and refuses any other request.
pub struct Proxy {
    listener: Listener,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Proxy {
    /// A proxy in front of `host`.
    pub fn to(host: &Host) -> Self {
        let host = host.address();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let listener = Listener::start(move |mut client| {
            let request = Request::read(&mut client)?;
            let is_connect = !request.target.contains('/');
            seen.lock().unwrap().push(request);
            if is_connect { tunnel(client, host) } else { Reply::status(502).write(&mut client) }
        });
        Self { listener, requests }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn tunnel(mut client: TcpStream, host: SocketAddr) -> io::Result<()> {
    let mut host = TcpStream::connect(host)?;
    client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
    let mut from_client = client.try_clone()?;
    let mut to_host = host.try_clone()?;
    std::thread::spawn(move || {
        io::copy(&mut from_client, &mut to_host)?;
        to_host.shutdown(Shutdown::Write)
    });
    io::copy(&mut host, &mut client)?;
    client.shutdown(Shutdown::Write)
}
