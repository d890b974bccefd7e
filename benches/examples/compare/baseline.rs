//! The `npamp` command and server, against curl with minisign and nginx.

use std::process::Stdio;
use std::rc::Rc;
use std::time::Instant;

use npamp_benches::{client, runtime};
use npamp_net::{Policy, PublicKey, Role};
use npamp_testkit::process::{cpu, milliseconds};
use npamp_testkit::raw::certificate;
use npamp_testkit::sandbox::{Daemon, KEYS, SIGN, Sandbox, TRUST, free_port, soon};

use crate::table::{Probe, Row};

const SMALL: &str = "resend/agents.json";
const LARGE: &str = "slack/openapi.yaml";

pub(crate) fn rows(sandbox: &Sandbox) -> Vec<Row<'_>> {
    sandbox.copy("data/slack", "released/slack");
    sandbox.ok(&format!("publish released/slack --name slack {KEYS}"));
    let [signed, released] = [format!("serve data {SIGN}"), "serve released".into()]
        .map(|line| Rc::new(sandbox.serve(&line)));
    let nginx = Rc::new(Nginx::start(sandbox));

    let process = |work, target, server: &Rc<Daemon>, file: &'static str, flags: &str| {
        let get = format!("get {} {TRUST} {flags} -o out", server.entry(entry(file)));
        let curl = format!(
            "-fsS --cacert nginx.pem {0} -o out {0}.minisig -o out.minisig",
            nginx.url(file)
        );
        let (server, nginx) = (server.clone(), nginx.clone());
        let ours = move || wall(sandbox, &server, file, &[("npamp", &get)]);
        let theirs = move || {
            wall(
                sandbox,
                &nginx.daemon,
                file,
                &[("curl", &curl), ("minisign", "-Vq -p minisign.pub -m out")],
            )
        };
        Row {
            work,
            against: "curl with minisign",
            target,
            probes: [Box::new(ours), Box::new(theirs)],
        }
    };
    let server = |work, file, role, count| Row {
        work,
        against: "nginx",
        target: 1.0,
        probes: [
            our_cpu(sandbox, signed.clone(), file, role, count),
            their_cpu(sandbox, nginx.clone(), file, count),
        ],
    };
    vec![
        process("`npamp get`, 43 KB, both signatures", 0.35, &signed, SMALL, ""),
        process(
            "`npamp get`, 3.4 MB, under a release",
            0.45,
            &released,
            LARGE,
            "--source slack --release slack",
        ),
        process("`npamp get`, 3.4 MB, both raw signatures", 0.75, &signed, LARGE, "--source slack"),
        server("Server CPU, warm 43 KB request", SMALL, Role::Main, 300),
        server("Server CPU, warm 3.4 MB request", LARGE, Role::Source("slack".into()), 10),
    ]
}

fn entry(file: &str) -> &str {
    file.split('/').next().unwrap()
}

/// The time that the programs take in turn, to leave a verified copy of `file` in `out`.
fn wall(sandbox: &Sandbox, server: &Daemon, file: &str, programs: &[(&str, &str)]) -> f64 {
    let _ = std::fs::remove_file(sandbox.path("out"));
    let started = Instant::now();
    for (program, line) in programs {
        assert!(
            sandbox.program(program, line).stderr(Stdio::null()).status().unwrap().success(),
            "{program}: {}",
            server.log()
        );
    }
    let taken = milliseconds(started.elapsed());
    assert!(sandbox.read("out") == sandbox.read(&format!("data/{file}")));
    taken
}

/// The server's CPU time for each of `count` requests in turn on one new connection.
fn our_cpu(
    sandbox: &Sandbox,
    server: Rc<Daemon>,
    file: &str,
    role: Role,
    count: u32,
) -> Probe<'static> {
    let policy = Policy::signed_by(
        ["ed", "ml"]
            .map(|key| PublicKey::from_pem(&sandbox.read(&format!("{key}.pub.pem"))).unwrap()),
    );
    let (runtime, locator) = (runtime(), server.entry(entry(file)).parse().unwrap());
    Box::new(move || {
        let before = cpu(&server);
        runtime.block_on(async {
            let remote = client().connect(&locator).await.unwrap();
            for _ in 0..count {
                remote.fetch(role.clone(), &policy).await.unwrap();
            }
            remote.association().close().await.unwrap();
        });
        (cpu(&server) - before) / f64::from(count)
    })
}

fn their_cpu<'a>(sandbox: &'a Sandbox, nginx: Rc<Nginx>, file: &str, count: u32) -> Probe<'a> {
    let line = format!("-fsS --cacert nginx.pem {}?[1-{count}]", nginx.url(file));
    Box::new(move || {
        let before = cpu(&nginx.daemon);
        assert!(sandbox.program("curl", &line).stdout(Stdio::null()).status().unwrap().success());
        (cpu(&nginx.daemon) - before) / f64::from(count)
    })
}

struct Nginx {
    daemon: Daemon,
    port: u16,
}

impl Nginx {
    /// One worker, a P-256 certificate, keep-alive, cached descriptors and no access log.
    fn start(sandbox: &Sandbox) -> Self {
        let minisign = |line: &str| {
            assert!(sandbox.program("minisign", line).output().expect("minisign").status.success())
        };
        minisign("-G -W -p minisign.pub -s minisign.key");
        minisign(&format!("-S -s minisign.key -m data/{SMALL} data/{LARGE}"));
        let ([chain, key], port) = (certificate(), free_port());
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
               server {{ listen 127.0.0.1:{port} ssl; root data; ssl_protocols TLSv1.3;
                 ssl_certificate nginx.pem; ssl_certificate_key nginx.key; }} }}"
            ),
        );
        let daemon = Daemon::start(
            sandbox.program("nginx", "-e stderr -c nginx.conf -p").arg(sandbox.path("")),
        );
        assert!(
            soon(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()),
            "{}",
            daemon.log()
        );
        Self { daemon, port }
    }

    fn url(&self, file: &str) -> String {
        format!("https://127.0.0.1:{}/{file}", self.port)
    }
}
