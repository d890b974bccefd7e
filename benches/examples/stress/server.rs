//! A server among strangers.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use npamp_benches::{client, runtime};
use npamp_bridge::MessageKind::StreamData;
use npamp_net::{Locator, Policy, Role, Transport};
use npamp_testkit::process::{observe, peak, resident};
use npamp_testkit::raw::Raw;
use npamp_testkit::sandbox::{Daemon, SIGN, Sandbox, TRUST};

use crate::Finding;

/// 1,000 half-open handshakes, 100 clients that never read, and garbage, all at once.
pub(crate) fn crowd(sandbox: &Sandbox) -> Finding {
    let server = sandbox.serve_raw(&format!("serve data/slack {SIGN}"));
    let (address, done) = (server.address(), AtomicBool::new(false));
    let deaf = |_| {
        let mut client = Raw::connect(address)?.establish()?;
        (0..20).try_for_each(|id| client.request(id, "agents-json/source/get", "")).map(|()| client)
    };
    let mut deaf: Vec<_> = (0..100).map(deaf).collect::<Result<_, _>>().unwrap();
    let _half_open: Vec<_> = (0..1000).map(|_| Raw::connect(address).unwrap()).collect();
    let (open, time) = std::thread::scope(|scope| {
        scope.spawn(|| {
            for octet in
                (0..=255).cycle().take(20_000).take_while(|_| !done.load(Ordering::Relaxed))
            {
                let _ = TcpStream::connect(address)
                    .and_then(|mut socket| socket.write_all(&[octet; 4096]));
                let _ =
                    Raw::connect(address).and_then(|mut client| client.send_octets(&[octet; 4096]));
            }
        });
        std::thread::sleep(Duration::from_secs(1));
        let (time, _) = observe(
            &mut sandbox.command(&format!("get {} {TRUST} --source slack", server.locator)),
            0,
            "checked signature",
        );
        done.store(true, Ordering::Relaxed);
        (std::fs::read_dir(format!("/proc/{}/fd", server.child.id())).unwrap().count(), time)
    });
    let memory = peak(&server);
    assert!(deaf.iter_mut().all(|client| client.receive().unwrap().envelope.kind == StreamData));
    (
        open >= 1100 && memory < 256.0,
        format!(
            "a fetch took {time:.0} ms beside {open} open descriptors, and the server's peak was {memory:.0} MiB"
        ),
    )
}

/// 10,000 associations that have each fetched once.
pub(crate) fn idle(sandbox: &Sandbox) -> Finding {
    let [tcp, quic] = [Transport::Tcp, Transport::Quic].map(|transport| {
        let server = sandbox.serve("serve data/resend --quic --max-per-address 20000");
        let (mut locator, before): (Locator, _) =
            (server.locator.parse().unwrap(), resident(&server));
        locator.transport = transport;
        runtime().block_on(async {
            let (client, mut held) = (client(), Vec::new());
            for _ in 0..10_000 {
                let remote = client.connect(&locator).await.unwrap();
                remote.pull(Role::Main).await.unwrap();
                assert_eq!(remote.association().transport(), transport);
                held.push(remote);
            }
            let each = (resident(&server) - before) * 1024.0 / 10_000.0;
            held[0].pull(Role::Main).await.map(|_| each).unwrap()
        })
    });
    (
        tcp.max(quic) <= 64.0,
        format!("{tcp:.1} KiB for each association over TCP, and {quic:.1} KiB over QUIC"),
    )
}

/// 100,000 fetches, ten to a connection.
pub(crate) fn fetches(sandbox: &Sandbox) -> Finding {
    let server = sandbox.serve(&format!("serve data/resend {SIGN}"));
    let (runtime, client, locator) = (runtime(), client(), server.locator.parse().unwrap());
    let [early, late] = [1000, 9000].map(|connections| {
        runtime.block_on(async {
            for _ in 0..connections {
                let remote = client.connect(&locator).await.unwrap();
                for _ in 0..10 {
                    remote.fetch(Role::Main, &Policy::digest_only()).await.unwrap();
                }
            }
        });
        resident(&server)
    });
    (
        late <= early + 1.0,
        format!("{early:.1} MiB after 10,000 fetches, and {late:.1} MiB after 100,000"),
    )
}

/// More connections than the server has file descriptors.
pub(crate) fn descriptors(sandbox: &Sandbox) -> Finding {
    let server = Daemon::server(
        sandbox.program("sh", "-c").arg("ulimit -n 64; exec npamp serve data/resend"),
    );
    let flood: Vec<_> = (0..200).map(|_| TcpStream::connect(server.address()).unwrap()).collect();
    server.await_log("cannot accept a connection");
    drop(flood);
    let (time, _) = observe(&mut sandbox.command(&format!("get {}", server.locator)), 0, "checked");
    (time < 5000.0, format!("a fetch took {time:.0} ms once the flood had ended"))
}
