use std::net::TcpStream;

use super::*;

fn with_python() -> Sandbox {
    let it = with_server();
    it.write("server.py", include_str!("server.py"));
    it.write("client.py", include_str!("client.py"));
    it.write("description", "Adds two numbers.");
    it
}

#[test]
#[ignore = "needs Python with the package mcp"]
fn the_official_client_never_sees_a_change_before_it_is_approved() {
    for (mode, revision) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        let it = with_python();
        it.ok("add sums --mcp -- python3 server.py");
        let run = Run::of(&mut it.program("python3", &format!("client.py {mode}")));
        assert_eq!(run.expect(0, r#""add" differs"#).stdout.trim(), revision);
    }
}

#[test]
#[ignore = "needs Python with the package mcp"]
fn the_official_server_gives_the_same_catalog_over_http() {
    let it = with_python();
    let expected = it.ok("mcp capture -- python3 server.py").stdout;
    assert!(expected.contains("Adds two numbers.") && expected.contains("Use add for sums."));
    let port = free_port();
    let _server = Daemon::start(&mut it.program("python3", &format!("server.py {port}")));
    assert!(soon(|| TcpStream::connect(("127.0.0.1", port)).is_ok()));
    assert_eq!(it.ok(&format!("mcp capture --url http://127.0.0.1:{port}/mcp")).stdout, expected);
}

#[test]
#[ignore = "needs mcp-server-time from PyPI, and mcp-server-everything from npm"]
fn published_servers_are_captured_alike_each_time() {
    let it = with_server();
    for (server, tool) in [
        ("mcp-server-time --local-timezone UTC", "convert_time"),
        ("mcp-server-everything", "echo"),
    ] {
        let first = it.ok(&format!("mcp capture -- {server}"));
        let tools = first.json()["tools"].as_array().unwrap().clone();
        assert!(tools.iter().any(|it| it["name"] == tool && it["inputSchema"].is_object()));
        assert_eq!(it.ok(&format!("mcp capture -- {server}")).stdout, first.stdout);
    }
}
