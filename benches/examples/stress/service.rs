//! Large catalogs, and many watchers.

use std::time::{Duration, Instant};

use npamp_testkit::process::{cpu, milliseconds, peak};
use npamp_testkit::sandbox::{Daemon, KEYS, Sandbox, Signal, TRUST, soon};

use crate::{Finding, linear};

/// Starting, listing and serving 1,000 entries and 10,000, then changing one.
pub(crate) fn catalog(sandbox: &Sandbox) -> Finding {
    let mut reload = 0.0;
    let costs = [1, 1000, 10_000].map(|count| {
        (0..count).for_each(|n| write_api(sandbox, &format!("root{count}/api{n}"), n));
        std::thread::sleep(Duration::from_millis(100));
        let started = Instant::now();
        let server = sandbox.serve(&format!("serve root{count}"));
        assert_eq!(
            sandbox.ok(&format!("ls {}", server.locator)).stdout.matches("entry\t").count(),
            count as usize
        );
        let get = format!("get {} --source a", server.entry("api0"));
        assert_eq!(sandbox.ok(&get).stdout, "v: 0");
        let cost = (milliseconds(started.elapsed()), peak(&server));

        let changed = Instant::now();
        sandbox.write(&format!("root{count}/api0/a.yaml"), "v: new");
        server.await_log("reloaded");
        reload = milliseconds(changed.elapsed());
        assert!(
            sandbox.ok(&get).stdout == "v: new" && server.log().matches("reloaded").count() == 1
        );
        cost
    });
    let (held, figures) = linear(costs);
    (
        held,
        format!(
            "{figures}; one changed entry of the 10,000 was reloaded, alone, after {reload:.0} ms"
        ),
    )
}

/// A catalog of 100,000 entries at rest, after SIGHUP, and with watchers; and the same with 1,000.
pub(crate) fn large(sandbox: &Sandbox) -> Finding {
    let [small, large] = [1000, 100_000].map(|count| Costs::of(sandbox, count));
    let held = large.idle < 2.0
        && large.growth_on_sighup < 1.1
        && large.reload < 1000.0
        && large.watcher <= 2.0 * small.watcher.max(0.05);
    (held, format!("{small:.2?}, then {large:.2?}"))
}

#[derive(Debug)]
struct Costs {
    /// Per cent of a core.
    idle: f64,
    /// The peak of memory afterwards, over that before.
    growth_on_sighup: f64,
    /// Milliseconds from a write until it is in service.
    reload: f64,
    /// The server's milliseconds of CPU for one more watcher, over its start and ten changes elsewhere.
    watcher: f64,
}

impl Costs {
    const WATCHERS: u32 = 200;

    fn of(sandbox: &Sandbox, count: u32) -> Self {
        let entry = |n: u32| format!("api{n:06}");
        (0..count).for_each(|n| write_api(sandbox, &format!("root{count}/{}", entry(n)), n));
        let server = sandbox.serve(&format!("serve root{count}"));
        let spent = |work: &dyn Fn()| {
            let before = cpu(&server);
            work();
            cpu(&server) - before
        };
        let rest = |seconds| std::thread::sleep(Duration::from_secs(seconds));
        rest(5);
        let idle = spent(&|| rest(20)) / 200.0;

        let change = |version: u32| {
            let reloads = server.log().matches("reloaded").count();
            sandbox.write(
                &format!("root{count}/{}/a.yaml", entry(count - 1)),
                format!("v: x{version}"),
            );
            assert!(soon(|| server.log().matches("reloaded").count() > reloads));
        };
        let started = Instant::now();
        change(0);
        let reload = milliseconds(started.elapsed());

        let alone = spent(&|| (1..=10).for_each(change));
        let before = cpu(&server);
        let watch = |n| {
            let line = format!("watch {} -o out{count}-{n}", server.entry(&entry(n)));
            Daemon::start(&mut sandbox.command(&line))
        };
        let watchers: Vec<_> = (0..Self::WATCHERS).map(watch).collect();
        assert!(soon(
            || (0..Self::WATCHERS).all(|n| sandbox.path(&format!("out{count}-{n}")).exists())
        ));
        (11..=20).for_each(change);
        let watcher = (cpu(&server) - before - alone) / f64::from(Self::WATCHERS);
        drop(watchers);

        let memory = peak(&server);
        server.signal(Signal::HUP);
        rest(5);
        Self { idle, growth_on_sighup: peak(&server) / memory, reload, watcher }
    }
}

/// From the end of `npamp publish` until 200 `npamp watch` processes have all written the release.
pub(crate) fn watchers(sandbox: &Sandbox) -> Finding {
    let publish = |version: u32| {
        let document = sandbox.read("data/resend/agents.json") + &"\n".repeat(version as usize);
        sandbox.write("resend/agents.json", &document);
        sandbox.ok(&format!("publish resend --name api {KEYS}"));
        document.len() as u64
    };
    sandbox.copy("data/resend", "resend");
    let first = publish(0);
    let (_running, outputs) = watch(sandbox, "resend", 200, "-o");
    let all_hold = |len| {
        soon(|| {
            outputs
                .iter()
                .all(|output| sandbox.path(output).metadata().is_ok_and(|found| found.len() == len))
        })
    };
    assert!(all_hold(first));
    let times = [1, 2, 3, 4, 5].map(|version| {
        let (len, published) = (publish(version), Instant::now());
        assert!(all_hold(len));
        milliseconds(published.elapsed())
    });
    (
        times.iter().all(|&time| time <= 1000.0),
        format!("200 watchers held five releases after {times:.0?} ms"),
    )
}

/// 200 watchers of a folder, while it is published 60 times. Each update must be one release.
pub(crate) fn churn(sandbox: &Sandbox) -> Finding {
    let publish = |version| {
        write_api(sandbox, "api", version);
        sandbox.ok(&format!("publish api --name api {KEYS}"));
    };
    publish(0);
    sandbox.write(
        "record",
        r#"echo $(cat "$NPAMP_UPDATED"/agents.json "$NPAMP_UPDATED"/sources/*) >> held"#,
    );
    let (_running, outputs) = watch(sandbox, "api", 200, "--exec=.${IFS}./record --dir");
    for version in 1..=60 {
        std::thread::sleep(Duration::from_millis(100));
        publish(version);
    }
    let caught_up = soon(|| {
        outputs.iter().all(|output| sandbox.read(&format!("{output}/sources/a.yaml")) == "v: 60")
    });
    let held = sandbox.read("held");
    let is_mixed = |line: &&str| {
        !(0..=60).any(|version| *line == format!("{}v: {version}", manifest(version)))
    };
    let (updates, mixed) = (held.lines().count(), held.lines().filter(is_mixed).count());
    (caught_up && updates > 400 && mixed == 0, format!("{mixed} of {updates} updates were mixed"))
}

/// Serves `dir` to watchers that each have their own state, and returns where they write.
fn watch(sandbox: &Sandbox, dir: &str, count: u32, flags: &str) -> (Vec<Daemon>, Vec<String>) {
    let server = sandbox.serve(&format!("serve {dir}"));
    let start = |n| {
        let output = format!("watcher{n}/out");
        sandbox.write(&format!("watcher{n}/.keep"), "");
        let mut command = sandbox
            .command(&format!("watch {} {TRUST} --release api {flags} {output}", server.locator));
        (Daemon::start(command.env("NPAMP_HOME", format!("watcher{n}/home"))), output)
    };
    let (mut running, outputs): (Vec<_>, _) = (0..count).map(start).unzip();
    running.push(server);
    (running, outputs)
}

fn manifest(version: u32) -> String {
    format!(r#"{{"v":{version},"sources":[{{"id":"a","path":"a.yaml"}}]}}"#)
}

fn write_api(sandbox: &Sandbox, dir: &str, version: u32) {
    sandbox.write(&format!("{dir}/agents.json"), manifest(version));
    sandbox.write(&format!("{dir}/a.yaml"), format!("v: {version}"));
}
