//! The web server that npamp is compared with, and the signatures that go with its files.

use std::net::{SocketAddr, TcpStream};

use npamp_testkit::raw::certificate;
use npamp_testkit::sandbox::{Daemon, Sandbox, free_port, soon};

/// Serves the sandbox's folder `data`, with the certificate `nginx.pem`.
pub(crate) struct Nginx {
    pub(crate) daemon: Daemon,
    pub(crate) address: SocketAddr,
}

impl Nginx {
    /// One worker, a P-256 certificate, keep-alive, cached descriptors and no access log. A client
    /// that asks for gzip gets the file's `.gz`. `listen` has more options for that directive.
    pub(crate) fn start(sandbox: &Sandbox, listen: &str) -> Self {
        let [chain, key] = certificate();
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        sandbox.write("nginx.pem", chain);
        sandbox.write("nginx.key", key);
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path temp;"))
            .concat();
        sandbox.write(
            "nginx.conf",
            format!(
                "daemon off; master_process off; pid nginx.pid; events {{}}
                 http {{ {temporary} access_log off; sendfile on; tcp_nopush on; tcp_nodelay on;
                   keepalive_requests 100000; open_file_cache max=100; output_buffers 2 128k;
                   gzip_static on;
                   server {{ listen {address} ssl {listen}; root data; ssl_protocols TLSv1.3;
                     ssl_certificate nginx.pem; ssl_certificate_key nginx.key; }} }}"
            ),
        );
        let mut command = sandbox.program("nginx", "-e stderr -c nginx.conf -p");
        let daemon = Daemon::start(command.arg(sandbox.path("")));
        assert!(soon(|| TcpStream::connect(address).is_ok()), "{}", daemon.log());
        Self { daemon, address }
    }

    pub(crate) fn url(&self, file: &str) -> String {
        format!("https://{}/{file}", self.address)
    }
}

/// Signs `files`, which have spaces between, with the key that `minisign.pub` checks.
pub(crate) fn minisign(sandbox: &Sandbox, files: &str) {
    if !sandbox.path("minisign.key").exists() {
        shell(sandbox, "minisign -G -W -p minisign.pub -s minisign.key");
    }
    shell(sandbox, &format!("minisign -S -s minisign.key -m {files}"));
}

/// Compresses every file below `dir` ahead of time, which is nginx's best.
pub(crate) fn gzip(sandbox: &Sandbox, dir: &str) {
    shell(sandbox, &format!("gzip -9 -k -r -f {dir}"));
}

pub(crate) fn shell(sandbox: &Sandbox, script: &str) {
    let output = sandbox.program("sh", "-ec").arg(script).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}
