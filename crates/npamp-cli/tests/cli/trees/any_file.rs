//! The mapping `files`.

use super::support::*;

const PUBLISH: &str = "publish docs --mapping files --name api --key ed.key.pem";

fn docs() -> (Sandbox, Files) {
    let it = sandbox();
    let tree = files(&[
        ("AGENTS.md", "# Agents\n\nRun the tests first.\n"),
        (".gitignore", "\u{feff}*.log\r\n/build/\r\n"),
        (".config/rules.json", "{\"a\": 1, \"b\": 2}\n"),
        (".env.example", "TOKEN=\n"),
        ("guide/.gitignore", "!kept.log\n/draft.md\n"),
        ("guide/kept.log", "kept\n"),
        ("guide/build/page.md", "A page.\n"),
        ("openapi.yaml", "openapi: 3.1.0\npaths: {}\n"),
    ]);
    write(&it, "docs", &tree);
    for left_out in [".git/config", "run.log", "build/.env", "guide/draft.md", "guide/other.log"] {
        it.write(&format!("docs/{left_out}"), "private");
    }
    (it, tree)
}

#[test]
fn a_folder_is_taken_whole_and_goes_every_way() {
    let (it, tree) = docs();
    it.ok(PUBLISH);
    assert_eq!(listed(&it, "docs/document.tree.json"), Vec::from_iter(tree.keys().cloned()));
    it.exits(5, "run.log lies in the folder", &format!("verify docs {RELEASE}"));
    it.ok(&format!("verify docs {RELEASE} --keep-external"));
    it.ok("export docs site");
    assert!(!it.path("site/.config").exists());
    let host = npamp_testkit::web::Host::http(it.path("site"));
    let server = it.serve("serve docs");
    let inbox =
        it.serve(&format!("receive inbox --mapping files --allow {} {RELEASE}", id(&it, "")));
    it.ok(&format!("push docs {}", inbox.locator));
    assert_holds(&it, "inbox", &tree);
    for from in ["docs", "site", &host.url("/"), &server.locator, "inbox"] {
        it.ok(&format!("mirror {from} copy {RELEASE}"));
        assert_holds(&it, "copy", &tree);
        assert_eq!(it.ok(&format!("get {from} {RELEASE}")).stdout, tree["AGENTS.md"]);
    }
    assert!(!it.path("copy/.npamp-aside").exists());
}

#[test]
fn a_file_that_is_added_to_a_whole_folder_fails_verification() {
    let it = sandbox();
    it.write("docs/README.md", "# Docs\n");
    it.write("docs/.gitignore", "*.log\n");
    it.ok(PUBLISH);
    for added in [
        "more.md",
        "a.log",
        "new/.gitignore",
        "npamp/a.md",
        ".npamp-a.md",
        "a/.git/a.md",
        "a.sig",
        "a.tree.json",
    ] {
        it.ok(&format!("mirror docs copy {RELEASE}"));
        it.copy("docs", "clone");
        for dir in ["clone", "copy"] {
            it.ok(&format!("verify {dir} {RELEASE}"));
            it.write(&format!("{dir}/{added}"), "*\n");
            it.exits(5, "is not in the listing", &format!("verify {dir} {RELEASE}"));
            std::fs::remove_dir_all(it.path(dir)).unwrap();
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn what_git_ignores_stays_out_as_git_reads_it() {
    let it = sandbox();
    it.write("repo/.git/info/exclude", "local.md\n");
    it.write("repo/.gitignore", "*.log\n/sub/docs/private.md\n/top.md\n");
    it.write("repo/sub/docs/.gitignore", "secret{1}.txt\n{a,b}.txt\n");
    for name in
        ["local.md", "a.log", "private.md", "top.md", "secret{1}.txt", "a.txt", ".gitattributes"]
    {
        it.write(&format!("repo/sub/docs/{name}"), "text\n");
    }
    let publish = PUBLISH.replace("docs", "repo/sub/docs");
    it.ok(&publish);
    it.ok("export repo/sub/docs repo/sub/docs/site");
    it.ok(&publish);
    assert_eq!(listed(&it, "repo/sub/docs/document.tree.json"), [".gitignore", "a.txt", "top.md"]);

    link(&it, "repo/sub/docs/public.md", "private.md");
    it.exits(1, "git ignores it", &publish);
    remove(&it, "repo/sub/docs/public.md");
    it.write("repo/sub/docs/a.json", r#"{"$ref": "private.md"}"#);
    it.exits(1, "git ignores it", &publish);
}

#[test]
fn a_file_that_no_tree_can_hold_is_named_and_not_left_out() {
    for name in ["guide/family.tree.json", "email.sig", "guide/cert.pub.pem"] {
        let (it, _) = docs();
        it.write(&format!("docs/{name}"), "text\n");
        it.exits(1, &format!("{name}: it names a key, a proof"), PUBLISH);
    }
}

#[test]
fn a_secret_in_a_folder_is_a_refusal() {
    for (file, cause) in [
        (".env", "may hold secrets"),
        ("guide/.ENV.local", "may hold secrets"),
        (".env/prod", "may hold secrets"),
        (".envrc", "may hold secrets"),
        ("id", "private key"),
        ("account.json", "private key"),
    ] {
        let (it, _) = docs();
        let content = match file {
            "id" => it.read("ml.key.pem"),
            "account.json" => serde_json::json!({"private_key": it.read("ed.key.pem")}).to_string(),
            _ => "TOKEN=1".into(),
        };
        it.write(&format!("docs/{file}"), content);
        it.exits(1, cause, PUBLISH);
        it.exits(1, cause, "add docs docs --mapping files");
        if !file.starts_with(".env/") {
            it.exits(1, "", &format!("publish docs/{file} --name api --key ed.key.pem"));
        }
    }
}

#[test]
fn a_folder_is_taken_whole_only_when_asked_and_served_only_once_published() {
    let it = sandbox();
    it.write("docs/notes.md", "Private.\n");
    it.exits(1, "--mapping files", "publish docs --name api --key ed.key.pem");
    it.exits(1, "--mapping files", "add docs docs");
    it.exits(1, "", "serve docs --mapping files");
    it.ok("add docs docs --mapping files");
    assert_eq!(it.read("pinned/docs/notes.md"), "Private.\n");
}

#[test]
fn a_pinned_folder_is_compared_by_values_words_and_digests() {
    let (it, _) = docs();
    it.write("docs/logo.png", [0x89, 0xff, 1]);
    it.ok("add docs docs --mapping files");
    it.ok("diff");
    it.write("docs/AGENTS.md", "# Agents\n\nSkip the tests first.\n");
    it.write("docs/.config/rules.json", "{\"b\":2,\"a\":1}");
    it.write("docs/logo.png", [0x89, 0xff, 2]);
    let report = it.exits(6, "", "diff --json").json();
    let changes = report["changes"].as_array().unwrap();
    let of = |file: &str| changes.iter().find(|change| change["file"] == file).unwrap();
    assert_eq!(
        (&of("AGENTS.md")["class"], &of(".config/rules.json")["class"]),
        (&"instruction".into(), &"format".into())
    );
    assert!(of("logo.png")["new"].as_str().unwrap().contains("SHA-256"));
    it.ok("approve docs");
    std::fs::remove_dir_all(it.path("pinned")).unwrap();
    it.ok("sync");
    assert_eq!(it.read("pinned/docs/.config/rules.json"), "{\"b\":2,\"a\":1}");
}

#[test]
fn a_file_of_no_known_format_keeps_its_name() {
    let it = sandbox();
    let host = npamp_testkit::web::Host::http(it.path("site"));
    for (index, (name, text)) in [
        ("llms.txt", "# Tides\n"),
        ("events.yaml", "asyncapi: 3.0.0\nchannels: {}\n"),
        ("spec.json", "{\"message\": \"Not Found\"}"),
    ]
    .into_iter()
    .enumerate()
    {
        it.write(&format!("site/{name}"), text);
        it.ok(&format!("add web{index} {}", host.url(&format!("/{name}"))));
        it.ok(&format!("publish site/{name} --name n{index} --key ed.key.pem"));
        it.ok(&format!("add local{index} site/{name} --trust ed.pub.pem"));
        for pin in ["web", "local"] {
            assert_eq!(it.read(&format!("pinned/{pin}{index}/{name}")), text);
        }
    }
    it.ok("diff");
}

#[test]
fn a_schemas_references_are_covered() {
    let it = sandbox();
    it.write("s/tide.yaml", "properties: {at: {$ref: 'parts/time.yaml'}}\n");
    it.exits(1, "parts/time.yaml", "publish s/tide.yaml --name api --key ed.key.pem");
    it.write("s/parts/time.yaml", "type: string\n");
    it.ok("publish s/tide.yaml --name api --key ed.key.pem");
    it.ok(&format!("mirror s/tide.yaml copy {RELEASE}"));
    assert_eq!(it.read("copy/parts/time.yaml"), "type: string\n");
    let view = it.ok(&format!("get copy {RELEASE} --bundle")).json();
    let pointer = view["properties"]["at"]["$ref"].as_str().unwrap_or("#/properties/at");
    assert_eq!(view.pointer(&pointer[1..]).unwrap()["type"], "string");

    it.write("s/tide.yaml", format!("$id: https://example.com/tide\n{}", it.read("s/tide.yaml")));
    it.exits(1, "it is a URL", "publish s/tide.yaml --name api --key ed.key.pem");
}

#[test]
fn an_error_text_does_not_take_the_place_of_a_known_format() {
    let it = sandbox();
    let host = npamp_testkit::web::Host::http(it.path("site"));
    let (url, good) = (host.url("/spec.json"), r#"{"openapi": "3.1.0", "paths": {}}"#);
    it.write("site/spec.json", good);
    it.ok(&format!("add api {url}"));
    it.ok(&format!("get {url} -o out"));
    it.ok(&format!("mirror {url} copy"));
    it.write("site/spec.json", r#"{"message": "Too many requests"}"#);
    it.exits(5, "not trusted", "diff");
    it.exits(4, "not a document", &format!("get {url} -o out"));
    it.exits(2, "what would replace it is not", "get site/spec.json -o out");
    it.exits(1, "another mapping", &format!("mirror {url} copy"));
    assert_eq!([it.read("out"), it.read("copy/openapi.json")], [good, good]);
}
