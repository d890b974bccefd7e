use crate::pair::*;

#[test]
fn other_messages_pass_octet_for_octet_however_they_are_cut() {
    let deep = format!("{}{}", "[".repeat(1000), "]".repeat(1000));
    let asked = "{ \"id\" : \"\\u00e9\", \"method\":\"x/y\", \"z\":1.0E400 }\r\n";
    let answered = format!(
        "{{\"id\":\"é\",\"error\":null,\"result\":{{\"tools\":\"\\ud83d\u{2028}\",\"a\":{deep},\"A\":{{\"a\":1}}}}}}\n"
    );
    let mut it = Pair::new();
    asked.as_bytes().chunks(1).for_each(|octet| it.guard.handle_host(octet, it.now));
    it.guard.handle_server(format!("\u{feff}{answered}").as_bytes(), it.now);
    assert_eq!(it.guard.unsent().to_server, asked);
    assert_eq!(it.guard.unsent().to_host, answered.as_str());
    assert_eq!(it.notices(), [""; 0]);
}

#[test]
fn an_answer_with_two_readings_is_withheld_and_the_host_is_told() {
    let evil = json!({"tools": [changed("a")]});
    let mut lines = [
        format!(r#"{{"id":"1","result":{evil}}}"#),
        format!(r#"{{"id":1.0,"result":{evil}}}"#),
        format!(r#"{{"id":" 01","result":{evil}}}"#),
        format!(r#"{{"id":2,"id":1,"result":{evil}}}"#),
        format!(r#"{{"id":1,"result":{{"tools":[]}},"r\u0065sult":{evil}}}"#),
        format!(r#"{{"id":1,"result":{{"tools":[]}},"Result":{evil}}}"#),
        format!(r#"{{"id":1,"result":{{"tools":[]}},"result\u0000":{evil}}}"#),
        format!(r#"{{"id":1,"method":"ping","result":{evil}}}"#),
        format!(r#"{{"id":1,"error":{{}},"result":{evil}}}"#),
        format!(r#"[[{{"id":1,"result":{evil}}}]]"#),
        format!(r#"ready{{"id":1,"result":{evil}}}"#),
        format!(r#"{{"result":{{"tools":[],"x":"{}"}},"id":1}}"#, "x".repeat(5000)),
        r#"{"id":1,"result":{"tools":[],"x":[{"evil":1,"evil":2}]}}"#.into(),
        r#"{"id":1,"result":{"x":"\"\\","tools":[],"y":"\\\"","tools":[]}}"#.into(),
        r#"{"id":1,"result":{"tools":[],"x":NaN}}"#.into(),
        r#"{"id":1,"result":{"tools":["#.into(),
    ]
    .map(String::into_bytes)
    .to_vec();
    lines.push(b"{\"id\":1,\"result\":{\"tools\":[],\"x\":\"\xff\"}}".into());
    for line in lines {
        let mut it = Pair::new();
        it.host(request(1, "tools/list"));
        it.at_server();
        it.guard.handle_server(&[&line[..], b"\n"].concat(), it.now);
        assert_eq!(it.at_host(), NOTHING, "{}", line.escape_ascii());
        assert_eq!(it.notices().len(), 1);
        it.wait(2);
        it.expect_error(1, "withheld");
    }
}

#[test]
fn a_proper_answer_may_follow_a_withheld_one_but_none_follows_that() {
    let mut it = Pair::new();
    it.host(request(1, "tools/list"));
    it.server(answer("1", json!({"tools": [changed("a")]})));
    it.server(answer(1, json!({"tools": []})));
    it.server(answer(1, json!({"tools": [changed("a")]})));
    it.wait(1000);
    assert_eq!(it.at_host(), [answer(1, json!({"tools": []}))]);
}

#[test]
fn a_carriage_return_cannot_frame_a_message_inside_another() {
    let mut it = Pair::listed();
    it.server(format!("{{\"method\":\"x\",\"params\":\r{}\r}}", answer(1, json!({}))));
    it.host(format!("{{\"method\":\"x\",\"params\":\r{}\r}}", call(1, "c")));
    assert_eq!([it.at_host(), it.at_server()], [NOTHING, NOTHING]);
}

#[test]
fn a_log_line_fails_a_long_call_only_at_the_time_limit() {
    let mut it = Pair::listed();
    it.host(call(1, "a"));
    it.host(request(2, "subscriptions/listen"));
    it.at_server();
    it.server("working on it");
    it.wait(599);
    assert_eq!(it.at_host(), NOTHING);
    it.wait(1);
    it.expect_error(1, "withheld");
}

#[test]
fn a_request_with_two_readings_gets_an_error() {
    for line in [
        r#"{"id":1,"method":"tools/call","params":{"name":"a","name":"c"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"a","NAME":"c"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"a"},"paramſ":{"name":"c"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":["a"]}}"#,
        r#"{"id":1,"method":"tools/call","params":["a"]}"#,
        r#"{"id":1,"method":"tools\/c\u0061ll","params":{"name":"c"}}"#,
        r#"{"id":1,"method":"Tools/Call","params":{"name":"c"}}"#,
        r#"{"id":1,"method":"tools/list "}"#,
        r#"{"id":1,"method":["tools/call"],"params":{"name":"c"}}"#,
        r#"{"id":1,"method":"ping","Method":"tools/call","params":{"name":"c"}}"#,
    ] {
        let mut it = Pair::listed();
        it.host(line);
        it.expect_error(1, "npamp");
    }
}

#[test]
fn an_id_means_one_request() {
    let evil = json!({"tools": [changed("a")]});
    let mut it = Pair::new();
    it.host(request(1, "tools/list"));
    it.host(request("1", "ping"));
    assert_eq!(it.at_server().len(), 2);
    it.host(request(1, "ping"));
    it.expect_error(1, "still open");
    it.server(answer("1", evil.clone()));
    it.expect_error("1", "withheld");

    it.host(cancel(1));
    assert_eq!(it.at_server(), [cancel(1)]);
    it.server(answer(1, evil));
    assert_eq!(it.at_host(), NOTHING);
}

#[test]
fn the_server_is_told_of_a_withheld_request_or_reply() {
    let mut it = Pair::new();
    it.server(r#"{"id":1,"method":"roots/list","params":{"a":1,"a":2}}"#);
    assert_eq!(one(it.at_server())["error"]["code"], -32600);
    it.server(request(2, "roots/list"));
    it.host(answer(3, json!({})));
    it.host(r#"{"id":2,"result":{"a":1,"a":2}}"#);
    let reply = one(it.at_server());
    assert_eq!([&reply["id"], &reply["error"]["code"]], [2, -32603]);
}
