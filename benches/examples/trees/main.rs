//! CPU time and peak memory for descriptions in thousands of files: `cargo xtask bench trees`.

mod description;
mod host;

use npamp_testkit::process::sandbox;
use npamp_testkit::sandbox::{KEYS, Run, Sandbox, TRUST};

use self::host::Host;

/// What one run of a command took.
#[derive(Clone, Copy)]
struct Cost {
    /// User and system time, in milliseconds.
    cpu: f64,
    /// The peak resident set, in MiB.
    memory: f64,
}

/// The figures for one size of tree.
struct Column {
    /// The medians, in the order of [`WORK`].
    costs: [Cost; WORK.len()],
    first_requests: usize,
    second_requests: usize,
}

fn main() {
    let sandbox = sandbox();
    let host = Host::start(&sandbox);
    let columns = SIZES.map(|files| measure(&sandbox, &host, files));
    let [small, medium, large] = &columns;

    println!("\n| CPU ms, and peak MiB | 1,000 files | 3,000 | 10,000 | Growth |");
    println!("|---|---|---|---|---|");
    let mut is_linear = true;
    for (row, work) in WORK.iter().enumerate() {
        let cells = columns.each_ref().map(|column| {
            let Cost { cpu, memory } = column.costs[row];
            format!("{cpu:.0}, {memory:.1}")
        });
        let time = large.costs[row].cpu / small.costs[row].cpu;
        let memory = large.costs[row].memory / small.costs[row].memory;
        is_linear &= time <= MAX_GROWTH && memory <= MAX_GROWTH;
        println!("| {work} | {} | {time:.1}, {memory:.1} |", cells.join(" | "));
    }
    let requests = columns
        .each_ref()
        .map(|column| format!("{}, {}", column.first_requests, column.second_requests));
    println!("| Requests of those two | {} | |\n", requests.join(" | "));

    let verdict = |is_met| if is_met { "met" } else { "**missed**" };
    println!("Growth of at most {MAX_GROWTH}: {}", verdict(is_linear));
    let is_quick = medium.costs[0].cpu < 1000.0;
    println!("`publish` of 3,000 files in under a second: {}", verdict(is_quick));
}

fn measure(sandbox: &Sandbox, host: &Host, files: usize) -> Column {
    let name = format!("tree{files}");
    description::write(sandbox, &name, files);
    let policy = format!("{TRUST} --release {name}");
    let publish = format!("publish {name} --name {name} {KEYS}");
    let whole = format!("a tree of {files} files");

    let mut requests = [0; 2];
    let rounds: [_; ROUNDS] = std::array::from_fn(|round| {
        // New folders, so that every round writes every file.
        let out = format!("{name}-{round}");
        let export = format!("export {name} site/{out}");
        let from_host = format!("mirror {} web/{out} {policy} --tls-ca host.pem", host.url(&out));

        let published = cost(sandbox, &publish, &whole);
        let exported = cost(sandbox, &export, "");
        let verified = cost(sandbox, &format!("verify {name} {policy}"), &whole);
        let server = sandbox.serve(&format!("serve {name}"));
        let fetched = cost(sandbox, &format!("mirror {} {out} {policy}", server.locator), &whole);
        drop(server);
        let first = cost(sandbox, &from_host, &whole);
        requests[0] = host.take_requests();

        let changed = description::change_one_file(sandbox, &name, round);
        sandbox.ok(&publish);
        sandbox.ok(&export);
        let second = cost(sandbox, &from_host, &whole);
        requests[1] = host.take_requests();
        let copy = sandbox.read(&format!("web/{out}/{changed}"));
        assert_eq!(copy, sandbox.read(&format!("{name}/{changed}")));
        [published, exported, verified, fetched, first, second]
    });
    let costs = std::array::from_fn(|row| Cost {
        cpu: median(rounds.map(|costs| costs[row].cpu)),
        memory: median(rounds.map(|costs| costs[row].memory)),
    });
    Column { costs, first_requests: requests[0], second_requests: requests[1] }
}

/// Runs `npamp` under GNU time. It must succeed, and say `message`.
fn cost(sandbox: &Sandbox, line: &str, message: &str) -> Cost {
    let mut timed = sandbox.program("time", "-o cost -f %U,%S,%M");
    Run::of(timed.arg(sandbox.binary()).args(line.split_whitespace())).expect(0, message);
    let report = sandbox.read("cost");
    let fields: Vec<f64> = report.trim().split(',').map(|field| field.parse().unwrap()).collect();
    let [user, system, kibibytes] = fields[..] else { panic!("time printed {report:?}") };
    Cost { cpu: (user + system) * 1e3, memory: kibibytes / 1024.0 }
}

fn median(mut values: [f64; ROUNDS]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[ROUNDS / 2]
}

const WORK: [&str; 6] = [
    "`publish`",
    "`export`",
    "`verify`",
    "`mirror` over an association",
    "`mirror` from a web host",
    "The same, after one file changed",
];
const SIZES: [usize; 3] = [1_000, 3_000, 10_000];
const ROUNDS: usize = 3;
/// For ten times the files, as in the load tests.
const MAX_GROWTH: f64 = 15.0;
