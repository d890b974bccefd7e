use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use super::*;

/// Gives one response on each connection, and in the end the requests in lower case.
fn script(responses: &[&str]) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp?key=hush", listener.local_addr().unwrap());
    let responses: Vec<String> = responses.iter().map(ToString::to_string).collect();
    let answer = move |response: String| {
        let mut socket = BufReader::new(listener.accept().unwrap().0);
        let mut request = String::new();
        while socket.read_line(&mut request).unwrap() > 2 {}
        request.make_ascii_lowercase();
        let declared = request.lines().find_map(|line| line.strip_prefix("content-length: "));
        let len = declared.map_or(0, |len| len.parse().unwrap());
        socket.by_ref().take(len).read_to_string(&mut request).unwrap();
        let response = response.replacen("\r\n", "\r\nconnection: close\r\n", 1);
        write!(socket.get_mut(), "HTTP/1.1 {response}").unwrap();
        request
    };
    (url, std::thread::spawn(move || responses.into_iter().map(answer).collect()))
}

fn capture(url: &str, flags: &str) -> Run {
    let it = with_server();
    let mut command = it.command(&format!("mcp capture --url {url} {flags}"));
    let run = Run::of(command.env("TOKEN", "Bearer hush\n").env("NPAMP_LOG", "debug"));
    assert!(!run.stderr.contains("hush"), "{}", run.stderr);
    run
}

#[test]
fn an_earlier_revision_has_a_session_and_may_ask_on_its_stream() {
    let (url, server) = script(&[
        "400 Bad\r\n\r\nno session",
        "200 OK\r\nmcp-session-id: s1\r\n\r\n{\"id\":2,\"result\":{\"protocolVersion\":\"2025-03-26\"}}",
        "202 Accepted\r\n\r\n",
        "200 OK\r\ncontent-type: text/event-stream\r\n\r\nid: 1\ndata:\n\n\
         data: {\"id\":9,\"method\":\"ping\"}\n\n\
         data: {\"id\":3,\ndata: \"result\":{\"tools\":[{\"name\":\"a\"}]}}\n\n",
        "202 Accepted\r\n\r\n",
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
    assert!(requests[4].ends_with(r#""id":9,"result":{}}"#) && requests[5].starts_with("delete"));
}

#[test]
fn failures_are_named_without_a_secret() {
    let closed = format!("http://127.0.0.1:{}/", free_port());
    let elsewhere = format!("307 Moved\r\nlocation: {closed}\r\n\r\n");
    let page = "200 OK\r\n\r\n<html>";
    let large = format!("200 OK\r\n\r\n{}", " ".repeat(2000));
    for (responses, message) in [
        (&["401 No\r\n\r\nhush"][..], "status 401"),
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
