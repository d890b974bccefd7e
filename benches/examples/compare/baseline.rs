//! The `npamp` command and server, against curl with minisign and nginx.

use std::process::Stdio;
use std::rc::Rc;
use std::time::Instant;

use npamp_benches::{client, runtime};
use npamp_net::{Policy, PublicKey, Role};
use npamp_testkit::process::{cpu, milliseconds};
use npamp_testkit::sandbox::{Daemon, KEYS, SIGN, Sandbox, TRUST};

use crate::nginx::{Nginx, gzip, minisign};
use crate::table::{Probe, Row};

const SMALL: &str = "resend/agents.json";
const LARGE: &str = "slack/openapi.yaml";

pub(crate) fn rows(sandbox: &Sandbox) -> Vec<Row<'_>> {
    sandbox.copy("data/slack", "released/slack");
    sandbox.ok(&format!("publish released/slack --name slack {KEYS}"));
    let [signed, released] = [format!("serve data {SIGN}"), "serve released".into()]
        .map(|line| Rc::new(sandbox.serve(&line)));
    minisign(sandbox, &format!("data/{SMALL} data/{LARGE}"));
    sandbox.copy("data/resend", "data/gzip/resend");
    sandbox.copy("data/slack", "data/gzip/slack");
    gzip(sandbox, "data/gzip");
    let nginx = Rc::new(Nginx::start(sandbox, ""));

    let process = |work, target, server: &Rc<Daemon>, file: &'static str, flags: &str| {
        let get = format!("get {} {TRUST} {flags} -o out", server.entry(entry(file)));
        let curl = format!(
            "-fsS --cacert nginx.pem {0} -o out {0}.minisig -o out.minisig",
            nginx.url(file)
        );
        let (server, nginx) = (server.clone(), nginx.clone());
        // A home that has accepted a key's release takes no raw signatures by it.
        let home = if flags.contains("--release") { "home" } else { "raw-home" };
        let ours = move || wall(sandbox, home, &server, file, &[("npamp", &get)]);
        let theirs = move || {
            wall(
                sandbox,
                home,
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
    let server = |work, file, role, count, has_gzip| {
        let (against, request) = if has_gzip {
            (
                "nginx with gzip",
                format!("-H Accept-Encoding:gzip {}", nginx.url(&format!("gzip/{file}"))),
            )
        } else {
            ("nginx", nginx.url(file))
        };
        let ours = our_cpu(sandbox, signed.clone(), file, role, count);
        let theirs = their_cpu(sandbox, nginx.clone(), &request, count);
        Row { work, against, target: 1.0, probes: [ours, theirs] }
    };
    let source = || Role::Source("slack".into());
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
        server("Server CPU, warm 43 KB request", SMALL, Role::Main, 300, false),
        server("Server CPU, warm 43 KB request", SMALL, Role::Main, 300, true),
        server("Server CPU, warm 3.4 MB request", LARGE, source(), 10, false),
        server("Server CPU, warm 3.4 MB request", LARGE, source(), 10, true),
    ]
}

fn entry(file: &str) -> &str {
    file.split('/').next().unwrap()
}

/// The time that the programs take in turn, to leave a verified copy of `file` in `out`.
fn wall(
    sandbox: &Sandbox,
    home: &str,
    server: &Daemon,
    file: &str,
    programs: &[(&str, &str)],
) -> f64 {
    let _ = std::fs::remove_file(sandbox.path("out"));
    let started = Instant::now();
    for (program, line) in programs {
        let mut command = sandbox.program(program, line);
        command.env("NPAMP_HOME", sandbox.path(home)).stderr(Stdio::null());
        assert!(command.status().unwrap().success(), "{program}: {}", server.log());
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

fn their_cpu<'a>(sandbox: &'a Sandbox, nginx: Rc<Nginx>, request: &str, count: u32) -> Probe<'a> {
    let line = format!("-fsS --cacert nginx.pem {request}?[1-{count}]");
    Box::new(move || {
        let before = cpu(&nginx.daemon);
        assert!(sandbox.program("curl", &line).stdout(Stdio::null()).status().unwrap().success());
        (cpu(&nginx.daemon) - before) / f64::from(count)
    })
}
