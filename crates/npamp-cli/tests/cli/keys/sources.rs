use std::fs::File;

use super::with;
use crate::support::*;

fn fed(it: &Sandbox, file: &str, line: &str) -> Run {
    Run::of(it.command(line).stdin(File::open(it.path(file)).unwrap()))
}

#[test]
fn a_key_comes_from_a_variable_or_standard_input() {
    let it = sandbox();
    let [private, public] = ["ed.key.pem", "ed.pub.pem"].map(|file| it.read(file));
    let saved = format!("\u{feff}{}", private.replace('\n', "\r\n"));
    let keys = [("KEY", &saved[..]), ("PUB", public.trim_end())];
    let handle = it.ok("id ed.pub.pem").stdout;
    for line in ["id env:KEY", "id env:PUB", "id --identity env:KEY"] {
        assert_eq!(with(&it, &keys, line).expect(0, "").stdout, handle);
    }
    assert_eq!(fed(&it, "ed.key.pem", "id -").stdout, handle);

    let mut publish = it.command("publish api --name api --key env:KEY --key -");
    Run::of(publish.envs(keys).stdin(File::open(it.path("ml.key.pem")).unwrap())).expect(0, "");
    it.ok(&format!("verify api {TRUST} --release api"));
    with(&it, &keys, "verify api --trust env:PUB --release api").expect(0, "");
    fed(&it, "ml.pub.pem", "verify api --trust - --release api").expect(0, "");

    it.ok("keygen --alg ed25519 --out other");
    fed(&it, "other.pub.pem", "verify api --trust -").expect(5, "not trusted");
    with(&it, &keys, "bind api --root env:KEY --key other.pub.pem").expect(0, "signs for");
}

#[test]
fn a_server_takes_its_keys_from_variables() {
    let it = sandbox();
    let [certificate, tls_key] = npamp_testkit::raw::certificate();
    it.write("tls.pem", certificate);
    let mut serve = it.command("serve api --tls-cert tls.pem --tls-key env:TLS");
    let between = if cfg!(windows) { ';' } else { ':' };
    serve
        .env("NPAMP_SIGN", format!("env:KEY{between}ml.key.pem"))
        .env("KEY", it.read("ed.key.pem"));
    let server = Daemon::server(serve.env("TLS", tls_key));
    let trust = [
        ("NPAMP_TRUST", &format!("ed.pub.pem{between}env:PUB")[..]),
        ("PUB", &it.read("ml.pub.pem")),
    ];
    let got = with(&it, &trust, &format!("get {} --json -o out", server.locator)).expect(0, "");
    for key in ["ed.pub.pem", "ml.pub.pem"] {
        assert!(got.stdout.contains(&id(&it, key)), "{}", got.stdout);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a variable of over 32 KiB")]
fn a_source_without_a_key_is_named_and_its_value_is_not_shown() {
    let it = sandbox();
    let before = snapshot(&it.path("api"));
    it.exits(1, "the variable KEY is not set", "sign api --key env:KEY");
    it.exits(1, "the variable PUB is not set", "verify api --trust env:PUB");
    with(&it, &[("KEY", " \n")], "sign api --key env:KEY").expect(1, "the variable KEY is empty");
    it.exits(1, "standard input is empty", "sign api --key -");
    fed(&it, "ed.key.pem", "sign api --key - --key -").expect(1, "- is given twice");
    let large = "x".repeat(65 << 10);
    with(&it, &[("KEY", &large)], "sign api --key env:KEY").expect(1, "env:KEY passes the size");

    let wrong = with(&it, &[("KEY", "hunter2")], "sign api --key env:KEY");
    assert!(!wrong.expect(1, "env:KEY: this is not a PEM key").stderr.contains("hunter2"));
    let expanded = it.exits(1, "a variable's name", "sign api --key env:hunter2+=");
    assert!(!expanded.stderr.contains("hunter2"));
    assert_eq!(snapshot(&it.path("api")), before);
}

#[test]
fn a_file_with_such_a_name_is_reached_by_its_path() {
    let it = sandbox();
    for name in ["-", "env:x"] {
        it.write(name, it.read("ed.pub.pem"));
        assert_eq!(id(&it, &format!("./{name}")), id(&it, "ed.pub.pem"));
        it.exits(1, "gives no key", &format!("id {name}"));
    }
}

#[test]
fn a_pin_keeps_a_handle_and_never_reads_a_variable_or_standard_input() {
    let it = sandbox();
    publish(&it, "api", 1);
    let public = it.read("ed.pub.pem");
    with(&it, &[("PUB", &public)], "add api api --trust env:PUB").expect(0, "");
    let manifest = it.read("npamp.toml");
    for name in ["env:PUB", "-"] {
        it.write("npamp.toml", manifest.replace(&id(&it, "ed.pub.pem"), name));
        let mut diff = it.command("diff");
        diff.env("PUB", &public).stdin(File::open(it.path("ed.pub.pem")).unwrap());
        let run = Run::of(&mut diff);
        assert!(run.status != Some(0) && run.stderr.contains("must be a key's handle"), "{run:?}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn no_other_program_inherits_the_passphrase_or_a_key() {
    let it = sandbox();
    let key = it.read("ed.key.pem");
    let variables = [
        ("NPAMP_PASSPHRASE", "hunter2"),
        ("KEY", &key),
        ("NPAMP_SIGN", "ml.key.pem:env:UNREAD"),
        ("UNREAD", &key),
        ("PIN", "1234"),
    ];
    let check = |file: &str| {
        assert!(soon(|| it.read(file).contains("PIN=1234")), "{file}");
        let seen = it.read(file);
        assert!(!seen.contains("hunter2") && !seen.contains("PRIVATE KEY"), "{file}: {seen}");
    };
    let mut sign = it.command("sign api --key env:KEY --signer-key ml.pub.pem --signer env>signer");
    Run::of(sign.envs(variables)).expect(1, "the signer gave 0 octets");
    check("signer");

    let mut capture =
        it.command("mcp capture --env PIN --env KEY --env NPAMP_PASSPHRASE -- sh -c env>server");
    Run::of(capture.envs(variables).env("NPAMP_IDENTITY", "env:KEY"));
    check("server");

    let mut watch =
        it.command("watch api -o copy --identity env:KEY --gate env>gate --exec env>exec");
    let _watch = Daemon::start(watch.envs(variables));
    check("exec");
    write_api(&it, "api", 2);
    check("gate");
}
