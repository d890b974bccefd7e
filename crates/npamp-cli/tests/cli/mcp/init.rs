//! `npamp init`, and what `status` and `remove` do with the hosts' files.

use super::*;

const CLAUDE: &str = r#"{
  "mcpServers": {
    "tides": {"command": "sh", "args": ["server.sh"], "env": {"MODE": "fast", "GITHUB_PAT": "hunter222"}}
  }
}
"#;
const CODEX: &str = "[mcp_servers.tides]\ncommand = \"sh\"\nargs = [\"server.sh\"]\n";

fn project() -> Sandbox {
    let it = with_server();
    it.write(".mcp.json", CLAUDE);
    it.write(".codex/config.toml", CODEX);
    it
}

fn init(it: &Sandbox, flags: &str) -> Run {
    Run::of(it.command(&format!("init {flags}")).env("GITHUB_PAT", "hunter222"))
}

#[test]
fn off_a_terminal_nothing_is_run_or_changed_unasked() {
    let it = project();
    let before = snapshot(&it.path(""));
    init(&it, "").expect(1, r#"tides: run ["sh", "server.sh"]"#).expect(1, "--allow-command");
    assert_eq!(snapshot(&it.path("")), before);
    with_server().exits(1, "no host's file", "init");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_shared_server_is_pinned_once_and_remove_restores_its_entries() {
    let it = project();
    init(&it, "--allow-command").expect(0, "guarded in .mcp.json .codex/config.toml");
    let pins =
        "[pin.tides]\nmcp = [\"sh\", \"server.sh\"]\nenv = [\"GITHUB_PAT\", \"MODE=fast\"]\n";
    assert_eq!(it.read("npamp.toml").trim_start(), pins);
    let guarded = it.read(".mcp.json");
    assert!(
        guarded.contains(r#""npamp", "args": ["mcp", "guard", "tides", "--", "sh", "server.sh"]"#),
        "{guarded}"
    );
    it.ok("status");

    let before = snapshot(&it.path(""));
    init(&it, "").expect(0, "guarded already");
    assert_eq!(snapshot(&it.path("")), before);

    for (from, to, fault) in [
        ("server.sh", "other.sh", "is not that of the pin tides"),
        (r#""server.sh""#, r#""other.sh", "${X:-}""#, "is not that of the pin tides"),
        (r#""--""#, r#""--project", "/absent", "--""#, "names no project"),
        (r#""npamp", "args": ["#, r#""sh", "args": ["server.sh", "npamp", "#, "not guarded"),
        (r#""env""#, r#""url": "https://a.example", "env""#, "not guarded"),
        (r#""npamp""#, r#""sh", "disabled": true"#, "not guarded"),
    ] {
        it.write(".mcp.json", guarded.replace(from, to));
        it.exits(5, fault, "status");
    }
    it.write(".mcp.json", guarded);
    it.write(".cursor/mcp.json", CLAUDE);
    it.exits(5, r#""tides" in .cursor/mcp.json: it is not guarded"#, "status");
    it.ok("remove tides");
    assert_eq!([it.read(".mcp.json"), it.read(".codex/config.toml")], [CLAUDE, CODEX]);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn what_fails_is_named_and_left_and_the_rest_is_guarded() {
    let it = project();
    let others = r#"{"servers": {
        "bare": {"command": "sh", "args": ["server.sh", "hunter5555555"]},
        "needy": {"command": "sh", "args": ["server.sh"], "env": {"DB": "Id=a;Password=hunter6"}},
"dead": {"command": "./absent"},
        "odd": {"command": "sh", "args": ["${input:a}"]},
        "keyed": {"command": "sh", "args": ["server.sh", "--api-key", "hunter333"]}}}"#;
    it.write(".vscode/mcp.json", others);
    it.write(".gemini/settings.json", "{\"hunter444\": ");
    it.write(".cursor/mcp.json", CLAUDE.replace(r#""server.sh""#, r#""server.sh", "2""#));
    let run = init(&it, "--allow-command");
    for words in [
        "cannot start ./absent",
        "only the host expands",
        "export DB first",
        "hold a secret",
        "does not parse, at line 1",
    ] {
        assert!(run.status != Some(0) && run.stderr.contains(words), "{}", run.stderr);
    }
    assert!(!run.stderr.contains("hunter") && !it.read("npamp.toml").contains("hunter"));
    assert_eq!(it.read(".vscode/mcp.json"), others);
    assert!(
        it.read(".cursor/mcp.json").contains(r#""tides-2", "--project", "${workspaceFolder}""#)
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_file_of_this_machine_gets_whole_paths_and_is_remembered() {
    let it = project();
    let elsewhere = with_server();
    elsewhere.write("desktop.json", CLAUDE);
    init(&it, &format!("--allow-command --config {}", elsewhere.path("desktop.json").display()))
        .expect(0, "");
    let entry = elsewhere.read("desktop.json").parse::<serde_json::Value>().unwrap()["mcpServers"]
        ["tides"]
        .take();
    assert_eq!(entry["command"], env!("CARGO_BIN_EXE_npamp"));
    assert!(std::path::Path::new(entry["args"][4].as_str().unwrap()).join("npamp.toml").exists());
    let is_record = |path: &std::path::PathBuf| path.ends_with("hosts.json");
    let record = snapshot(&it.path("home"))
        .into_keys()
        .map(|path| it.path("home").join(path))
        .find(is_record)
        .unwrap();
    let whole = std::fs::read(&record).unwrap();
    std::fs::write(&record, "{").unwrap();
    it.exits(5, "hosts.json", "status");
    std::fs::write(&record, whole).unwrap();
    it.ok("remove tides");
    assert_eq!(elsewhere.read("desktop.json"), CLAUDE);

    std::fs::remove_file(it.path(".mcp.json")).unwrap();
    npamp_testkit::unix::symlink(elsewhere.path("server.sh"), it.path(".mcp.json")).unwrap();
    init(&it, "--allow-command").expect(1, "leads out of the project");
}
