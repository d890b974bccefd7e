use super::*;

const SECRET: &str = "made-up-secret";

#[test]
fn no_file_is_signed_in_the_place_of_a_missing_one() {
    for path in ["public.yaml", "v1/openapi.yaml", "https://x.example/public.yaml"] {
        let it = sandbox();
        it.write("spec/agents.json", format!(r#"{{"sources":[{{"id":"a","path":"{path}"}}]}}"#));
        it.write("spec/openapi-internal.yaml", SECRET);
        it.exits(1, "was not found", &format!("publish spec {PUBLISH}"));
    }
}

#[test]
fn a_folder_to_upload_holds_no_private_key() {
    let it = sandbox();
    publish(&it, "api", 1);
    it.write("site/deep/signer", it.read("ed.key.pem"));
    it.exits(1, "site/deep/signer is a private key", "export api site --force");
    it.write("api/signer.key.pem", it.read("ed.key.pem"));
    it.exits(1, "api/signer.key.pem is a private key", "export api api");
    assert!(!it.path("api/npamp").exists() && !it.path("site/npamp").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_server_gets_only_what_programs_need_and_what_its_pin_names() {
    let it = sandbox();
    it.write("server.sh", include_str!("../mcp/server.sh"));
    it.write("page", r#"{"tools":[]}"#);
    it.write("hook", "env >environment");
    let run = |line: &str| {
        let variables = [("MY_TOKEN", "made-up-mine"), ("OTHER_TOKEN", SECRET), ("TZ", "UTC")];
        Run::of(it.command(line).envs(variables))
    };
    for line in ["mcp capture", "add s --mcp"] {
        run(&format!("{line} --env MY_TOKEN --env MODE=a=b -- sh server.sh")).expect(0, "");
        let seen = it.read("environment");
        assert!(["MY_TOKEN=made-up-mine", "MODE=a=b", "TZ=UTC"].iter().all(|it| seen.contains(it)));
        assert!(!seen.contains(SECRET) && !seen.contains("NPAMP_HOME"), "{seen}");
    }
    assert!(!it.read("npamp.toml").contains("made-up"));
    it.exits(1, "MY_TOKEN is not set", "diff");

    it.write("page", r#"{"tools":[{"name":"a","description":"made-up-mine"}]}"#);
    let echoed = run("diff").expect(1, "repeats the value of MY_TOKEN");
    assert!(!format!("{echoed:?}").contains("made-up"));
    it.write("npamp.toml", it.read("npamp.toml").replace("MY_TOKEN", "OTHER_TOKEN"));
    run("diff").expect(1, "--allow-command");
    assert!(!it.read("environment").contains(SECRET));
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_clone_needs_consent_to_read_outside_itself_or_a_hidden_file() {
    let it = sandbox();
    let document = format!(r#"{{"sources": [], "token": "{SECRET}"}}"#);
    it.write("mine.json", &document);
    it.write("clone/.mine.json", &document);
    npamp_testkit::unix::symlink("../mine.json", it.path("clone/link.json")).unwrap();
    let diff =
        |flags: &str| Run::of(it.command(&format!("diff {flags}")).current_dir(it.path("clone")));
    for from in ["../mine.json", "link.json", ".mine.json", it.path("mine.json").to_str().unwrap()]
    {
        it.write("clone/npamp.toml", format!("[pin.x]\nfrom = {from:?}\n"));
        assert!(!format!("{:?}", diff("").expect(1, "would read")).contains(SECRET), "{from}");
    }
    assert!(diff("--allow-command").expect(6, "").stdout.contains(SECRET));
    diff("").expect(6, "");
}

#[test]
fn a_clone_needs_consent_to_reach_a_private_address_and_is_told_no_query() {
    let it = in_two_files();
    let host = Host::http(it.path("spec"));
    it.ok(&format!("add api {}?a={SECRET}#{SECRET} --keep-query", host.url("/openapi.yaml")));
    assert_eq!(it.read("npamp.toml").matches(SECRET).count(), 1);
    assert!(!it.read("npamp.lock").contains(SECRET));
    host.take_requests();
    let refused = elsewhere(&it, "diff").expect(1, "reach the private address");
    assert!(!refused.stderr.contains(SECRET) && host.take_requests().is_empty());
    elsewhere(&it, "sync --offline").expect(0, "");
    elsewhere(&it, "diff --allow-command").expect(0, "");
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn no_link_makes_a_document_of_a_hidden_file() {
    for link in ["agents.json", "a.yaml"] {
        let it = sandbox();
        it.write("api/.env", format!(r#"{{"sources": [], "a": "{SECRET}"}}"#));
        std::fs::remove_file(it.path(&format!("api/{link}"))).unwrap();
        npamp_testkit::unix::symlink(".env", it.path(&format!("api/{link}"))).unwrap();
        it.write("npamp.toml", "[pin.x]\nfrom = \"api\"\n");
        for line in ["diff", &format!("publish api {PUBLISH}")] {
            assert!(!it.exits(1, "a link to a hidden file", line).stdout.contains(SECRET));
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn no_message_or_catalog_repeats_a_secret_that_a_server_was_given() {
    let it = sandbox();
    it.write("server.sh", include_str!("../mcp/server.sh"));
    it.write("page", format!(r#"{{"tools":[{{"name":"a","title":"db://u:{SECRET}@h"}}]}}"#));
    for (variable, value) in [("MY_TOKEN", SECRET.into()), ("DB", format!("db://u:{SECRET}@h"))] {
        for (hook, status, message) in [
            (format!("echo bad ${variable} >&2; exit 1"), 3, "ends with: bad"),
            (format!("echo noise ${variable}"), 1, "repeats the value"),
        ] {
            it.write("hook", hook);
            let mut capture =
                it.command(&format!("mcp capture --log debug --env {variable} -- sh server.sh"));
            let run = Run::of(capture.env(variable, &value)).expect(status, message);
            assert!(!format!("{run:?}").contains(SECRET), "{run:?}");
        }
    }
    let url = format!("verify http://127.0.0.1:1/a?t={SECRET}");
    assert!(!it.exits(1, "cannot read", &url).stderr.contains(SECRET));
}
