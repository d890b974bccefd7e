//! Peak memory with a 64 MB document.

use npamp_bridge::MessageKind;
use npamp_testkit::process::{observe, peak};
use npamp_testkit::raw::Raw;
use npamp_testkit::sandbox::{SIGN, Sandbox, TRUST};

pub(crate) fn report(sandbox: &Sandbox) {
    const LEN: usize = 64_000_000;
    let size = LEN as f64 / f64::from(1 << 20);
    sandbox.write("huge/agents.json", vec![b'x'; LEN]);
    let server = sandbox.serve_raw(&format!("serve huge {SIGN}"));
    let (_, consumer) = observe(
        &mut sandbox.command(&format!("get {} {TRUST} -o out", server.locator)),
        0,
        "checked signature",
    );

    let connect = |_| Raw::connect(server.address())?.establish();
    let clients: Vec<_> = (0..100).map(connect).collect::<Result<_, _>>().unwrap();
    std::thread::scope(|scope| {
        for mut client in clients {
            scope.spawn(move || {
                client.request(1, "agents-json/get", "").unwrap();
                while client.receive().unwrap().envelope.kind != MessageKind::StreamEnd {}
            });
        }
    });

    println!("\n| Peak memory, with a 64 MB document | MiB | Target |\n|---|---|---|");
    for (whose, found, target) in [
        ("`npamp get`", consumer, size * 1.2 + 16.0),
        ("The server, with 100 clients", peak(&server), size + 64.0),
    ] {
        println!(
            "| {whose} | {found:.1} | {target:.1}, {} |",
            if found <= target { "met" } else { "**missed**" }
        );
    }
}
