//! Peak memory with a 64 MB document.

use npamp_cc_doc::{Binding, BindingTag, Part};
use npamp_testkit::process::{observe, peak};
use npamp_testkit::raw::Raw;
use npamp_testkit::sandbox::{SIGN, Sandbox, TRUST};

pub(crate) fn report(sandbox: &Sandbox) {
    const LEN: usize = 64_000_000;
    let size = LEN as f64 / f64::from(1 << 20);
    let document = &npamp_benches::hexadecimal(LEN);
    sandbox.write("huge/agents.json", document);
    let server = sandbox.serve_raw(&format!("serve huge {SIGN}"));
    let (_, consumer) = observe(
        sandbox
            .command(&format!("get {} {TRUST} -o out", server.locator))
            .env("NPAMP_HOME", sandbox.path("raw-home")),
        0,
        "checked signature",
    );

    let connect = |_| Raw::connect(server.address())?.establish();
    let clients: Vec<_> = (0..100).map(connect).collect::<Result<_, _>>().unwrap();
    std::thread::scope(|scope| {
        for mut client in clients {
            scope.spawn(move || {
                client.request(1, "agents-json/get", "").unwrap();
                let (tag, mut rest) = (BindingTag::new(0x1D0C).unwrap(), &document[..]);
                while !rest.is_empty() {
                    let mut chunk = client.receive().unwrap().body;
                    if Binding::take(&mut chunk, tag).unwrap().part == Part::Document {
                        rest = rest.strip_prefix(&chunk[..]).expect("the document's own octets");
                    }
                }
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
