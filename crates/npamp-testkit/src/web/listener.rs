use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, thread};

/// Gives each connection a thread, until it is dropped.
pub(super) struct Listener {
    pub(super) address: SocketAddr,
    has_ended: Arc<AtomicBool>,
}

impl Listener {
    pub(super) fn start(
        serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let has_ended = Arc::new(AtomicBool::new(false));
        let ended = has_ended.clone();
        let serve = Arc::new(serve);
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !ended.load(SeqCst)) {
                let serve = serve.clone();
                thread::spawn(move || {
                    socket.set_nodelay(true)?;
                    socket.set_read_timeout(Some(PATIENCE))?;
                    socket.set_write_timeout(Some(PATIENCE))?;
                    serve(socket)
                });
            }
        });
        Self { address, has_ended }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.has_ended.store(true, SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

const PATIENCE: Duration = Duration::from_secs(30);
