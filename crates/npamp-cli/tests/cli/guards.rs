//! Trust inputs never fail open, and secrets never show.

use crate::support::*;

#[test]
fn an_empty_guard_is_an_error_that_names_it_and_any_other_variable_is_unset() {
    let it = sandbox();
    let server = it.serve("serve api");
    let get = format!("get {}", server.locator);
    for (variable, line) in [
        ("NPAMP_TRUST", &get[..]),
        ("NPAMP_TRUST", "verify api"),
        ("NPAMP_RELEASE", &get),
        ("NPAMP_TLS_CA", &get),
        ("NPAMP_ALLOW", "serve api"),
        ("NPAMP_ALLOW", "receive inbox"),
    ] {
        for empty in ["", " \r"] {
            let run = Run::of(it.command(line).env(variable, empty));
            assert_eq!(run.expect(2, &format!("{variable} is set, but empty")).stdout, "");
        }
    }
    let others = [
        "NPAMP_TIMEOUT",
        "NPAMP_LOG",
        "NPAMP_IDENTITY",
        "NPAMP_MAPPING",
        "NPAMP_THRESHOLD",
        "NPAMP_ALLOW",
    ];
    let run = Run::of(it.command(&get).envs(others.map(|variable| (variable, ""))));
    assert_eq!(run.expect(0, "").stdout, manifest(1));
    Run::of(it.command(&format!("{get} {TRUST}")).env("NPAMP_TRUST", "")).expect(5, "0 of the 2");
}

#[test]
fn a_private_key_in_place_of_a_path_is_never_shown() {
    let it = sandbox();
    let pem = it.read("ed.key.pem");
    let body = pem.lines().nth(1).unwrap();
    let is_hidden = |run: &Run| !run.stdout.contains(body) && !run.stderr.contains(body);
    for secret in [&pem[..], body] {
        for line in [
            "publish api --name api --key",
            "verify api --trust",
            "id",
            "serve api --max-size",
            "unknown",
        ] {
            assert!(
                is_hidden(&Run::of(it.command(line).arg(secret)).expect(2, "holds a private key")),
                "{line}"
            );
        }
        for variable in ["NPAMP_IDENTITY", "NPAMP_SIGN", "NPAMP_TLS_KEY", "NPAMP_PATH", "NPAMP_LOG"]
        {
            let run = |line| Run::of(it.command(line).env(variable, secret));
            assert!(is_hidden(&run("serve").expect(2, "")), "{variable}");
            assert!(is_hidden(&run("serve --help").expect(0, "")), "{variable}");
        }
        Run::of(it.command("id").env("NPAMP_IDENTITY", secret))
            .expect(2, "NPAMP_IDENTITY holds a private key");
    }
}

#[test]
fn a_file_of_several_keys_is_refused_by_name() {
    let it = sandbox();
    publish(&it, "api", 1);
    for half in ["pub", "key"] {
        it.write(
            &format!("both.{half}.pem"),
            ["ed", "ml"].map(|alg| it.read(&format!("{alg}.{half}.pem"))).concat(),
        );
    }
    for line in
        ["verify api --trust both.pub.pem", "sign api --key both.key.pem", "id both.pub.pem"]
    {
        it.exits(1, "both.", line).expect(1, "holds 2 keys");
    }
    let [certificate, key] = npamp_testkit::raw::certificate();
    it.write("tls.pem", certificate);
    it.write("tls.key", key + &it.read("ed.key.pem"));
    it.exits(1, "several keys", "serve api --tls-cert tls.pem --tls-key tls.key");
}

#[test]
fn a_file_named_by_mistake_is_neither_shown_served_nor_stored() {
    let it = sandbox();
    it.ok("mirror api copy");
    let good = snapshot(&it.path("copy"));
    it.write("locator", &it.serve("serve api").locator);
    for line in
        ["get ed.key.pem", "mirror ed.key.pem copy", "serve ed.key.pem", "export ed.key.pem out"]
    {
        assert_eq!(it.exits(1, "is a private key", line).stdout, "");
    }
    for line in ["mirror locator copy", "watch locator --dir copy"] {
        it.exits(2, "$(cat FILE)", line);
    }
    it.exits(2, "no file or folder has its name", "mirror 127.0.0.1:7443 copy");
    assert!(snapshot(&it.path("copy")) == good);
}

#[test]
fn a_time_may_have_an_offset_or_be_in_utc() {
    let it = sandbox();
    for time in [
        "2030-01-01T02:00:00+02:00",
        "2029-12-31t19:30:00.5-04:30",
        "2030-01-01 00:00:00",
        "2030-01-01T00:00:00",
        "2030-01-01 00:00:00Z",
    ] {
        let publish = &mut it.command("publish api --name api --key ed.key.pem --expires");
        Run::of(publish.arg(time)).expect(0, "valid until 2030-01-01T00:00:00Z");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_pipe_may_give_a_key_but_cannot_outlast_the_timeout() {
    let it = sandbox();
    let shell = |script: &str| Run::of(it.program("sh", "-ec").arg(script));
    for half in ["pub", "key"] {
        let piped = shell(&format!("cat ed.{half}.pem | npamp id /dev/stdin"));
        assert_eq!(piped.stdout.trim(), id(&it, "ed.pub.pem"));
    }
    shell("mkfifo pipe").expect(0, "");
    for flag in ["--trust", "--identity", "--tls-ca", "-o"] {
        it.exits(1, "the time limit", &format!("get api {flag} pipe --timeout 0.3"));
    }
}
