//! What `npamp mcp guard` adds to a tool call.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use npamp_testkit::process::milliseconds;
use npamp_testkit::sandbox::{Daemon, Sandbox};
use serde_json::{Value, json};

/// The first argument that makes this program the server.
pub(crate) const SERVE: &str = "--mcp-server";

struct Host {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _server: Daemon,
}

pub(crate) fn report(sandbox: &Sandbox) {
    let server = std::env::current_exe().unwrap();
    let added = sandbox.command("add bench --mcp --").arg(&server).arg(SERVE).output().unwrap();
    assert!(added.status.success(), "{added:?}");
    let mut direct = Host::start(&mut sandbox.program(&server, SERVE));
    let mut guarded = Host::start(sandbox.command("mcp guard bench --").arg(&server).arg(SERVE));
    println!(
        "\n| A tool call | Direct, ms | Guarded, ms | Added, ms | At the 99th percentile | Target |"
    );
    println!("|---|---|---|---|---|---|");
    for (work, size, after_change) in WORKS {
        let mut samples = [Vec::new(), Vec::new()];
        for id in 0..WARM_UP + CALLS {
            for side in [id % 2, 1 - id % 2] {
                let host = if side == 0 { &mut direct } else { &mut guarded };
                if after_change {
                    host.ask(&json!({"jsonrpc": "2.0", "id": id, "method": "announce"}), 2);
                }
                let time = host.call(id, size);
                samples[side].extend((id >= WARM_UP).then_some(time));
            }
        }
        samples.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [direct, guarded] = samples.each_ref().map(|times| times[CALLS / 2]);
        let [slow_direct, slow_guarded] = samples.each_ref().map(|times| times[CALLS * 99 / 100]);
        let added = guarded - direct;
        let slow = slow_guarded - slow_direct;
        let verdict = if added < 1.0 { "met" } else { "**missed**" };
        println!("| {work} | {direct:.3} | {guarded:.3} | {added:.3} | {slow:.3} | 1, {verdict} |");
    }
}

impl Host {
    fn start(command: &mut Command) -> Self {
        let mut server = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let input = server.child.stdin.take().unwrap();
        let output = BufReader::new(server.child.stdout.take().unwrap());
        let mut host = Self { input, output, _server: server };
        host.ask(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize"}), 1);
        host
    }

    fn call(&mut self, id: usize, size: usize) -> f64 {
        let params = json!({"name": "get_me", "arguments": {"size": size}});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let started = Instant::now();
        let answer = self.ask(&request, 1);
        let time = milliseconds(started.elapsed());
        assert!(answer.len() > size && answer.contains(r#""result""#), "{answer}");
        time
    }

    fn ask(&mut self, request: &Value, lines: usize) -> String {
        self.input.write_all(format!("{request}\n").as_bytes()).unwrap();
        let mut answer = String::new();
        for _ in 0..lines {
            self.output.read_line(&mut answer).unwrap();
        }
        answer
    }
}

/// Offers the public catalog, and answers at once.
pub(crate) fn serve() {
    let catalog = std::fs::read(npamp_testkit::data("mcp").join("after/tools.json")).unwrap();
    let catalog = serde_json::from_slice::<Value>(&catalog).unwrap().to_string();
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let result = match request["method"].as_str().unwrap() {
            _ if request["id"].is_null() => continue,
            "initialize" => {
                r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}"#.into()
            }
            "tools/list" => catalog.clone(),
            "tools/call" => {
                let size = request["params"]["arguments"]["size"].as_u64().unwrap();
                let text = "x".repeat(size as usize);
                format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#)
            }
            "announce" => {
                println!(r#"{{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}}"#);
                "{}".into()
            }
            _ => "{}".into(),
        };
        let answer = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]);
        std::io::stdout().write_all((answer + "\n").as_bytes()).unwrap();
    }
}

/// Each row's name, the length of its result, and whether the guard must list the tools first.
const WORKS: [(&str, usize, bool); 3] = [
    ("A result of 1 KB", 1000, false),
    ("A result of 100 KB", 100_000, false),
    ("1 KB, when the guard must list first", 1000, true),
];
const WARM_UP: usize = 20;
const CALLS: usize = 1000;
