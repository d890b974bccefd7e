//! Certificates, plain HTTP, proxies and redirects.

use std::net::TcpListener;

use super::*;

#[test]
fn no_connection_or_a_bad_certificate_is_exit_3() {
    let web = Web::exported(Host::https);
    let get = format!("get {} {POLICY}", web.host.url("/api/"));
    web.it.write("other.pem", &npamp_testkit::raw::certificate()[0]);
    web.it.exits(3, "certificate", &format!("{get} --tls-ca other.pem"));
    let by_name = get.replace("127.0.0.1", "localhost");
    web.it.exits(3, "certificate", &format!("{by_name} --tls-ca ca.pem"));
    assert!(web.paths().is_empty());

    web.refuses(3, "cannot connect", &format!("get https://127.0.0.1:{}/", free_port()));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    web.refuses(3, "cannot connect", &format!("get https://{address}/ --timeout 1"));
    web.refuses(4, "--timeout", &format!("get http://{address}/ --timeout 1"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_systems_roots_count_unless_tls_ca_replaces_them() {
    let web = Web::exported(Host::https);
    web.it.write("other.pem", &npamp_testkit::raw::certificate()[0]);
    let get = |roots: &str, flags: &str| {
        let line = format!("get {} {POLICY} {flags}", web.host.url("/api/"));
        Run::of(web.it.command(&line).env("SSL_CERT_FILE", roots))
    };
    assert_eq!(get("ca.pem", "").expect(0, "").stdout, MAIN);
    get("other.pem", "").expect(3, "--tls-ca");
    get("ca.pem", "--tls-ca other.pem").expect(3, "certificate");
}

#[test]
fn https_proxy_carries_every_request_and_no_proxy_exempts_a_host() {
    let web = Web::exported(Host::https);
    let proxy = Proxy::to(&web.host);
    let setting = format!("http://me:secret@{}", proxy.address());
    for variable in ["HTTPS_PROXY", "https_proxy"] {
        let mut mirror = web.command(&format!("mirror https://{NAME}/api/ copy +"));
        Run::of(mirror.env(variable, &setting)).expect(0, "checked release");
        let tunnels = proxy.take_requests();
        // The guess at the main document may be dropped once its tunnel is open.
        let requests = web.host.take_requests().len();
        assert!((requests..=requests + 1).contains(&tunnels.len()));
        assert_eq!(tunnels[0].target, format!("{NAME}:443"));
        assert_eq!(tunnels[0].header("proxy-authorization"), "Basic bWU6c2VjcmV0");
    }
    assert_copy(&web.it, 1);

    let closed = format!("http://me:secret@127.0.0.1:{}", free_port());
    let mut get = web.command("get @/api/ +");
    let refused = Run::of(get.env("HTTPS_PROXY", closed)).expect(3, "HTTPS_PROXY");
    assert!(!refused.stderr.contains("secret") && web.paths().is_empty());
    Run::of(get.env("NO_PROXY", "127.0.0.1")).expect(0, "");
}

#[test]
fn plain_http_needs_a_policy_or_loopback_and_loopback_never_goes_to_a_proxy() {
    let web = Web::exported(Host::http);
    let proxy = Proxy::to(&web.host);
    let run = |line: &str| {
        Run::of(web.command(line).env("http_proxy", format!("http://{}", proxy.address())))
    };
    run("get @/api/").expect(0, "this was plain HTTP");
    run(&format!("get http://{NAME}/api/")).expect(2, "use https, or pass --trust");
    run(&format!("watch http://{NAME}/api/ -o out")).expect(2, "use https, or pass --trust");
    web.host.answer("", Reply::redirect(&format!("http://{NAME}/")));
    run("get @/api/").expect(4, "use https, or pass --trust");
    assert!(proxy.take_requests().is_empty());

    run(&format!("get http://{NAME}/api/ +")).expect(4, "status 502");
    let index = format!("http://{NAME}/api/npamp/index.json");
    assert!(proxy.take_requests().iter().any(|request| request.target == index));
}

#[test]
fn a_malformed_url_or_origin_is_a_usage_error() {
    let web = Web::exported(Host::https);
    let with_password = web.host.url("/api/").replace("//", "//me:secret@");
    let run = web.refuses(2, "without a user name", &format!("get {with_password}"));
    assert!(!run.stderr.contains("secret"));
    web.refuses(2, "the URL cannot be read", "get https://");
    web.refuses(2, "no path", "get @/api/ --allow-origin @/api/");
    assert!(web.paths().is_empty());
}

#[test]
fn a_site_that_has_moved_is_followed_to_any_origin() {
    let web = Web::exported(Host::https);
    let old = Host::https(web.it.path("nothing"));
    let new = web.host.url("/api");
    old.script(move |request, _| Reply::redirect(&format!("{new}{}", request.target)));
    let report = web.ok(&format!("mirror {} copy + --json", old.url("/"))).json();
    assert_eq!(report["url"], web.host.url("/api/"));
    assert_eq!(old.take_requests().iter().filter(|seen| seen.path != "/agents.json").count(), 1);
    assert_copy(&web.it, 1);
}

#[test]
fn a_redirect_loop_ends_and_https_never_leads_to_http() {
    let web = Web::exported(Host::https);
    web.host.script(|request, _| Reply::redirect(&request.target));
    web.refuses(4, "redirects in a loop", "mirror @/api/ copy +");
    assert_eq!(web.paths().len(), 11);

    let insecure = Host::http(web.it.path("site"));
    for part in ["index.json", "sha256"] {
        web.host.answer(part, Reply::redirect(&insecure.url("/api/npamp/index.json")));
        let line = format!("mirror @/api/ copy + --allow-origin {}", insecure.url(""));
        web.refuses(4, "which is not https", &line);
    }
    web.host.answer("", Reply::redirect("file:///api/npamp/index.json"));
    web.refuses(4, "which is not https", "get @/api/");
    assert!(insecure.take_requests().is_empty());
}

#[test]
fn an_object_is_redirected_to_another_origin_only_if_that_is_allowed() {
    let web = Web::exported(Host::https);
    let cdn = Host::https(web.it.path("site"));
    let pet = format!("/api/{}", object(&pet(1)));
    web.host.answer(&pet, Reply::redirect(&cdn.url(&pet)));
    let flag = format!("--allow-origin {}", cdn.url(""));
    web.refuses(5, &flag, "mirror @/api/ copy +");
    assert!(cdn.take_requests().is_empty());
    web.ok(&format!("mirror @/api/ copy + {flag}"));
    assert_copy(&web.it, 1);
}
