//! A library fetch against its floor, as the CPU time of both ends.

use npamp_benches::{LARGE, SMALL, both_signatures, client, runtime, serve};
use npamp_net::{Policy, Role, Transport};
use npamp_testkit::process::milliseconds;
use rustix::time::{ClockId, clock_gettime};

use crate::floor::Floor;
use crate::table::{Probe, Row};

/// What one fetch has to do.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) len: usize,
    pub(crate) cold: bool,
    pub(crate) signatures: bool,
}

pub(crate) fn rows() -> Vec<Row<'static>> {
    let row = |name, len, cold, signatures| {
        let (work, count) = (Work { len, cold, signatures }, if len == SMALL { 100 } else { 8 });
        let mut floor = Floor::new(work);
        Row {
            work: name,
            against: "the floor",
            target: 1.3,
            probes: [ours(work, count), Box::new(move || floor.measure(count))],
        }
    };
    vec![
        row("Library, cold 43 KB, both signatures", SMALL, true, true),
        row("Library, warm 43 KB, both signatures", SMALL, false, true),
        row("Library, warm 3.4 MB, digest alone", LARGE, false, false),
        row("Library, warm 3.4 MB, both raw signatures", LARGE, false, true),
    ]
}

fn ours(work: Work, count: u32) -> Probe<'static> {
    let (mut locator, runtime, client) = (serve(work.len), runtime(), client());
    locator.transport = Transport::Tcp;
    let policy = if work.signatures { both_signatures() } else { Policy::digest_only() };
    Box::new(move || {
        let connect = async || client.connect(&locator).await.unwrap();
        let warm = runtime.block_on(connect());
        let fetch = async || {
            let remote = if work.cold { connect().await } else { warm.clone() };
            assert_eq!(remote.fetch(Role::Main, &policy).await.unwrap().octets().len(), work.len);
        };
        runtime.block_on(fetch());
        let taken = cpu_each(count, || runtime.block_on(fetch()));
        runtime.block_on(warm.association().close()).unwrap();
        taken
    })
}

/// The CPU time of all of this process's threads, for each of `count` runs of `work`.
pub(crate) fn cpu_each(count: u32, mut work: impl FnMut()) -> f64 {
    let now = || milliseconds(clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap());
    let before = now();
    (0..count).for_each(|_| work());
    (now() - before) / f64::from(count)
}
