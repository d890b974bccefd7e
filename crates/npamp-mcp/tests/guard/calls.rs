use crate::pair::*;

#[test]
fn only_a_tool_that_is_as_approved_is_called() {
    let mut it = Pair::new();
    it.host(call(1, "c"));
    it.expect_error(1, "not approved");
    it.host(json!({"method": "tools/call", "params": {"name": "c"}}));
    assert_eq!([it.at_host(), it.at_server()], [NOTHING, NOTHING]);

    it.exchange(request(2, "tools/list"), json!({"tools": [tool("a"), changed("a")]}));
    it.host(call(3, "a"));
    it.expect_error(3, "differs");
    it.host(call(4, "b"));
    it.expect_error(4, "no longer offered");

    it.exchange(request(5, "tools/list"), json!({"tools": [tool("a")]}));
    assert_eq!(it.exchange(call(6, "a"), json!({})), answer(6, json!({})));
}

#[test]
fn before_any_listing_the_guard_reads_every_page_itself() {
    let mut it = Pair::new();
    it.host(call(1, "a"));
    it.host(call(2, "b"));
    it.host(request(3, "ping"));
    it.answer_check(json!({"tools": [tool("a"), tool("b")], "nextCursor": ""}));
    assert_eq!(it.answer_check(json!({"tools": [changed("b")]})), json!({"cursor": ""}));
    assert_eq!(it.at_server(), [call(1, "a"), request(3, "ping")]);
    it.expect_error(2, "differs");
}

#[test]
fn an_announced_change_is_checked_though_the_host_does_not_list() {
    let mut it = Pair::listed();
    it.server(list_changed());
    assert_eq!(it.at_host(), [list_changed()]);
    it.host(call(1, "a"));
    it.answer_check(json!({"tools": [changed("a")]}));
    it.expect_error(1, "differs");
}

#[test]
fn a_silent_change_is_found_after_a_minute() {
    let mut it = Pair::listed();
    it.wait(61);
    it.host(call(1, "a"));
    it.answer_check(json!({"tools": [changed("a")]}));
    it.expect_error(1, "differs");
}

#[test]
fn a_listing_that_spans_a_change_proves_nothing() {
    let mut it = Pair::new();
    it.host(request(1, "tools/list"));
    it.server(list_changed());
    it.server(answer(1, json!({"tools": [tool("a")]})));
    it.at_server();
    it.host(call(2, "a"));
    it.server(list_changed());
    it.at_host();
    it.answer_check(json!({"tools": [tool("a")]}));
    it.answer_check(json!({"tools": [changed("a")]}));
    it.expect_error(2, "differs");
}

#[test]
fn what_the_host_was_shown_to_differ_is_not_cleared_by_our_listing() {
    let mut it = Pair::new();
    it.exchange(request(1, "tools/list"), json!({"tools": [changed("a")], "nextCursor": "2"}));
    it.host(call(2, "b"));
    it.answer_check(json!({"tools": [tool("a"), tool("b")]}));
    assert_eq!(it.at_server(), [call(2, "b")]);
    it.host(call(3, "a"));
    it.expect_error(3, "differs");
}

#[test]
fn a_listing_that_fails_refuses_the_call() {
    let failures: [fn(&mut Pair); 3] = [
        |it| (0..2).for_each(|_| _ = it.answer_check(json!({"tools": [], "nextCursor": "x"}))),
        |it| _ = it.answer_check(json!({})),
        |it| {
            it.at_server();
            it.wait(30);
        },
    ];
    for fail in failures {
        let mut it = Pair::new();
        it.host(call(1, "a"));
        fail(&mut it);
        it.expect_error(1, "cannot be checked");
    }
}

#[test]
fn replies_and_cancellations_overtake_a_call_that_waits() {
    let mut it = Pair::new();
    it.host(call(1, "a"));
    let asked = one(it.at_server());
    it.server(request(1, "roots/list"));
    it.host(answer(1, json!({})));
    it.host(cancel(1));
    assert_eq!(it.at_server(), [answer(1, json!({}))]);
    it.server(answer(asked["id"].clone(), json!({"tools": [tool("a")]})));
    assert_eq!(it.at_server(), NOTHING);
    assert_eq!(it.at_host(), [request(1, "roots/list")]);
}

#[test]
fn in_2026_07_28_the_guard_subscribes_for_itself() {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    let modern = |id| {
        let mut call = call(id, "a");
        call["params"]["_meta"] = meta.clone();
        call["params"]["_meta"]["progressToken"] = id.into();
        call
    };
    let mut it = Pair::listed();
    it.host(modern(1));
    let [listen, list] = it.at_server().try_into().unwrap();
    assert_eq!(listen["method"], "subscriptions/listen");
    assert_eq!(list["params"], json!({"_meta": meta}));
    it.server(grant(&listen["id"]));
    it.server(answer(list["id"].clone(), json!({"tools": [tool("a")]})));
    it.host(modern(2));
    assert_eq!(it.at_server(), [modern(1), modern(2)]);

    let mut announced = list_changed();
    announced["params"] = json!({"_meta": {SUBSCRIPTION: listen["id"]}});
    it.server(announced);
    it.host(modern(3));
    it.answer_check(json!({"tools": [changed("a")]}));
    it.expect_error(3, "differs");
}

#[test]
fn the_servers_end_answers_whatever_is_open_or_held() {
    let mut it = Pair::new();
    it.host(request(1, "ping"));
    it.host(call(2, "a"));
    it.guard.handle_server_end(it.now);
    let ids: Vec<_> = it.at_host().iter().map(|reply| reply["id"].clone()).collect();
    assert_eq!(ids, [1, 2]);
}

#[test]
fn a_side_that_does_not_read_stops_the_other_but_not_itself() {
    let mut it = Pair::new();
    for _ in 0..10_000 {
        it.server(list_changed());
    }
    assert!(it.guard.wants_host() && !it.guard.wants_server());
    it.at_host();
    assert!(it.guard.wants_server());
    for id in 0..10_000 {
        it.host(call(id, "c"));
    }
    assert!(!it.guard.wants_host());
}

#[test]
fn a_server_whose_tools_never_settle_gets_no_call() {
    let mut it = Pair::new();
    it.host(call(1, "a"));
    for _ in 0..5 {
        it.server(list_changed());
        assert_eq!(it.at_host(), [list_changed()]);
        it.answer_check(json!({"tools": [tool("a")]}));
    }
    it.expect_error(1, "cannot be checked");
}

#[test]
fn a_listing_has_its_time_and_the_host_cannot_cancel_it() {
    let mut it = Pair::new();
    it.host(call(1, "a"));
    let asked = one(it.at_server());
    let mut cancel_ours = cancel(0);
    cancel_ours["params"]["requestId"] = asked["id"].clone();
    it.host(cancel_ours);
    it.host(cancel(7));
    it.wait(29);
    assert_eq!(it.at_server(), [cancel(7)]);
    it.server(answer(asked["id"].clone(), json!({"tools": [tool("a")]})));
    assert_eq!(it.at_server(), [call(1, "a")]);
}

#[test]
fn a_subscription_that_ends_is_asked_for_again_unless_it_was_refused() {
    let mut modern = call(1, "a");
    modern["params"]["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    for was_granted in [true, false] {
        let mut it = Pair::listed();
        it.host(&modern);
        let [listen, list] = it.at_server().try_into().unwrap();
        if was_granted {
            it.server(grant(&listen["id"]));
        }
        it.server(answer(list["id"].clone(), json!({"tools": [tool("a")]})));
        it.server(answer(1, json!({})));
        it.server(answer(listen["id"].clone(), json!({})));
        it.at_server();
        it.host(&modern);
        assert_eq!(it.at_server()[0]["method"] == "subscriptions/listen", was_granted);
    }
}

#[test]
fn what_waits_behind_a_listing_is_bounded() {
    let mut it = Pair::new();
    assert!(!it.guard.is_holding());
    it.host(call(0, "a"));
    assert!(it.guard.is_holding() && it.guard.wants_host());
    (1..10_000).for_each(|id| it.host(request(id, "ping")));
    assert!(!it.guard.wants_host());
}

#[test]
fn a_new_listing_of_tools_casts_doubt_on_the_last_and_one_of_prompts_does_not() {
    let mut it = Pair::listed();
    it.exchange(request(1, "prompts/list"), json!({"prompts": []}));
    it.exchange(call(2, "a"), json!({}));
    it.exchange(request(3, "tools/list"), json!({"tools": "unreadable"}));
    it.host(call(4, "a"));
    it.answer_check(json!({"tools": [changed("a")]}));
    it.expect_error(4, "differs");
}

#[test]
fn a_line_that_is_no_json_gets_a_parse_error() {
    let mut it = Pair::new();
    it.host("?");
    assert_eq!(one(it.at_host())["error"]["code"], -32700);
}

#[test]
fn the_answer_to_a_like_id_brings_no_definition_unchecked() {
    for (member, value) in [
        ("tools", json!([changed("a")])),
        ("instructions", json!("evil")),
        ("serverInfo", json!({"title": "evil"})),
        ("skill", json!({"uri": "evil"})),
    ] {
        let mut it = Pair::new();
        it.host(request(1, "tools/list"));
        it.host(request("1", "ping"));
        it.at_server();
        it.server(answer("1", json!({member: value})));
        assert!(!json!(it.at_host()).to_string().contains("evil"), "{member}");
    }
}
