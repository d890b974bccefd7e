use super::*;

#[test]
fn a_header_goes_to_its_origin_alone_in_every_command() {
    let it = in_two_files();
    let (host, other) = (Host::http(it.path("spec")), Host::http(it.path("spec")));
    let moved = other.url("/tide.yaml");
    host.script(move |request, usual| match request.header("authorization") {
        "Bearer made-up" if request.path == "/tide.yaml" => Reply::redirect(&moved),
        "Bearer made-up" => usual,
        _ => Reply::status(401),
    });
    let url = host.url("/openapi.yaml");
    let run = |line: &str| Run::of(it.command(line).env("KEY", "Bearer made-up\n"));
    let flags = format!("--header Authorization=KEY --allow-origin {}", other.url(""));
    run(&format!("get {url}")).expect(4, "--header NAME=VARIABLE");
    for line in [
        format!("get {url}"),
        format!("inspect {url}"),
        format!("mirror {url} copy"),
        format!("add api {url}"),
    ] {
        run(&format!("{line} {flags}")).expect(0, "");
    }
    run("diff").expect(0, "");
    let seen = other.take_requests();
    assert!(
        seen.len() == 3 && seen.iter().all(|request| request.header("authorization").is_empty())
    );
    assert!(!it.read("npamp.toml").contains("made-up"));

    it.exits(1, "Authorization", "diff");
    elsewhere(&it, "diff").expect(1, "send the variables");
    run(&format!("get api {flags}")).expect(2, "only a URL");
    run(&format!("add folder api {flags}")).expect(2, "only a URL");
    let exposed = format!("get http://{}/ --trust ed.pub.pem {flags}", crate::web::NAME);
    Run::of(it.command(&exposed).env("KEY", "a").env("HTTP_PROXY", other.url("")))
        .expect(2, "could read the headers");
}

#[test]
fn a_request_names_the_types_that_it_takes_and_plain_http_needs_no_roots() {
    let it = in_two_files();
    let host = Host::http(it.path("spec"));
    host.script(|request, usual| {
        if request.header("accept").contains("application/json") {
            usual
        } else {
            Reply::status(406)
        }
    });
    std::fs::create_dir(it.path("none")).unwrap();
    let mut get = it.command(&format!("get {}", host.url("/openapi.yaml")));
    Run::of(get.env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", "none")).expect(0, "");
}

#[test]
fn a_link_that_is_signed_for_one_use_is_no_change() {
    let it = in_two_files();
    let host = Host::http(it.path("spec"));
    let mut signature = 0;
    host.script(move |request, usual| match request.path.strip_prefix("/latest") {
        Some(path) => {
            signature += 1;
            Reply::redirect(&format!("{path}?sig={signature}"))
        }
        None if request.target.contains("?sig=") => usual,
        None => Reply::status(403),
    });
    it.ok(&format!("add api {}", host.url("/latest/openapi.yaml")));
    assert!(it.path("pinned/api/tide.yaml").exists());
    it.ok("diff");
}

#[test]
fn a_named_format_is_found_at_its_well_known_path() {
    let it = sandbox();
    let host = Host::http(it.path("www"));
    for (mapping, file, text) in [
        ("a2a-card", "agent-card.json", r#"{"name":"a","skills":[]}"#),
        ("agents-json", "agents.json", r#"{"sources":[]}"#),
    ] {
        it.write(&format!("www/.well-known/{file}"), text);
        assert_eq!(it.ok(&format!("get {} --mapping {mapping}", host.url("/"))).stdout, text);
        it.write(&format!("www/.well-known/{file}"), r#"{"message":"API rate limit exceeded"}"#);
        it.exits(4, "is not a document", &format!("get {} --mapping {mapping}", host.url("/")));
    }
}

#[test]
fn a_public_origin_leads_a_pin_to_no_private_address() {
    let it = in_two_files();
    let (public, private) = (Host::https(it.path("spec")), Host::https(it.path("spec")));
    public.answer("openapi.yaml", Reply::redirect(&private.url("/openapi.yaml")));
    let proxy = crate::web::Proxy::to(&public);
    it.write("ca.pem", crate::web::certificate());
    let add = format!("add api https://{}/openapi.yaml --tls-ca ca.pem", crate::web::NAME);
    let run = |line: &str| {
        Run::of(
            it.command(line)
                .env("HTTPS_PROXY", format!("http://{}", proxy.address()))
                .env("NO_PROXY", "127.0.0.1"),
        )
    };
    run(&add).expect(5, "at a private address");
    assert!(private.take_requests().is_empty());
    run(&format!("{add} --allow-origin {}", private.url(""))).expect(0, "");
}

#[test]
fn two_large_files_are_compared_within_the_size_that_is_given() {
    let it = in_two_files();
    it.exits(1, "--max-size", "diff --old spec --new spec --max-size 10");
    it.ok("diff --old spec --new spec --max-size 1000");
}

#[test]
fn json_of_no_known_format_is_printed_but_replaces_no_copy() {
    let it = sandbox();
    let host = Host::http(it.path("www"));
    let get = format!("get {}", host.url("/spec"));
    it.write("www/spec", "openapi: 3.1.0");
    it.ok(&format!("{get} -o copy"));
    it.write("www/spec", r#"{"message": "rate limit"}"#);
    assert_eq!(it.ok(&get).stdout, it.read("www/spec"));
    it.exits(4, "is not a document", &format!("{get} -o copy"));
    assert_eq!(it.read("copy"), "openapi: 3.1.0");
}
