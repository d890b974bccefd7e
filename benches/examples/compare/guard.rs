//! What `npamp mcp guard` adds to a tool call, over stdio and over HTTP, and whether its memory grows.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use npamp_testkit::process::{milliseconds, resident};
use npamp_testkit::sandbox::{Daemon, Sandbox};
use serde_json::{Value, json};

/// The first argument that makes this program the server.
pub(crate) const SERVE: &str = "--mcp-server";

enum Host {
    Stdio {
        input: Box<dyn Write>,
        output: Box<dyn BufRead>,
        peer: Daemon,
    },
    /// One connection, which is kept alive.
    Http(BufReader<TcpStream>),
}

struct Work {
    name: &'static str,
    result_len: usize,
    is_after_change: bool,
}

pub(crate) fn report(sandbox: &Sandbox) {
    let server = std::env::current_exe().unwrap();
    let added = sandbox.command("add bench --mcp --").arg(&server).arg(SERVE).output().unwrap();
    assert!(added.status.success(), "{added:?}");
    let address = serve_http();
    let mut stdio = [
        Host::start(&mut sandbox.program(&server, SERVE)),
        Host::start(sandbox.command("mcp guard bench --").arg(&server).arg(SERVE)),
    ];
    let mut http = [
        Host::connect(address),
        Host::start(&mut sandbox.command(&format!("mcp guard bench --url http://{address}/"))),
    ];

    println!(
        "\n| A tool call | Direct, ms | Guarded, ms | Added, ms | At the 99th percentile | Target |"
    );
    println!("|---|---|---|---|---|---|");
    WORKS.iter().for_each(|work| compare(&mut stdio, "Stdio", work, 0.2));
    WORKS[..2].iter().for_each(|work| compare(&mut http, "HTTP", work, 1.0));
    for (transport, [_, guarded]) in [("stdio", &mut stdio), ("HTTP", &mut http)] {
        let [early, late] = [0..10_000, 10_000..100_000].map(|ids| {
            ids.for_each(|id| _ = guarded.call(id, 1000));
            guarded.memory()
        });
        println!(
            "Over {transport}: {early:.1} MiB after 10,000 calls, and {late:.1} MiB after 100,000"
        );
    }
}

/// `hosts` has the direct one first.
fn compare(hosts: &mut [Host; 2], transport: &str, work: &Work, target: f64) {
    let mut samples = [Vec::new(), Vec::new()];
    for id in 0..WARM_UP + CALLS {
        for side in [id % 2, 1 - id % 2] {
            if work.is_after_change {
                hosts[side].ask(&json!({"jsonrpc": "2.0", "id": id, "method": "announce"}), 2);
            }
            let time = hosts[side].call(id, work.result_len);
            samples[side].extend((id >= WARM_UP).then_some(time));
        }
    }
    samples.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let [direct, guarded] = samples.each_ref().map(|times| times[CALLS / 2]);
    let [slow_direct, slow_guarded] = samples.each_ref().map(|times| times[CALLS * 99 / 100]);
    let added = guarded - direct;
    let slow = slow_guarded - slow_direct;
    let verdict = if added < target { "met" } else { "**missed**" };
    let name = work.name;
    println!(
        "| {transport}, {name} | {direct:.3} | {guarded:.3} | {added:.3} | {slow:.3} | {target}, {verdict} |"
    );
}

impl Host {
    fn start(command: &mut Command) -> Self {
        let mut peer = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let input = Box::new(peer.child.stdin.take().unwrap());
        let output = Box::new(BufReader::new(peer.child.stdout.take().unwrap()));
        let mut host = Self::Stdio { input, output, peer };
        host.ask(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize"}), 1);
        host
    }

    fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        Self::Http(BufReader::new(socket))
    }

    fn memory(&self) -> f64 {
        let Self::Stdio { peer, .. } = self else { panic!("it has no process") };
        resident(peer)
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
        match self {
            Self::Stdio { input, output, .. } => {
                input.write_all(format!("{request}\n").as_bytes()).unwrap();
                let mut answer = String::new();
                (0..lines).for_each(|_| _ = output.read_line(&mut answer).unwrap());
                answer
            }
            Self::Http(socket) => {
                write_http(socket, "POST / HTTP/1.1", &request.to_string());
                read_http(socket).unwrap()
            }
        }
    }
}

pub(crate) fn serve() {
    for answer in std::io::stdin().lines().filter_map(|line| answer(&line.unwrap())) {
        std::io::stdout().write_all((answer + "\n").as_bytes()).unwrap();
    }
}

fn serve_http() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let converse = |socket: TcpStream| {
        socket.set_nodelay(true).unwrap();
        let mut socket = BufReader::new(socket);
        while let Some(request) = read_http(&mut socket) {
            write_http(&mut socket, "HTTP/1.1 200 OK", &answer(&request).unwrap_or_default());
        }
    };
    std::thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|socket| drop(std::thread::spawn(move || converse(socket))));
    });
    address
}

/// The body of the next request or response.
fn read_http(socket: &mut BufReader<TcpStream>) -> Option<String> {
    let mut head = String::new();
    while socket.read_line(&mut head).ok()? > 2 {}
    let len = head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?;
    let mut body = vec![0; len];
    socket.read_exact(&mut body).ok()?;
    String::from_utf8(body).ok()
}

fn write_http(socket: &mut BufReader<TcpStream>, start: &str, body: &str) {
    let message = format!("{start}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    socket.get_mut().write_all(message.as_bytes()).unwrap();
}

/// Offers the public catalog, and answers at once.
fn answer(request: &str) -> Option<String> {
    static CATALOG: LazyLock<String> = LazyLock::new(|| {
        let catalog = std::fs::read(npamp_testkit::data("mcp").join("after/tools.json")).unwrap();
        serde_json::from_slice::<Value>(&catalog).unwrap().to_string()
    });
    let request: Value = serde_json::from_str(request).unwrap();
    let id = request.get("id")?;
    let result = match request["method"].as_str().unwrap() {
        "initialize" => r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}"#.into(),
        "tools/list" => CATALOG.clone(),
        "tools/call" => {
            let size = request["params"]["arguments"]["size"].as_u64().unwrap();
            format!(r#"{{"content":[{{"type":"text","text":"{}"}}]}}"#, "x".repeat(size as usize))
        }
        "announce" => {
            println!(r#"{{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}}"#);
            "{}".into()
        }
        _ => "{}".into(),
    };
    Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
}

const WORKS: [Work; 3] = [
    Work { name: "a result of 1 KB", result_len: 1000, is_after_change: false },
    Work { name: "a result of 100 KB", result_len: 100_000, is_after_change: false },
    Work { name: "1 KB, when the guard must list first", result_len: 1000, is_after_change: true },
];
const WARM_UP: usize = 20;
const CALLS: usize = 1000;
