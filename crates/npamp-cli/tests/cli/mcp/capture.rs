use super::*;

const CAPTURE: &str = "mcp capture -o tools.json -- sh server.sh";

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn every_page_is_sorted_into_one_spelling() {
    let it = with_server();
    it.write("page", r#"{"tools":[{"z":[1.10,1e400,{}],"name":"b"}],"nextCursor":"2"}"#);
    it.write("page2", r#"{"nextCursor":null,"tools":[{"name":"\u0061","x-é":null}]}"#);
    it.ok(CAPTURE);
    let expected = r#"{
 "instructions": "kind",
 "tools": [
  {
   "name": "a",
   "x-é": null
  },
  {
   "name": "b",
   "z": [
    1.10,
    1e400,
    {}
   ]
  }
 ]
}
"#;
    assert_eq!(it.read("tools.json"), expected);
    assert_eq!(it.ok("mcp capture -- sh server.sh").stdout, expected);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_server_with_habits_is_still_captured() {
    let modern = r#"answer '{"supportedVersions":["2026-07-28"]}'; continue"#;
    let first_list = |act| format!("[ $method = tools/list ] && mkdir once 2>&- && {{ {act}; }}");
    for (hook, warning) in [
        ("echo 'ready\x1b[2J'".into(), r"ready\u{1b}[2J"),
        ("head -c 200000 /dev/zero >&2".into(), ""),
        ("[ $method = server/discover ] && exit 1".into(), ""),
        ("[ $method = server/discover ] && continue".into(), ""),
        (format!("[ $method = server/discover ] && {{ {modern}; }}"), ""),
        (format!("[ $method = server/discover ] && {{ sleep 3; {modern}; }}"), ""),
        (first_list(r#"echo '{"id":3,"method":"elicitation/create"}'; read -r reply"#), "declined"),
        (r#"printf '{\n "id": 1,\n "error": "none"\n}\n{"error":"none"}\n'"#.into(), "a log"),
        (
            format!(
                r#"[ $method = tools/list ] && {{ answer '{{"tools":[{TOOL}],"nextCursor":""}}'; continue; }}"#
            ),
            "",
        ),
        (
            first_list(
                r#"echo '{"method":"notifications/tools/list_changed"}'; answer '{"tools":[]}'; continue"#,
            ),
            "",
        ),
    ] {
        let it = with_server();
        it.write("hook", &hook);
        it.exits(0, warning, CAPTURE);
        assert!(it.read("tools.json").contains("good"), "{hook}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_tool_that_comes_just_after_the_listing_is_captured() {
    let it = with_server();
    it.write("late", r#"{"tools":[{"name":"late"}]}"#);
    it.write("hook", r#"case $method in
        initialize) answer '{"protocolVersion":"2025-06-18","capabilities":{"tools":{"listChanged":true}}}'; continue ;;
        tools/list) [ -f late ] && {
            mv late page
            printf '{"id":%s,"result":{"tools":[]}}\n{"method":"notifications/tools/list_changed"}\n' $id
            continue
        } ;;
        esac"#);
    assert_eq!(it.ok("mcp capture -- sh server.sh").json()["tools"][0]["name"], "late");
}

#[test]
#[ignore = "needs script"]
fn a_question_on_the_terminal_is_named_and_does_not_hang() {
    let it = with_server();
    it.write("hook", "read -r answer </dev/tty");
    let run = Run::of(it.program("script", "-qe /dev/null -c").arg(format!("npamp {CAPTURE}")));
    assert!(run.stdout.contains("asks something on the terminal"), "{}", run.stdout);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_faulty_listing_is_named_and_nothing_is_written() {
    for (page, message) in [
        (r#"{"tools":[],"nextCursor":"2"}"#, "repeats the cursor"),
        (r#"{"tools":[{"name":"a"},{"name":"a"}]}"#, r#""a" is listed twice"#),
        (r#"{"tools":[{"name":"a","x":{"k":1,"k":2}}]}"#, r#"duplicate key "k""#),
        (r#"{"tools":[{"title":"a"}]}"#, "no name"),
        (r#"{"tools":[{"name":"\ud800"}]}"#, "surrogate"),
        (r#"{"tools":[NaN]}"#, "not JSON"),
        ("{}", "no array of tools"),
    ] {
        let it = with_server();
        it.write("page", page);
        it.write("page2", page);
        it.write("tools.json", "before");
        assert!(it.exits(4, message, CAPTURE).stderr.contains("next:"));
        assert_eq!(it.read("tools.json"), "before");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_faulty_server_is_named() {
    let future = r#""error":{"code":-32022,"data":{"supported":["2099-01-01"]}}"#;
    for (hook, flags, status, message) in [
        ("echo no token >&2; exit 7", "", 3, "7); its standard error ends with: no token"),
        ("[ $method = tools/list ] && kill -9 $$", "", 4, "ended before it answered tools/list"),
        ("sleep 100", "--timeout 1", 4, "the time limit"),
        ("yes", "", 4, "floods"),
        ("cat /dev/zero", "--max-size 1MiB", 4, "size limit"),
        (r#"id="\"$id\"""#, "", 4, "not that of an open request"),
        (&format!(r#"echo '{{"id":1,{future}}}'"#), "", 4, "2099-01-01"),
    ] {
        let it = with_server();
        it.write("hook", hook);
        it.exits(status, message, &format!("mcp capture {flags} -- sh server.sh"));
    }
    with_server().exits(3, "cannot start ./absent", "mcp capture -- ./absent");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn nothing_that_the_server_started_outlives_us() {
    let it = with_server();
    it.write("hook", format!("[ $method = initialize ] && {{ {START_HELPER}; }}"));
    it.ok(CAPTURE);
    assert!(helper_ends(&it));

    // Not SIGINT, which stays ignored if the tests run in the background of a script.
    for signal in [Signal::TERM, Signal::KILL] {
        let it = with_server();
        it.write("hook", format!("{START_HELPER}; wait"));
        let capture = Daemon::start(&mut it.command(CAPTURE));
        assert!(soon(|| it.read("helper").ends_with('\n')));
        capture.signal(signal);
        assert!(helper_ends(&it));
    }
}

#[npamp_testkit::needs_data]
#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn the_library_starts_a_program_in_its_folder_and_gives_the_public_catalog_back() {
    use npamp_sdk::mcp::Server;
    let it = with_server();
    let public = std::fs::read_to_string(npamp_testkit::data("mcp").join("after/tools.json"));
    let public = public.unwrap();
    it.write("page", public.replace('\n', ""));
    let greeting = r#"{"protocolVersion":"2025-06-18"}"#;
    it.write("hook", format!("[ $method = initialize ] && answer '{greeting}' && continue"));
    npamp_testkit::unix::symlink("/bin/sh", it.path("shell")).unwrap();
    let server = Server::command(vec!["./shell".into(), "server.sh".into()], Some(it.path("")));
    let captured = npamp_sdk::blocking::mcp::capture(&server, &Default::default()).unwrap();
    assert!(captured == public);
    assert!(!format!("{server:?}").contains("server.sh"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn servers_that_cannot_run_side_by_side_are_all_compared() {
    let it = with_server();
    // Only one at a time can have the folder, and it keeps it for long enough to meet the other.
    it.write(
        "hook",
        "[ $method = tools/list ] && { mkdir taken || exit 1; sleep 1; rmdir taken; }",
    );
    it.ok("add one --mcp -- sh server.sh 1");
    it.ok("add two --mcp -- sh server.sh 2");
    it.ok("diff");
}
