//! Whole commands across a link of 50 ms and 50 Mbit/s, against nginx, curl and minisign.

use std::cell::Cell;
use std::process::Stdio;
use std::time::{Duration, Instant};

use npamp_testkit::process::milliseconds;
use npamp_testkit::relay::{Path, Relay};
use npamp_testkit::sandbox::{KEYS, Sandbox, TRUST};

use crate::description;
use crate::nginx::{Nginx, gzip, minisign, shell};
use crate::table::{self, Probe, Row};

pub(crate) const PATH: Path = Path { round_trip: Duration::from_millis(50), bits_per_second: 50e6 };
const ROUNDS: usize = 15;
const SOURCES: usize = 50;

/// One side of a row.
#[derive(Clone)]
struct Fetch<'a> {
    relay: &'a Relay,
    /// Each program and its arguments, in turn. They write into the folder `out`.
    programs: Vec<(&'static str, String)>,
    /// A file that they must leave, and its original.
    check: [String; 2],
    /// What crossed the link the last time.
    octets: Cell<usize>,
}

struct Comparison<'a> {
    work: &'static str,
    against: &'static str,
    target: f64,
    sides: [Fetch<'a>; 2],
}

/// The servers, each behind a relay of its own.
struct Hosts<'a> {
    sandbox: &'a Sandbox,
    to_npamp: Relay,
    to_tree: Relay,
    to_nginx: Relay,
    /// Of the catalog, over QUIC.
    locator: String,
    tree_locator: String,
    url: String,
}

pub(crate) fn report(sandbox: &Sandbox, only: &str) {
    publish(sandbox);
    let server = sandbox.serve("serve released --quic");
    let tree_server = sandbox.serve("serve tree");
    let nginx = Nginx::start(sandbox, "http2");
    let [to_npamp, to_tree, to_nginx] = [server.address(), tree_server.address(), nginx.address]
        .map(|address| Relay::start(address, PATH));
    let hosts = Hosts {
        sandbox,
        locator: to_npamp.instead(&server.locator),
        tree_locator: to_tree.instead(&tree_server.locator),
        url: to_nginx.instead(&nginx.url("")),
        to_npamp,
        to_tree,
        to_nginx,
    };
    let mut comparisons = hosts.comparisons();
    comparisons.retain(|comparison| comparison.work.contains(only));
    let outcomes =
        table::measure(comparisons.iter().map(|found| found.row(sandbox)).collect(), ROUNDS);

    println!(
        "\n| Across the slow link | npamp | curl with minisign | Ratio (quartiles) | Target |"
    );
    println!("|---|---|---|---|---|");
    for (outcome, comparison) in outcomes.iter().zip(&comparisons) {
        println!(
            "{}",
            outcome.with_octets(comparison.sides.each_ref().map(|side| side.octets.get()))
        );
    }
    let size = mirror_again(sandbox) as f64 / 1e3;
    println!(
        "| `mirror` of Slack again, when only the main document changed | {size:.0} KB | | | Under 60 KB, {} |",
        table::verdict(size < 60.0)
    );
}

/// Puts the same documents under releases for npamp, and in `data` with signatures for curl.
fn publish(sandbox: &Sandbox) {
    let small = sandbox.read("data/linkup/openapi.yaml");
    let mut sources = Vec::new();
    for number in 1..=SOURCES {
        sandbox.write(&format!("data/many/s{number}.yaml"), format!("# {number}\n{small}"));
        sources.push(format!(r#"{{"id":"s{number}","path":"s{number}.yaml"}}"#));
    }
    sandbox.write("data/many/agents.json", format!(r#"{{"sources":[{}]}}"#, sources.join(",")));
    for name in ["resend", "slack", "many"] {
        sandbox.copy(format!("data/{name}"), &format!("released/{name}"));
        sandbox.ok(&format!("publish released/{name} --name {name} {KEYS}"));
    }
    description::write(sandbox, "data/tree", 3000);
    sandbox.copy("data/tree", "tree");
    sandbox.ok(&format!("publish tree --name tree {KEYS}"));
    sandbox.ok("export released/resend data/export");

    for name in ["many", "tree"] {
        let list = "find . -type f -printf '%P\\0' | xargs -0 sha256sum";
        shell(sandbox, &format!("(cd data/{name} && {list}) > sums; mv sums data/{name}/sums"));
    }
    minisign(sandbox, "data/resend/agents.json data/slack/openapi.yaml data/many/* data/tree/sums");
    gzip(sandbox, "data");
}

impl Hosts<'_> {
    fn comparisons(&self) -> Vec<Comparison<'_>> {
        let quic = |name: &str| self.locator.replace('?', &format!("/{name}?"));
        let tcp = |name: &str| quic(name).replace("transport=quic", "transport=tcp");
        let get = |relay, from: String, name: &str, file: &str, flags: &str| {
            let line = format!("get {from} {TRUST} --release {name} -o out/{file} {flags}");
            Fetch::new(relay, vec![("npamp", line)], file, &format!("{name}/{file}"))
        };
        let mirror = |relay, from: &str, name: &str, copy: &str, file: &str| {
            let line = format!("mirror {from} out/copy {TRUST} --release {name}");
            Fetch::new(
                relay,
                vec![("npamp", line)],
                &format!("copy/{copy}/{file}"),
                &format!("{name}/{file}"),
            )
        };
        let resend = |relay, from, flags| get(relay, from, "resend", "agents.json", flags);
        let curl_resend = self.signed_files("resend", &["agents.json".into()]);
        let many = mirror(&self.to_npamp, &tcp("many"), "many", "sources", "s50.yaml");
        let schema = "components/schemas/Thing9.yaml";
        let (each, list) = ("a signature for each file", "one signed list");
        let compare = |work, against, target, ours, theirs| Comparison {
            work,
            against,
            target,
            sides: [ours, theirs],
        };
        vec![
            compare(
                "`get`, Resend's 43 KB",
                "one signature",
                1.25,
                resend(&self.to_npamp, tcp("resend"), ""),
                curl_resend.clone(),
            ),
            compare(
                "The same over QUIC",
                "one signature",
                1.0,
                resend(&self.to_npamp, quic("resend"), ""),
                curl_resend.clone(),
            ),
            compare(
                "The same from a web host",
                "one signature",
                1.1,
                resend(&self.to_nginx, format!("{}export/", self.url), "--tls-ca nginx.pem"),
                curl_resend,
            ),
            compare(
                "`get`, Slack's 3.4 MB source",
                "one signature",
                1.1,
                get(&self.to_npamp, tcp("slack"), "slack", "openapi.yaml", "--source slack"),
                self.signed_files("slack", &["openapi.yaml".into()]),
            ),
            compare(
                "`mirror` of 50 small sources",
                each,
                1.0,
                many.clone(),
                self.signed_files("many", &self.listed("many")),
            ),
            compare(
                "`mirror` of 50 small sources",
                list,
                1.2,
                many,
                self.signed_list("many", "s50.yaml"),
            ),
            compare(
                "`mirror` of 50 small sources over QUIC",
                list,
                1.0,
                mirror(&self.to_npamp, &quic("many"), "many", "sources", "s50.yaml"),
                self.signed_list("many", "s50.yaml"),
            ),
            compare(
                "`mirror` of a tree of 3,000 files",
                list,
                1.0,
                mirror(&self.to_tree, &self.tree_locator, "tree", ".", schema),
                self.signed_list("tree", schema),
            ),
        ]
    }

    fn listed(&self, name: &str) -> Vec<String> {
        let sums = self.sandbox.read(&format!("data/{name}/sums"));
        sums.lines().map(|line| line.split_once("  ").unwrap().1.to_owned()).collect()
    }

    /// Fetches each file and its signature, then runs minisign for each.
    fn signed_files(&self, name: &str, files: &[String]) -> Fetch<'_> {
        let all = files.iter().flat_map(|file| [file.clone(), format!("{file}.minisig")]);
        let mut programs = vec![self.curl(name, &format!("{name}.each"), all)];
        programs.extend(files.iter().map(|file| verify(file)));
        Fetch::new(&self.to_nginx, programs, &files[0], &format!("{name}/{}", files[0]))
    }

    /// Fetches the files with a signed list of their digests, and checks both.
    fn signed_list(&self, name: &str, sample: &str) -> Fetch<'_> {
        let all = ["sums".into(), "sums.minisig".into()].into_iter().chain(self.listed(name));
        let check = ("env", "-C out sha256sum --quiet -c sums".into());
        let programs = vec![self.curl(name, &format!("{name}.list"), all), verify("sums"), check];
        Fetch::new(&self.to_nginx, programs, sample, &format!("{name}/{sample}"))
    }

    /// One process and one connection, with every name known beforehand.
    fn curl(
        &self,
        name: &str,
        config: &str,
        files: impl Iterator<Item = String>,
    ) -> (&'static str, String) {
        let entry = |file: String| {
            let path = file.replace('{', "%7B").replace('}', "%7D");
            format!("url = {}{name}/{path}\noutput = out/{file}\n", self.url)
        };
        self.sandbox.write(config, files.map(entry).collect::<String>());
        let flags = "--http2 --compressed --parallel --parallel-max 100 --create-dirs";
        ("curl", format!("-fsS --cacert nginx.pem {flags} -K {config}"))
    }
}

fn verify(file: &str) -> (&'static str, String) {
    ("minisign", format!("-Vq -p minisign.pub -m out/{file}"))
}

impl Comparison<'_> {
    fn row<'a>(&'a self, sandbox: &'a Sandbox) -> Row<'a> {
        let probes = self.sides.each_ref().map(|side| Box::new(|| side.run(sandbox)) as Probe<'a>);
        Row { work: self.work, against: self.against, target: self.target, probes }
    }
}

impl<'a> Fetch<'a> {
    fn new(
        relay: &'a Relay,
        programs: Vec<(&'static str, String)>,
        copy: &str,
        original: &str,
    ) -> Self {
        let check = [format!("out/{copy}"), format!("data/{original}")];
        Self { relay, programs, check, octets: Cell::new(0) }
    }

    fn run(&self, sandbox: &Sandbox) -> f64 {
        // So that neither side's sync pays for what the last run left.
        shell(sandbox, "rm -rf out; mkdir out; sync -f out");
        self.relay.take_len();
        let started = Instant::now();
        for (program, line) in &self.programs {
            let mut command = sandbox.program(program, line);
            let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
            assert!(status.success(), "{program} {line}");
        }
        let taken = milliseconds(started.elapsed());
        self.octets.set(self.relay.take_len());
        let [copy, original] = self.check.each_ref().map(|file| sandbox.read(file));
        assert!(!copy.is_empty() && copy == original);
        taken
    }
}

/// The octets of a second `mirror` of Slack, after a release that changes only the main document.
fn mirror_again(sandbox: &Sandbox) -> usize {
    let mirror = || {
        let server = sandbox.serve("serve released/slack");
        let relay = Relay::start(server.address(), PATH);
        sandbox.ok(&format!(
            "mirror {} again {TRUST} --release slack",
            relay.instead(&server.locator)
        ));
        relay.take_len()
    };
    mirror();
    let changed = sandbox.read("released/slack/agents.json") + "\n";
    sandbox.write("released/slack/agents.json", &changed);
    sandbox.ok(&format!("publish released/slack --name slack {KEYS}"));
    let octets = mirror();
    assert!(sandbox.read("again/agents.json") == changed);
    octets
}
