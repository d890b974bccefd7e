use npamp_testkit::raw;

use crate::support::*;

#[test]
#[cfg_attr(windows, ignore = "Wine cannot run QUIC")]
fn every_downgrade_exits_3() {
    let it = sandbox();
    for (server, client) in [
        ("--generation 2", "--generation 3"),
        ("--generation 3", "--generation 2"),
        ("--generation 2", "--min-profile high"),
        ("", "--min-profile sovereign"),
        ("", "--min-profile high --generation 2"),
        ("--min-profile high", ""),
        ("--min-profile high", "--generation 2"),
        ("--min-profile sovereign", ""),
        ("--min-profile sovereign", "--min-profile high --identity ed.key.pem"),
        ("--min-profile high --identity ed.key.pem", "--min-profile sovereign"),
    ] {
        for transport in ["", "--quic"] {
            let server = it.serve(&format!("serve api {server} {transport}"));
            let stripped: Vec<_> =
                server.locator.split('&').filter(|pair| !pair.starts_with("min-profile")).collect();
            it.exits(3, "next: ", &format!("get {} {client}", stripped.join("&")));
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "Wine cannot run QUIC")]
fn the_best_generation_is_chosen_and_an_identity_is_made_when_needed() {
    let it = sandbox();
    for (flags, expected, has_ml_dsa) in [
        ("", ["n-pamp/3", "standard", "tcp"], false),
        ("--generation 2 --quic", ["n-pamp/2", "standard", "quic"], false),
        ("--min-profile sovereign", ["n-pamp/3", "sovereign", "tcp"], true),
    ] {
        let report = it.against(&format!("api {flags}"), "get @ --json").json();
        assert_eq!(
            ["generation", "profile", "transport"].map(|field| report[field].as_str().unwrap()),
            expected
        );
        assert_eq!(it.path("home/identity.ml-dsa-87.key.pem").exists(), has_ml_dsa);
    }
}

#[test]
fn blocked_udp_falls_back_to_tcp_and_says_so() {
    let it = sandbox();
    let server = it.serve("serve api");
    let _silent = std::net::UdpSocket::bind(server.address());
    let run =
        it.exits(0, "falls back to TCP", &format!("get {}&transport=quic --json", server.locator));
    assert_eq!(run.json()["transport"], "tcp");
}

#[test]
fn a_ca_requires_the_operators_certificate() {
    let it = sandbox();
    let (certified, throwaway) = (it.serve_raw("serve api"), it.serve("serve api"));
    it.write("ca.pem", format!("\u{feff}{}", raw::certificate()[0].replace('\n', "\r\n")));
    it.ok(&format!("get {} --tls-ca ca.pem", certified.locator));
    it.exits(3, "TLS handshake failed", &format!("get {} --tls-ca ca.pem", throwaway.locator));
}

#[test]
fn allow_refuses_every_other_peer() {
    let it = sandbox();
    let server = it.serve(&format!("serve api --allow {}", id(&it, "ed.pub.pem")));
    for generation in [2, 3] {
        let get = format!("get {} --generation {generation}", server.locator);
        it.ok(&format!("{get} --identity ed.key.pem"));
        it.exits(3, "refused the association", &get);
    }
}

#[test]
fn connection_and_idle_limits_are_named() {
    let it = sandbox();
    for (flag, name) in [
        ("--max-connections", "the connection limit of 1"),
        ("--max-per-address", "per-address connection limit of 1"),
    ] {
        let server = it.serve_raw(&format!("serve api {flag} 1"));
        let held = raw::Raw::connect(server.address()).unwrap().establish().unwrap();
        it.exits(3, "", &format!("get {}", server.locator));
        server.await_log(name);
        drop(held);
        assert!(soon(
            || Run::of(&mut it.command(&format!("get {}", server.locator))).status == Some(0)
        ));
    }
    let server = it.serve_raw("serve api --idle-timeout 1");
    let _idle = raw::Raw::connect(server.address()).unwrap().establish().unwrap();
    server.await_log("the idle limit");
}
