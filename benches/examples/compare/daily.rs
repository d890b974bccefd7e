//! The commands that a project runs each day, against plain tools that check less.

use std::process::Stdio;
use std::time::Instant;

use npamp_testkit::process::milliseconds;
use npamp_testkit::relay::Relay;
use npamp_testkit::sandbox::{KEYS, Sandbox, TRUST};

use crate::description;
use crate::link::PATH;
use crate::nginx::{Nginx, gzip, shell};
use crate::table::{self, Probe, Row};

const HOSTS: usize = 20;
const TREE_FILES: usize = 2849;
const ROUNDS: usize = 21;
const REDOCLY_ROUNDS: usize = 5;

pub(crate) fn report(sandbox: &Sandbox) {
    for number in 0..HOSTS * 10 {
        let document = format!("# {number}\n{}", sandbox.read("data/linkup/openapi.yaml"));
        sandbox.write(&format!("data/plain/{number}/openapi.yaml"), document);
    }
    gzip(sandbox, "data/plain");
    let nginx = Nginx::start(sandbox, "http2");
    let hosts: Vec<_> = (0..HOSTS).map(|_| Relay::start(nginx.address, PATH)).collect();
    let url = |number: usize| {
        hosts[number % HOSTS].instead(&nginx.url(&format!("plain/{number}/openapi.yaml")))
    };
    for (project, count) in [("few", HOSTS), ("many", HOSTS * 10)] {
        let table =
            |number| format!("[pin.p{number}]\nfrom = \"{}\"\ntls-ca = \"ca.pem\"\n", url(number));
        sandbox.write(&format!("{project}/npamp.toml"), String::from_iter((0..count).map(table)));
        sandbox.write(&format!("{project}/ca.pem"), sandbox.read("nginx.pem"));
        let names = String::from_iter((0..count).map(|number| format!(" p{number}")));
        command(sandbox, project, "npamp", "diff --allow-command").status().unwrap();
        wall(sandbox, project, "npamp", &format!("approve{names}"));
    }
    let downloads =
        (0..HOSTS).map(|number| format!("url = {}\noutput = out{number}\n", url(number)));
    sandbox.write("few/curl.list", String::from_iter(downloads));

    description::write(sandbox, "tree", TREE_FILES);
    sandbox.ok(&format!("publish tree --name tree {KEYS}"));
    let server = sandbox.serve("serve tree");
    shell(sandbox, "mkdir large; cp ed.pub.pem ml.pub.pem large");
    wall(sandbox, "large", "npamp", &format!("add tree {} {TRUST} --release tree", server.locator));
    shell(sandbox, "cd large; find pinned/tree -type f -print0 | xargs -0 sha256sum > sums");

    let timed = |dir: &'static str, program: &'static str, line: &'static str| {
        Box::new(move || wall(sandbox, dir, program, line)) as Probe<'_>
    };
    let curl =
        "-fsS --cacert ca.pem --http2 --compressed --parallel --parallel-immediate -K curl.list";
    let sums = || timed("large", "sha256sum", "--quiet -c sums");
    let diff_cpu =
        |dir: &'static str| Box::new(move || cpu(sandbox, dir, "npamp", "diff")) as Probe<'_>;
    let rows = vec![
        Row {
            work: "`diff` of 20 pins on 20 hosts, at 50 ms",
            against: "`curl --parallel`",
            target: 1.5,
            probes: [timed("few", "npamp", "diff"), timed("few", "curl", curl)],
        },
        Row {
            work: "`diff` of an unchanged tree of 2,849 files",
            against: "`sha256sum -c`",
            target: 3.0,
            probes: [timed("large", "npamp", "diff"), sums()],
        },
        Row {
            work: "`sync --offline` of that pin",
            against: "`sha256sum -c`",
            target: 1.0,
            probes: [timed("large", "npamp", "sync --offline"), sums()],
        },
        Row {
            work: "CPU of a `diff` of 200 pins",
            against: "20 pins",
            target: 10.0,
            probes: [diff_cpu("many"), diff_cpu("few")],
        },
    ];
    print!("{}", table::markdown(&table::measure(rows, ROUNDS)));
}

/// The diff and the bundle of OpenAI's description, beside Redocly CLI's.
pub(crate) fn report_redocly(sandbox: &Sandbox) {
    sandbox.copy(npamp_testkit::data("openai"), "openai");
    let row = |work, ours: &'static str, theirs: &'static str| Row {
        work,
        against: "Redocly CLI",
        target: 0.07,
        probes: [
            Box::new(move || cpu(sandbox, "openai", "npamp", ours)),
            Box::new(move || cpu(sandbox, "openai", "redocly", theirs)),
        ],
    };
    let rows = vec![
        row(
            "CPU of the diff of OpenAI's pair",
            "diff --old before --new after --json",
            "diff before/openapi.yaml after/openapi.yaml --format json",
        ),
        row(
            "CPU of the bundle of OpenAI's description",
            "get after --bundle -o ours.json",
            "bundle after/openapi.yaml -o theirs.json",
        ),
    ];
    print!("{}", table::markdown(&table::measure(rows, REDOCLY_ROUNDS)));
}

fn command(sandbox: &Sandbox, dir: &str, program: &str, line: &str) -> std::process::Command {
    let mut command = sandbox.program(program, line);
    command.current_dir(sandbox.path(dir)).stdout(Stdio::null()).stderr(Stdio::null());
    command.env("REDOCLY_TELEMETRY", "off").env("REDOCLY_SUPPRESS_UPDATE_NOTICE", "true");
    command
}

fn wall(sandbox: &Sandbox, dir: &str, program: &str, line: &str) -> f64 {
    let started = Instant::now();
    assert!(command(sandbox, dir, program, line).status().unwrap().success(), "{program} {line}");
    milliseconds(started.elapsed())
}

/// By bash's clock, which has milliseconds.
fn cpu(sandbox: &Sandbox, dir: &str, program: &str, line: &str) -> f64 {
    let script = format!("TIMEFORMAT='%3U %3S'; time {program} {line} &> /dev/null");
    let mut shell = command(sandbox, dir, "bash", "-c");
    let output = shell.arg(script).stderr(Stdio::piped()).output().unwrap();
    let changed = if program == "npamp" { 6 } else { 1 };
    let has_found_changes = line.starts_with("diff ") && output.status.code() == Some(changed);
    assert!(output.status.success() || has_found_changes, "{program} {line}: {}", output.status);
    let times = String::from_utf8(output.stderr).unwrap();
    times.split_whitespace().map(|seconds| seconds.parse::<f64>().unwrap() * 1e3).sum()
}
