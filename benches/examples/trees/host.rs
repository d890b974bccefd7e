//! nginx as a static host, over TLS and HTTP/2.

use std::net::TcpStream;
use std::path::PathBuf;
use std::time::Duration;

use npamp_testkit::raw::certificate;
use npamp_testkit::sandbox::{Daemon, Sandbox, free_port, soon};

/// Serves the sandbox's folder `site`, with the certificate `host.pem`.
pub(crate) struct Host {
    port: u16,
    log: PathBuf,
    _daemon: Daemon,
}

impl Host {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let ([chain, key], port) = (certificate(), free_port());
        sandbox.write("host.pem", chain);
        sandbox.write("host.key", key);
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path temp;"))
            .concat();
        sandbox.write(
            "host.conf",
            format!(
                "daemon off; master_process off; pid host.pid; events {{}}
                 http {{ {temporary} access_log host.log;
                   server {{ listen 127.0.0.1:{port} ssl http2; root site; ssl_protocols TLSv1.3;
                     ssl_certificate host.pem; ssl_certificate_key host.key; }} }}"
            ),
        );
        let mut nginx = sandbox.program("nginx", "-e stderr -c host.conf -p");
        let daemon = Daemon::start(nginx.arg(sandbox.path("")));
        assert!(soon(|| TcpStream::connect(("127.0.0.1", port)).is_ok()), "{}", daemon.log());
        Self { port, log: sandbox.path("host.log"), _daemon: daemon }
    }

    pub(crate) fn url(&self, dir: &str) -> String {
        format!("https://127.0.0.1:{}/{dir}/", self.port)
    }

    /// The number of requests since the last call.
    pub(crate) fn take_requests(&self) -> usize {
        // A request is logged after it is answered.
        std::thread::sleep(Duration::from_millis(200));
        let requests = std::fs::read_to_string(&self.log).unwrap().matches("\"GET ").count();
        std::fs::write(&self.log, "").unwrap();
        requests
    }
}
