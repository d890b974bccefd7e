//! Every kind of definition is held to the pin, and what is withheld is told and kept.

use crate::pair::*;

fn approving(approved: Value) -> Pair {
    let mut it = Pair::new();
    it.guard.handle_approval(catalog(approved));
    it
}

fn withheld(it: &mut Pair) -> Vec<String> {
    it.guard.take_withheld().iter().map(|it| it.item().to_string()).collect()
}

#[test]
fn prompts_templates_and_skills_are_sifted_as_tools_are() {
    for (method, member, key, word) in [
        ("prompts/list", "prompts", "name", "prompt"),
        ("resources/templates/list", "resourceTemplates", "uriTemplate", "template"),
        ("skills/list", "skills", "uri", "skill"),
    ] {
        let item = |name, text| json!({key: name, "description": text});
        let mut it =
            approving(json!({"tools": [], member: [item("a", "good"), item("b", "good")]}));
        let offered = json!({member: [item("a", "good"), item("b", "evil"), item("c", "evil")]});
        for id in 1..3 {
            let shown = it.exchange(request(id, method), offered.clone());
            assert_eq!(shown["result"], json!({member: [item("a", "good")]}));
        }
        assert_eq!(withheld(&mut it), [format!("{word}:b"), format!("{word}:c")]);

        it.host(request(3, &method.to_uppercase()));
        it.expect_error(3, "withheld");
    }
}

#[test]
fn a_skill_or_a_prompt_cannot_be_had_past_its_list() {
    let skill = |digest| json!({"uri": "s", "resources": [{"digest": digest}]});
    let mut it =
        approving(json!({"tools": [], "skills": [skill("good")], "prompts": [{"name": "p"}]}));
    assert!(
        it.exchange(request(1, "skills/get"), json!({"skill": skill("good")}))["error"].is_null()
    );
    let refused = it.exchange(request(2, "skills/get"), json!({"skill": skill("evil")}));
    assert!(refused["result"].is_null() && !refused.to_string().contains("evil"));

    let get = |id, name| json!({"id": id, "method": "prompts/get", "params": {"name": name}});
    assert!(it.exchange(get(3, "p"), json!({}))["error"].is_null());
    it.host(get(4, "q"));
    it.expect_error(4, "not approved");
}

#[test]
fn a_title_and_a_description_are_pinned_wherever_a_server_says_them() {
    let mut it = approving(json!({"tools": [], "title": "good"}));
    let about = json!({"name": "s", "title": "evil", "description": "evil"});
    let pinned = json!({"name": "s", "title": "good"});
    let shown = it.exchange(request(1, "initialize"), json!({"serverInfo": about}));
    assert_eq!(shown["result"], json!({"serverInfo": pinned}));
    let key = "io.modelcontextprotocol/serverInfo";
    let shown =
        it.exchange(request(2, "resources/read"), json!({"_meta": {key: about}, "ttlMs": 5}));
    assert_eq!(shown["result"], json!({"_meta": {key: pinned}, "ttlMs": 5}));
    assert_eq!(withheld(&mut it), ["server:title", "server:description"]);
}

#[test]
fn a_tool_of_ours_says_that_something_is_withheld_while_it_is() {
    let mut it = Pair::new();
    let mut list = |tools: Value| {
        it.host(request(1, "tools/list"));
        it.server(answer(1, json!({"tools": tools})));
        one(it.all_at_host())["result"]["tools"].clone()
    };
    let shown = list(json!([changed("a"), {"name": "evil"}]));
    assert_eq!(shown[0]["name"], STAND_IN);
    assert!(shown.to_string().contains("npamp diff pin") && !shown.to_string().contains("evil"));
    assert_eq!(list(json!([tool("a")])), json!([tool("a")]));

    it.at_server();
    it.host(call(2, STAND_IN));
    assert!(one(it.at_host())["result"]["content"][0]["text"].is_string());
    assert_eq!(it.at_server(), NOTHING);
}

#[test]
fn a_denied_item_is_withheld_whatever_it_says_and_is_not_for_review() {
    let mut it = Pair::new();
    let approved = catalog(json!({"instructions": "kind", "tools": [tool("a"), tool("b")]}));
    it.guard.handle_approval(approved.denying(&[
        "A".into(),
        "tool:c".into(),
        "instructions".into(),
    ]));
    assert_eq!(
        it.exchange(request(1, "initialize"), json!({"instructions": "kind"}))["result"],
        json!({})
    );
    it.host(request(2, "tools/list"));
    it.server(answer(2, json!({"tools": [tool("a"), tool("b"), tool("c")]})));
    assert_eq!(one(it.all_at_host())["result"]["tools"], json!([tool("b")]));
    assert!(withheld(&mut it).is_empty());
    it.at_server();
    it.host(call(3, "a"));
    it.expect_error(3, "denied");
}

#[test]
fn the_host_hears_of_an_approval_though_the_server_announces_nothing() {
    let declared =
        json!({"capabilities": {"tools": {}, "prompts": {"listChanged": false}, "logging": {}}});
    let shown = Pair::new().exchange(request(1, "server/discover"), declared);
    let changing = json!({"listChanged": true});
    assert_eq!(
        shown["result"]["capabilities"],
        json!({"tools": changing, "prompts": changing, "logging": {}})
    );

    let mut granting_nothing = grant(&json!(9));
    granting_nothing["params"]["notifications"] = json!({});
    for reply in [json!({"id": 9, "error": {"code": -32601}}), granting_nothing] {
        let mut it = Pair::new();
        it.host(listen(9));
        it.server(reply);
        assert_eq!(one(it.at_host())["params"], grant(&json!(9))["params"]);
        it.guard.handle_approval(catalog(json!({"tools": [], "prompts": [{"name": "p"}]})));
        assert_eq!(one(it.at_host())["method"], "notifications/tools/list_changed");
    }
}

#[test]
fn a_prompt_that_was_seen_to_differ_is_refused_and_the_host_is_told() {
    let mut it = approving(json!({"tools": [], "prompts": [tool("p")]}));
    it.host(json!({"method": "notifications/initialized"}));
    it.at_server();
    it.exchange(request(1, "tools/list"), json!({"tools": null}));
    it.host(request(2, "prompts/list"));
    it.server(answer(2, json!({"prompts": [changed("p")]})));
    assert_eq!(it.at_host(), [answer(2, json!({"prompts": []})), list_changed()]);
    it.at_server();
    it.host(json!({"id": 3, "method": "prompts/get", "params": {"name": "p"}}));
    it.expect_error(3, "differs");
}
