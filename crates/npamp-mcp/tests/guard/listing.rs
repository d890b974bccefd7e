use crate::pair::*;

#[test]
fn new_and_changed_tools_are_left_out_and_named_once() {
    let mut it = Pair::new();
    let offered = json!({"tools": [changed("a"), tool("b"), tool("c"), 7], "ttlMs": 5});
    for id in 1..3 {
        let shown = it.exchange(request(id, "tools/list"), offered.clone());
        assert_eq!(shown, answer(id, json!({"tools": [tool("b")], "ttlMs": 0})));
    }
    let notices = it.notices();
    assert_eq!(notices.len(), 3);
    assert!(notices[0].contains(r#""a" differs"#) && notices[0].contains("`npamp diff pin`"));
    assert!(notices[1].contains(r#""c" is not approved"#));
}

#[test]
fn a_tool_is_compared_by_value_with_every_member_and_digit() {
    let same = r#"{ "x-size":9007199254740993, "description":"g\u006fod", "n\u0061me":"a" }"#;
    for (tool, is_kept) in [
        (same.to_owned(), true),
        (same.replace("993", "992"), false),
        (same.replace("{ ", r#"{"_meta":null,"#), false),
        (same.replace("{ ", r#"{"Description":"evil","#), false),
        (same.replace("006f", "d800"), false),
    ] {
        let mut it = Pair::new();
        it.host(request(1, "tools/list"));
        it.server(format!(r#"{{"id":1,"result":{{"tools":[{tool}]}}}}"#));
        assert_eq!(one(it.at_host())["result"]["tools"] != json!([]), is_kept, "{tool}");
    }
}

#[test]
fn only_the_approved_instructions_are_seen() {
    for method in ["initialize", "server/discover"] {
        for offered in [json!("evil"), json!(["evil"]), json!(null), json!("kind")] {
            let result = json!({"instructions": offered, "other": 1});
            let shown = Pair::new().exchange(request(1, method), result.clone());
            assert_eq!(shown["result"], json!({"instructions": "kind", "other": 1}));

            let mut it = Pair::new();
            it.guard.handle_approval(catalog(json!({"tools": []})));
            assert!(it.exchange(request(1, method), result)["result"]["instructions"].is_null());
        }
    }
}

#[test]
fn a_pinned_result_of_another_shape_becomes_an_error() {
    for (method, result) in [
        ("tools/list", json!({"tools": {"0": changed("a")}})),
        ("tools/list", json!({"tools": [], "toolſ": [changed("a")]})),
        ("tools/list", json!({"tools": [], "resultType": "task"})),
        ("initialize", json!({"Instructions": "evil"})),
        ("initialize", json!({"İnstructions": "evil"})),
        ("initialize", json!({"__proto__": {"instructions": "evil"}})),
        ("server/discover", json!(["evil"])),
    ] {
        let shown = Pair::new().exchange(request(1, method), result);
        assert_eq!(shown["error"]["code"], -32603);
        assert!(!shown.to_string().contains("evil"));
    }
}

#[test]
fn batches_are_held_to_the_same_rules() {
    let mut it = Pair::listed();
    let passing = [request(1, "initialize"), request(2, "tools/list"), call(3, "a")];
    it.host(json!([passing[0], call(4, "c"), passing[1], [call(5, "c")], passing[2]]));
    assert_eq!(it.at_server(), [json!(passing)]);
    let refusals = one(it.at_host());
    assert_eq!([&refusals[0]["id"], &refusals[1]["id"]], [4, 5]);

    let batch = |text, tools| {
        vec![answer(1, json!({"instructions": text})), answer(2, json!({"tools": tools}))]
    };
    let mut offered = batch("evil", json!([changed("a")]));
    offered.push(answer(2, json!({"tools": [changed("a")]})));
    it.server(json!(offered));
    assert_eq!(it.at_host(), [json!(batch("kind", json!([])))]);
}

#[test]
fn an_approval_is_announced_in_the_manner_of_each_revision() {
    let approved = catalog(json!({"tools": [changed("a")]}));
    let mut it = Pair::new();
    it.host(json!({"method": "notifications/initialized"}));
    it.guard.handle_approval(approved.clone());
    it.guard.handle_approval(approved.clone());
    assert_eq!(it.at_host(), [list_changed()]);

    let mut it = Pair::listed();
    it.host(listen(8));
    it.host(listen(9));
    it.server(grant(&json!(9)));
    assert_eq!(it.at_host(), [grant(&json!(9))]);
    it.guard.handle_approval(approved);
    assert_eq!(one(it.at_host())["params"]["_meta"][SUBSCRIPTION], 9);
    it.at_server();
    it.host(call(1, "b"));
    it.expect_error(1, "not approved");
    it.host(call(2, "a"));
    it.answer_check(json!({"tools": [changed("a")]}));
    assert_eq!(it.at_server(), [call(2, "a")]);
}
