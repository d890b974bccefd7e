//! Documents on a host that knows nothing of npamp.

use super::*;

const MIRROR: &str = "mirror @/v1/openapi.yaml copy";

fn plain_pets() -> Web {
    let web = Web::new(Host::https);
    write_pets(&web.it, "site/v1", 1);
    web
}

fn refer_to(web: &Web, reference: &str) {
    web.it.write(&format!("site/v1/{PET}"), format!("$ref: '{reference}'\n"));
}

#[test]
fn references_are_mirrored_once_each_and_bundled() {
    let web = plain_pets();
    assert_eq!(web.ok("get @/v1/openapi.yaml").stdout, MAIN);
    let requested = || web.paths().into_iter().filter(|path| !path.ends_with("index.json")).count();
    assert_eq!(requested(), 1);

    let report = web.says("only TLS vouches", &format!("{MIRROR} --json")).json();
    assert_eq!(requested(), FILES.len());
    assert_eq!(report["documents"][0]["checked"], "tls");
    assert_eq!(report["documents"][0]["entry"], "copy/openapi.yaml");
    assert_copy(&web.it, 1);

    let mut view = web.ok("get @/v1/openapi.yaml --bundle").json();
    // Only the publisher's own host stands in for absent servers.
    let servers = view.as_object_mut().unwrap().remove("servers").unwrap();
    assert_eq!(servers[0]["url"], web.host.url(""));
    assert_eq!(view, web.it.ok("get site/v1 --bundle").json());
    assert_eq!(view, web.it.against("copy", "get @ --bundle").json());
    web.it.ok("export copy site/again");
    assert_eq!(view, web.ok("get @/again --bundle").json());
    web.refuses(5, "not trusted", "get @/again --trust ed.pub.pem");
}

#[test]
fn an_agents_json_brings_its_sources_and_their_references() {
    let web = plain_pets();
    let sources = [("pets", "../v1/openapi.yaml".into()), ("b", web.host.url("/b.yaml?v=2"))];
    let sources =
        sources.map(|(id, path): (_, String)| serde_json::json!({"id": id, "path": path}));
    web.it
        .write("site/.well-known/agents.json", serde_json::json!({"sources": sources}).to_string());
    web.it.write("site/b.yaml", "openapi: 3.1.0\n");

    let url = "@/.well-known/agents.json";
    assert_eq!(web.ok(&format!("get {url} --source b")).stdout, "openapi: 3.1.0\n");
    assert!(web.ok(&format!("get {url} --source pets --bundle")).stdout.contains("Pet 1"));
    web.ok(&format!("mirror {url} copy"));
    assert_eq!(web.it.read("copy/v1/openapi.yaml"), MAIN);
    assert_eq!(web.it.read(&format!("copy/v1/{PET}")), pet(1));
    web.it.exits(5, "no release and no signature", "verify copy");
    for file in ["site/b.yaml", "site/.well-known/agents.json"] {
        web.it.write(file, r#"{"message": "API rate limit exceeded"}"#);
        web.refuses(4, "is not a document", &format!("mirror {url} copy"));
    }
}

#[test]
fn a_source_reference_or_redirect_to_another_origin_needs_the_flag() {
    let web = plain_pets();
    let other = Host::https(web.it.path("other"));
    web.it.write("other/far.yaml", "openapi: 3.1.0\ntitle: Far\n");
    let far = other.url("/far.yaml");
    let flag = format!("--allow-origin {}", other.url(""));
    let needs_flag = |line: &str| {
        web.refuses(5, &flag, line);
        web.refuses(5, &flag, &format!("{line} --allow-origin https://127.0.0.1:1"));
        assert!(other.take_requests().is_empty());
        let allowed = web.ok(&format!("{line} {flag}"));
        assert_eq!(other.take_requests().len(), 1);
        allowed.stdout
    };
    web.it.write("site/agents.json", format!(r#"{{"sources":[{{"id":"a","path":"{far}"}}]}}"#));
    assert_eq!(needs_flag("get @/agents.json --source a"), "openapi: 3.1.0\ntitle: Far\n");
    needs_flag("mirror @/agents.json manifest");

    for reference in [&far[..], far.trim_start_matches("https:")] {
        refer_to(&web, reference);
        assert!(needs_flag("get @/v1/openapi.yaml --bundle").contains("Far"));
    }
    write_pets(&web.it, "site/v1", 1);
    web.host.answer(PET, Reply::redirect(&far));
    needs_flag(MIRROR);
}

#[test]
fn the_main_document_may_be_redirected_anywhere_and_references_follow_it() {
    let web = plain_pets();
    let short = Host::https(web.it.path("nothing"));
    let target = web.host.url("/v1/openapi.yaml");
    short.script(
        move |request, usual| {
            if request.path == "/latest" { Reply::redirect(&target) } else { usual }
        },
    );
    web.ok(&format!("mirror {} copy", short.url("/latest")));
    assert_copy(&web.it, 1);
}

#[test]
fn a_page_or_an_error_in_the_place_of_a_file_leaves_the_last_copy() {
    let web = plain_pets();
    web.ok(MIRROR);
    refer_to(&web, "gone.yaml");
    web.refuses(5, r#"refers to "gone.yaml""#, MIRROR);
    // An answer that may pass costs the copy no file, whatever is accepted.
    for status in [403, 500] {
        web.host.answer("gone.yaml", Reply::status(status));
        web.refuses(4, &format!("status {status}"), &format!("{MIRROR} --keep-external"));
    }
    web.host.catch_all(Reply::page());
    web.refuses(4, "is an HTML page", "get @/v1/");
    web.refuses(4, "the document's own URL", "get @/v1/");
    for name in ["gone.yaml", "Gone", "gone.md"] {
        refer_to(&web, name);
        web.refuses(4, &format!("{name} is an HTML page"), MIRROR);
    }
    for body in ["", "Too many requests", r#"{"error": "try later"}"#] {
        web.it.write("site/v1/openapi.yaml", body);
        web.refuses(4, "is not a document of the mapping openapi", MIRROR);
    }
    web.refuses(
        4,
        "is not a document of the mapping openapi",
        "get @/v1/_shared/tag.yaml --mapping openapi",
    );
    assert_copy(&web.it, 1);
}

#[test]
fn no_reference_reads_a_local_file_or_writes_outside_the_tree() {
    let web = plain_pets();
    refer_to(&web, &format!("file://{}", web.it.path("ed.key.pem").display()));
    web.refuses(5, "is not covered: it is a URL", MIRROR);

    web.host.script(|request, usual| {
        if request.path.contains("outside") { Reply::ok("title: Outside\n") } else { usual }
    });
    let before = snapshot(&web.it.path(""));
    for reference in
        ["../../../../../outside.yaml", "..%2F..%2F..%2F..%2Foutside.yaml", "/.outside/k.pem"]
    {
        refer_to(&web, reference);
        web.ok(MIRROR);
        let mut new = snapshot(&web.it.path(""));
        new.retain(|path, _| !before.contains_key(path));
        let holding: Vec<_> =
            new.iter().filter(|(_, octets)| *octets == b"title: Outside\n").collect();
        assert_eq!(holding.len(), 1);
        assert!(holding[0].0.starts_with(web.it.path("copy")));
    }

    web.it.write("site/v1/schemas/Pet.yaml", "title: Other\n");
    refer_to(&web, "Pet.yaml");
    web.refuses(4, "would be one name", MIRROR);
}

#[test]
fn references_without_end_stop_at_the_limit() {
    let web = plain_pets();
    let references =
        (0..=npamp_sdk::model::Listing::MAX_FILES).map(|n| format!(r#"{{"$ref":"{n}.json"}}"#));
    let references = references.collect::<Vec<_>>().join(",");
    web.it.write(&format!("site/v1/{PET}"), format!(r#"{{"allOf":[{references}]}}"#));
    web.refuses(4, "limit of 20000 files", MIRROR);
    assert!(web.paths().len() < 10);
}
