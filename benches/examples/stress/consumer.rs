//! A consumer of servers that it does not trust.

use std::time::Duration;

use npamp_bridge::MessageKind::{Response, StreamData, StreamEnd};
use npamp_cc_doc::Limits;
use npamp_crypto::Digest;
use npamp_testkit::process::observe;
use npamp_testkit::raw::{self, Part, zstd_frame};
use npamp_testkit::sandbox::{SIGN, Sandbox, TRUST};
use npamp_wire::Generation::V2;

use crate::{Finding, linear};

/// An endless stream, 255 proofs of 15 MiB, and a trickle.
pub(crate) fn hostile(sandbox: &Sandbox) -> Finding {
    let endless = raw::serve(|peer, request| {
        (0..100_000)
            .try_for_each(|_| peer.send(&Part::main().frame(request, StreamData, &[0; 64 << 10])))
    });
    let proofs = raw::serve(|peer, request| {
        (0..255).try_for_each(|index| {
            peer.send(&Part::main().proof(index, 255).frame(request, Response, &vec![0; 15 << 20]))
        })
    });
    let trickle = raw::serve(|peer, request| {
        (0..600).try_for_each(|_| {
            std::thread::sleep(Duration::from_millis(100));
            peer.send(&Part::main().frame(request, StreamData, b" "))
        })
    });
    let cases = [
        ("an endless stream", endless, "set size limit"),
        ("255 large proofs", proofs, "set size limit"),
        ("a trickle", trickle, "time limit"),
    ];
    let findings = cases.map(|(name, locator, limit)| {
        let (time, memory) =
            observe(&mut sandbox.command(&format!("get {locator} --timeout 3")), 4, limit);
        // Twice the set size limit: a frame of up to 16 MiB is held whole before it is counted.
        (
            time < 3500.0 && memory < 2.0 * mebibytes(Limits::default().set_size),
            format!("{name} refused in {time:.0} ms and {memory:.0} MiB"),
        )
    });
    (findings.iter().all(|(held, _)| *held), findings.map(|(_, figures)| figures).join("; "))
}

/// A frame that stands for 128 GiB, a window of 2 GiB, and an endless stream of the largest frames.
pub(crate) fn bombs(sandbox: &Sandbox) -> Finding {
    let cases = [
        ("a bomb", 1 << 20, 20, "decompressed size limit", 32.0),
        ("a window", 1, 31, "window limit", 32.0),
        ("a stream", 32, 22, "set size limit", 2.0 * mebibytes(Limits::default().set_size)),
    ];
    let findings = cases.map(|(name, blocks, window_log, limit, most)| {
        let locator = raw::serve(move |peer, request| {
            let head = Part::main().frame(request, StreamData, b"").encode(V2).unwrap();
            let frame = zstd_frame(&head.to_payload(), blocks, window_log);
            (0..(1 << 20) / blocks).try_for_each(|_| peer.send_compressed(StreamData, &frame))
        });
        let (time, memory) = observe(&mut sandbox.command(&format!("get {locator}")), 4, limit);
        (
            time < 2000.0 && memory < most,
            format!("{name} refused in {time:.0} ms and {memory:.0} MiB"),
        )
    });
    (findings.iter().all(|(held, _)| *held), findings.map(|(_, figures)| figures).join("; "))
}

/// 256 sources of 7 MB each, which compress to almost nothing and are all asked for at once.
pub(crate) fn bundle(sandbox: &Sandbox) -> Finding {
    sandbox.write("spaces", format!("{{}}{}", " ".repeat(7_000_000)));
    let sources: Vec<_> =
        (0..256).map(|n| format!(r#"{{"id":"s{n}","path":"s{n}.json"}}"#)).collect();
    sandbox.write("many/agents.json", format!(r#"{{"sources":[{}]}}"#, sources.join(",")));
    for n in 0..256 {
        std::fs::hard_link(sandbox.path("spaces"), sandbox.path(&format!("many/s{n}.json")))
            .unwrap();
    }
    let server = sandbox.serve("serve many");
    let mirror = format!("mirror {} copy", server.locator);
    // A later run finds every source compressed already.
    let peaks = (0..3).map(|_| observe(&mut sandbox.command(&mirror), 4, "limit").1);
    let memory = peaks.fold(0.0, f64::max);
    // The bundle, the sets being assembled, and those not yet taken.
    let limits = Limits::default();
    let bound = limits.bundle_size() + limits.association_size + limits.set_size;
    (memory < mebibytes(bound), format!("refused in {memory:.0} MiB at most"))
}

/// A signed document of 6.4 MB, and one of 64 MB.
pub(crate) fn size(sandbox: &Sandbox) -> Finding {
    let costs = [1, 6_400_000, 64_000_000].map(|len| {
        sandbox.write("big/agents.json", npamp_benches::hexadecimal(len));
        let server = sandbox.serve(&format!("serve big {SIGN}"));
        fastest(|| {
            observe(
                &mut sandbox.command(&format!("get {} {TRUST}", server.locator)),
                0,
                "checked signature",
            )
        })
    });
    linear(costs)
}

/// 10,000 chunks of one octet, and 100,000.
pub(crate) fn chunks(sandbox: &Sandbox) -> Finding {
    let fetch = |len: usize| {
        let locator = raw::serve(move |peer, request| {
            let part = Part::of("agents.json", Digest::sha256(&vec![b'x'; len]));
            (1..=len).try_for_each(|n| {
                peer.send(&part.frame(request, if n == len { StreamEnd } else { StreamData }, b"x"))
            })
        });
        observe(&mut sandbox.command(&format!("get {locator}")), 0, "checked")
    };
    linear([1, 10_000, 100_000].map(|len| fastest(|| fetch(len))))
}

fn mebibytes(octets: u64) -> f64 {
    octets as f64 / f64::from(1 << 20)
}

fn fastest(run: impl Fn() -> (f64, f64)) -> (f64, f64) {
    (0..3).map(|_| run()).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}
