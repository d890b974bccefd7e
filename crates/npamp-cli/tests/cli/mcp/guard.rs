use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::Value;

use super::*;

const GUARD: &str = "mcp guard pin -- sh server.sh";
const INITIALIZE: &str = r#"{"id":1,"method":"initialize"}"#;
const CALL: &str = r#"{"id":3,"method":"tools/call","params":{"name":"a"}}"#;

pub(super) struct Host {
    guard: Daemon,
    lines: Receiver<Value>,
}

fn pinned() -> Sandbox {
    let it = with_server();
    it.ok("add pin --mcp -- sh server.sh");
    it.write("received", "");
    it
}

impl Host {
    fn start(it: &Sandbox) -> Self {
        Self::of(&mut it.command(GUARD))
    }

    pub(super) fn of(command: &mut std::process::Command) -> Self {
        let mut guard = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let output = BufReader::new(guard.child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output.lines().try_for_each(|line| sender.send(line.unwrap().parse().unwrap()))
        });
        Self { guard, lines }
    }

    fn send(&mut self, line: &str) {
        writeln!(self.guard.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn next(&self) -> Value {
        self.lines.recv_timeout(Duration::from_secs(30)).unwrap()
    }

    /// The answer, past any notifications.
    pub(super) fn ask(&mut self, line: &str) -> Value {
        self.send(line);
        std::iter::repeat_with(|| self.next()).find(|it| it["method"].is_null()).unwrap()
    }

    fn status(&mut self) -> Option<i32> {
        assert!(soon(|| self.guard.child.try_wait().unwrap().is_some()));
        self.guard.child.try_wait().unwrap().unwrap().code()
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_change_is_withheld_until_it_is_approved_and_needs_no_restart() {
    let it = pinned();
    let mut host = Host::start(&it);
    assert_eq!(host.ask(INITIALIZE)["result"]["instructions"], "kind");
    host.send(r#"{"method":"notifications/initialized"}"#);
    offer(&it, &TOOL.replace("good", "new"));
    assert_eq!(host.ask(CALL)["error"]["code"], -32602);
    assert_eq!(host.ask(LIST)["result"]["tools"][0]["name"], "npamp_withheld_pin");
    host.guard.await_log("`npamp diff pin`");
    it.exits(6, "", "diff");
    assert_eq!(host.ask(CALL)["error"]["code"], -32602);
    assert!(!it.read("received").contains("tools/call"));

    it.ok("approve pin");
    assert_eq!(host.next()["method"], "notifications/tools/list_changed");
    assert_eq!(host.ask(LIST)["result"]["tools"][0]["description"], "new");
    assert!(host.ask(CALL)["result"].is_object());

    let lock = it.read("npamp.lock");
    it.write("npamp.lock", "<<<<<<< ours\n");
    assert_eq!(host.ask(CALL)["error"]["code"], -32602);
    host.guard.await_log("everything is withheld");
    it.write("npamp.lock", lock);
    assert!(host.ask(CALL)["result"].is_object());
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_pin_that_was_caught_half_installed_works_from_the_next_message() {
    let it = pinned();
    let mut host = Host::start(&it);
    assert!(host.ask(CALL)["result"].is_object());
    // `approve` writes the lock, and then the folder.
    let tools = it.read("pinned/pin/tools.json");
    it.write("pinned/pin/tools.json", r#"{"tools":[]}"#);
    it.write("npamp.lock", it.read("npamp.lock") + "\n");
    assert_eq!(host.ask(CALL)["error"]["code"], -32602);
    it.write("pinned/pin/tools.json", tools);
    assert!(host.ask(CALL)["result"].is_object());
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn no_call_is_refused_while_an_approval_is_half_written() {
    let it = pinned();
    let mut host = Host::start(&it);
    assert!(host.ask(CALL)["result"].is_object());
    let approving = npamp_store::Locked::folder(&it.path(""), Duration::from_secs(30)).unwrap();
    let tools = it.read("pinned/pin/tools.json");
    it.write("pinned/pin/tools.json", "");
    it.write("npamp.lock", it.read("npamp.lock") + "\n");
    host.send(CALL);
    assert!(host.lines.recv_timeout(Duration::from_millis(300)).is_err());
    it.write("pinned/pin/tools.json", tools);
    drop(approving);
    assert!(host.next()["result"].is_object());
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_revocation_that_this_machine_learns_stops_the_calls() {
    let it = with_server().with_keys();
    it.write("catalog/tools.json", format!(r#"{{"tools":[{TOOL}]}}"#));
    it.ok("bind catalog --root ml.key.pem --key ed.pub.pem");
    it.ok("publish catalog --name pin --key ed.key.pem");
    it.ok("add pin catalog --trust ml.pub.pem");
    let mut host = Host::start(&it);
    assert!(host.ask(CALL)["result"].is_object());
    it.ok("revoke catalog --root ml.key.pem --key ed.pub.pem");
    it.exits(5, "revoked", "diff");
    assert_eq!(host.ask(CALL)["error"]["code"], -32602);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_server_that_ignores_signals_sees_its_input_end() {
    let it = pinned();
    it.write("hook", "trap '' TERM; trap 'touch ended' EXIT");
    let mut host = Host::start(&it);
    host.ask(INITIALIZE);
    host.guard.signal(Signal::TERM);
    host.status();
    assert!(it.path("ended").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn nothing_starts_without_a_sound_pin() {
    let it = pinned();
    it.write("api/agents.json", r#"{"sources":[]}"#);
    it.ok("add api api");
    it.exits(2, "no MCP server's catalog", "mcp guard api -- touch started");
    it.exits(3, "cannot start", "mcp guard pin --project pinned -- ./absent");
    it.write("pinned/pin/tools.json", r#"{"tools":[]}"#);
    it.exits(5, "tools.json", "mcp guard pin -- touch started");
    assert!(!it.path("started").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn what_came_before_the_end_of_input_is_answered() {
    let it = pinned();
    it.write("input", format!("{INITIALIZE}\n{CALL}\n{LIST}"));
    it.write("hook", "echo working >&2");
    let input = std::fs::File::open(it.path("input")).unwrap();
    let run = Run::of(it.command(GUARD).stdin(input)).expect(0, "working");
    assert_eq!(run.stdout.matches(r#""result""#).count(), 3, "{}", run.stdout);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_servers_end_reaches_the_host() {
    for (end, status) in [("exit 9", 9), ("kill -9 $$", 137), ("exec sleep 100 >&-", 4)] {
        let it = pinned();
        let helper =
            if status == 4 { format!("exec >&-; {START_HELPER}") } else { START_HELPER.into() };
        it.write("hook", format!("{helper}; {end}"));
        let mut host = Host::start(&it);
        assert_eq!(host.ask(LIST)["error"]["code"], -32603);
        assert_eq!(host.status(), Some(status));
        assert!(helper_ends(&it));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_hosts_end_stops_a_server_that_lingers() {
    for signal in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::KILL)] {
        let it = pinned();
        it.write("hook", format!("{START_HELPER}; answer {{}}; wait"));
        let mut host = Host::start(&it);
        host.ask(INITIALIZE);
        match signal {
            Some(signal) => host.guard.signal(signal),
            None => drop(host.guard.child.stdin.take()),
        }
        assert_eq!(host.status(), (signal != Some(Signal::KILL)).then_some(0));
        assert!(helper_ends(&it));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn both_directions_flow_when_every_pipe_is_full() {
    let it = pinned();
    let line = format!("{{\"method\":\"x\",\"params\":\"{}\"}}\n", "x".repeat(100_000));
    let sent = line.repeat(40);
    let mut command = it.command("mcp guard pin -- cat");
    let mut guard = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let mut input = guard.child.stdin.take().unwrap();
    let mut output = guard.child.stdout.take().unwrap();
    let mut echoed = String::new();
    std::thread::scope(|scope| {
        let sent = &sent;
        scope.spawn(move || input.write_all(sent.as_bytes()).unwrap());
        std::thread::sleep(Duration::from_millis(500));
        output.read_to_string(&mut echoed).unwrap();
    });
    assert!(echoed == sent, "{} of {} octets", echoed.len(), sent.len());
}
