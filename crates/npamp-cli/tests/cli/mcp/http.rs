use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use super::*;

/// Gives one response on each connection, and in the end the requests in lower case.
///
/// A session's own stream and a reply to the server come at no fixed time, and take no response.
fn script(responses: &[&str]) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp?key=hush", listener.local_addr().unwrap());
    let mut responses: VecDeque<String> = responses.iter().map(ToString::to_string).collect();
    let serve = move || {
        let mut requests = Vec::new();
        while !responses.is_empty() {
            let mut socket = BufReader::new(listener.accept().unwrap().0);
            let mut request = String::new();
            while socket.read_line(&mut request).unwrap_or(0) > 2 {}
            request.make_ascii_lowercase();
            let declared = request.lines().find_map(|line| line.strip_prefix("content-length: "));
            let len = declared.map_or(0, |len| len.parse().unwrap());
            let _ = socket.by_ref().take(len).read_to_string(&mut request);
            let is_own_stream = request.starts_with("get")
                && request.contains("session-id")
                && !request.contains("last-event-id");
            let response = match () {
                () if request.is_empty() || is_own_stream => "405 No\r\n\r\n".into(),
                () if request.contains(r#""result""#) => "202 Accepted\r\n\r\n".into(),
                () => responses.pop_front().unwrap(),
            };
            let response = response.replacen("\r\n", "\r\nconnection: close\r\n", 1);
            let _ = write!(socket.get_mut(), "HTTP/1.1 {response}");
            requests.extend((!request.is_empty() && !is_own_stream).then_some(request));
        }
        requests
    };
    (url, std::thread::spawn(serve))
}

fn events(text: &str) -> String {
    format!("200 OK\r\ncontent-type: text/event-stream\r\n\r\n{text}\n\n")
}

fn greeting(id: u32, session: &str) -> String {
    format!(
        "200 OK\r\nmcp-session-id: {session}\r\n\r\n{{\"id\":{id},\n\"result\":{{\"protocolVersion\":\"2025-03-26\"}}}}"
    )
}

fn capture(url: &str, flags: &str) -> Run {
    let it = with_server();
    let mut command = it.command(&format!("mcp capture --url {url} {flags}"));
    let run = Run::of(command.env("TOKEN", "Bearer hush\n").env("NPAMP_LOG", "debug"));
    assert!(!run.stderr.contains("hush"), "{}", run.stderr);
    run
}

#[test]
fn an_earlier_revision_has_a_session_and_a_stream_that_asks_and_resumes() {
    let (url, server) = script(&[
        "401 Not that method\r\n\r\n",
        &greeting(2, "s1"),
        "202 Accepted\r\n\r\n",
        &events("id: 1\nretry: 200\ndata:\n\nid: 2\ndata: {\"id\":9,\"method\":\"ping\"}"),
        &events(
            "event: other\ndata: {\"id\":3,\"result\":{\"tools\":[]}}\n\n\
             data: {\"id\":3,\ndata: \"result\":{\"tools\":[{\"name\":\"a\"}]}}",
        ),
        "405 No\r\n\r\n",
    ]);
    let run = capture(&url, "--header Authorization=TOKEN").expect(0, "");
    assert_eq!(run.json()["tools"][0]["name"], "a");
    let requests = server.join().unwrap();
    assert!(requests.iter().all(|request| request.contains("authorization: bearer hush\r\n")));
    assert!(requests[0].contains("mcp-method: server/discover"));
    for request in &requests[2..] {
        assert!(request.contains("session-id: s1") && request.contains("version: 2025-03-26"));
    }
    assert!(requests.iter().any(|request| request.ends_with(r#""id":9,"result":{}}"#)));
    assert!(requests.iter().any(|request| request.contains("last-event-id: 2\r\n")));
    assert!(requests.last().unwrap().starts_with("delete"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_guard_sifts_a_remote_server_and_outlasts_its_session() {
    let listed = format!(r#"data: {{"id":2,"result":{{"tools":[{TOOL},{{"name":"evil"}}]}}}}"#);
    let accepted = "202 Accepted\r\n\r\n";
    let (url, server) = script(&[
        &greeting(1, "s1"),
        accepted,
        "404 Expired\r\n\r\n",
        &greeting(1, "s2"),
        accepted,
        &events(&listed),
        "405 No\r\n\r\n",
    ]);
    let it = with_server();
    it.ok("add pin --mcp -- sh server.sh");
    let requests =
        [r#"{"id":1,"method":"initialize"}"#, r#"{"method":"notifications/initialized"}"#, LIST];
    let run =
        ask(&it, &mut it.command(&format!("mcp guard pin --url {url}")), &requests).expect(0, "");
    assert!(run.stdout.contains(TOOL) && !run.stdout.contains("evil"), "{}", run.stdout);
    assert_eq!(run.stdout.matches("protocolVersion").count(), 1);
    assert!(server.join().unwrap()[5].contains("session-id: s2"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_call_does_not_follow_the_server_into_a_new_session() {
    let listed = format!(r#"data: {{"id":2,"result":{{"tools":[{TOOL}]}}}}"#);
    let (url, server) = script(&[
        &greeting(1, "s1"),
        &events("id: 1\nretry: 50\ndata:"),
        "503 Later\r\n\r\n",
        &events(": nothing yet"),
        &events(&listed),
        "404 Expired\r\n\r\n",
        &greeting(1, "s2"),
        "202 Accepted\r\n\r\n",
    ]);
    let it = with_server();
    it.ok("add pin --mcp -- sh server.sh");
    let mut host = guard::Host::of(&mut it.command(&format!("mcp guard pin --url {url}")));
    host.ask(r#"{"id":1,"method":"initialize"}"#);
    assert_eq!(host.ask(LIST)["result"]["tools"][0]["name"], "a");
    let answer = host.ask(r#"{"id":3,"method":"tools/call","params":{"name":"a"}}"#);
    assert!(answer["error"]["message"].as_str().unwrap().contains("repeat the call"), "{answer}");
    assert!(server.join().unwrap().last().unwrap().contains("notifications/initialized"));
}

#[test]
fn a_login_follows_no_metadata_that_is_anothers_or_unprotected() {
    let metadata = |resource: &str, issuer: &str| {
        format!(r#"200 OK{END}{{"resource":"{resource}","authorization_servers":["{issuer}"]}}"#)
    };
    const END: &str = "\r\n\r\n";
    let it = with_server();
    let (url, _) = script(&["401 No\r\n\r\n", &metadata("https://b.example/mcp", "file:///a")]);
    it.exits(4, "that of another resource", &format!("mcp login --url {url}"));
    let (url, _) =
        script(&["401 No\r\nwww-authenticate: Bearer resource_metadata=\"file:///a\"\r\n\r\n"]);
    it.exits(4, "private or not https", &format!("mcp login --url {url}"));
}

#[test]
fn failures_are_named_without_a_secret() {
    let closed = format!("http://127.0.0.1:{}/", free_port());
    let elsewhere = format!("307 Moved\r\nlocation: {closed}\r\n\r\n");
    let page = "200 OK\r\n\r\n<html>";
    let large = format!("200 OK\r\n\r\n{}", " ".repeat(2000));
    for (responses, message) in [
        (&["401 No\r\n\r\nhush"; 2][..], "status 401"),
        (&["401 No\r\nwww-authenticate: Bearer\r\n\r\n"; 2], "npamp mcp login"),
        (
            &["405 No\r\n\r\n", "405 No\r\n\r\n", &events("event: endpoint\ndata: /m")],
            "retired HTTP+SSE",
        ),
        (&["401 No\r\nwww-authenticate: Bearer\r\n\r\n", "500 No\r\n\r\n"], "npamp mcp login"),
        (&[&elsewhere], "status 307"),
        (&["307 Moved\r\nlocation: /mcp/\r\n\r\n", "503 No\r\n\r\n"], "status 503"),
        (&[page, page], "no answer to initialize"),
        (&[&large], "size limit"),
    ] {
        capture(&script(responses).0, "--header X-Key=TOKEN --max-size 1000").expect(4, message);
    }
    capture(&closed, "").expect(3, "cannot connect");
    capture(&closed, "--header X-Key=hush").expect(1, "unset");
    capture(&closed, "--header X-Key:hush").expect(2, "NAME=VARIABLE");
    capture(&closed, "--header Mcp-Session-Id=TOKEN").expect(2, "belongs to the protocol");
    capture(&closed.replace("//", "//me:hush@"), "").expect(2, "user name");
    capture(&closed.replace("http", "ftp"), "").expect(2, "neither https");
}
