use std::io::Write;
use std::process::Stdio;

use super::{PASSPHRASE, unlocked, with};
use crate::support::*;

#[test]
fn an_encrypted_key_signs_with_its_passphrase_only() {
    let it = sandbox();
    for alg in ["ed25519", "ml-dsa-87"] {
        let made =
            unlocked(&it, &format!("keygen --alg {alg} --out {alg} --encrypt")).expect(0, "");
        let pem = it.read(&format!("{alg}.key.pem"));
        assert!(pem.starts_with("-----BEGIN ENCRYPTED PRIVATE KEY-----"));
        assert_eq!(unlocked(&it, &format!("id {alg}.key.pem")).stdout, made.stdout);

        let before = snapshot(&it.path("api"));
        let publish = format!("publish api --name api --key {alg}.key.pem");
        it.exits(1, "put the passphrase in NPAMP_PASSPHRASE", &publish);
        for (passphrase, cause) in [
            ("hunter2", "the passphrase is wrong"),
            ("", "NPAMP_PASSPHRASE is set, but empty"),
            ("hunter2\r", "has a line ending"),
        ] {
            let run = with(&it, &[("NPAMP_PASSPHRASE", passphrase)], &publish).expect(1, cause);
            assert!(!run.stderr.contains("hunter2"));
        }
        assert_eq!(snapshot(&it.path("api")), before);

        let variables = [("NPAMP_PASSPHRASE", PASSPHRASE), ("KEY", &pem)];
        with(&it, &variables, "publish api --name api --key env:KEY").expect(0, "");
        it.ok(&format!("verify api --trust {alg}.pub.pem --release api"));
    }
}

#[test]
fn no_key_is_made_without_a_usable_passphrase() {
    let it = sandbox();
    let keygen = "keygen --alg ed25519 --out new --encrypt";
    it.exits(1, "--encrypt needs a passphrase", keygen);
    for passphrase in ["", "a\n", "\u{feff}a"] {
        with(&it, &[("NPAMP_PASSPHRASE", passphrase)], keygen).expect(1, "NPAMP_PASSPHRASE");
    }
    assert!(!it.path("new.key.pem").exists() && !it.path("new.pub.pem").exists());
}

/// Runs `npamp` on a terminal, and types each answer once it is asked for and echo is off.
fn at_a_terminal(it: &Sandbox, line: &str, dialogue: &[(&str, &str)]) -> (Option<i32>, String) {
    let screen = std::fs::File::create(it.path("screen")).unwrap();
    let mut script = it.program("script", "-qefc");
    script.arg(format!("tty >tty; npamp {line}")).arg("/dev/null");
    let mut terminal = Daemon::start(script.stdin(Stdio::piped()).stdout(screen));
    let mut keyboard = terminal.child.stdin.take().unwrap();
    let settings = || Run::of(&mut it.program("stty", &format!("-a -F {}", it.read("tty")))).stdout;
    for (prompt, answer) in dialogue {
        let is_asked = || it.read("screen").contains(prompt) && settings().contains("-echo ");
        assert!(soon(is_asked), "{}", it.read("screen"));
        writeln!(keyboard, "{answer}").unwrap();
    }
    assert!(soon(|| terminal.child.try_wait().unwrap().is_some()), "{}", it.read("screen"));
    (terminal.child.wait().unwrap().code(), it.read("screen"))
}

#[test]
#[ignore = "needs script, from util-linux"]
fn the_terminal_is_asked_twice_for_a_new_key_and_shows_no_passphrase() {
    let it = sandbox();
    let keygen = "keygen --alg ed25519 --out new --encrypt";
    let (status, screen) = at_a_terminal(&it, keygen, &[("New", "")]);
    assert!(status == Some(1) && screen.contains("the passphrase is empty"), "{screen}");
    let (status, screen) = at_a_terminal(&it, keygen, &[("New", PASSPHRASE), ("again", "other")]);
    assert!(status == Some(1) && screen.contains("differ"), "{screen}");
    assert!(!it.path("new.key.pem").exists());

    let (status, screen) =
        at_a_terminal(&it, keygen, &[("New", PASSPHRASE), ("again", PASSPHRASE)]);
    assert!(status == Some(0) && !screen.contains(PASSPHRASE), "{screen}");
    let (_, screen) = at_a_terminal(&it, "id new.key.pem", &[("for new.key.pem", PASSPHRASE)]);
    assert!(screen.contains(&id(&it, "new.pub.pem")), "{screen}");
    unlocked(&it, "id new.key.pem").expect(0, "");
}

#[test]
#[ignore = "needs OpenSSL 3.5 or later"]
fn openssl_and_npamp_read_each_others_encrypted_keys() {
    let it = sandbox();
    let openssl = |line: &str| {
        Run::of(it.program("openssl", line).env("PASS", PASSPHRASE)).expect(0, "").stdout
    };
    for alg in ["ed25519", "ml-dsa-87"] {
        unlocked(&it, &format!("keygen --alg {alg} --out {alg} --encrypt")).expect(0, "");
        let public = openssl(&format!("pkey -in {alg}.key.pem -passin env:PASS -pubout"));
        assert_eq!(public, it.read(&format!("{alg}.pub.pem")));

        openssl(&format!("genpkey -algorithm {alg} -out plain.pem"));
        for how in [
            "pkcs8 -topk8",
            "pkcs8 -topk8 -scrypt",
            "pkcs8 -topk8 -v2 aes-128-cbc -v2prf hmacWithSHA512",
            "pkey -aes256",
        ] {
            openssl(&format!("{how} -in plain.pem -passout env:PASS -out their.pem"));
            let read = unlocked(&it, "id their.pem").expect(0, "");
            assert_eq!(read.stdout.trim(), id(&it, "plain.pem"), "{how}");
        }
        for how in ["-v2 des3", "-v1 PBE-SHA1-3DES", "-v2 aes-256-cbc -v2prf hmacWithSHA1"] {
            openssl(&format!("pkcs8 -topk8 {how} -in plain.pem -passout env:PASS -out old.pem"));
            unlocked(&it, "id old.pem").expect(1, "is not AES with scrypt or PBKDF2 over SHA-2");
        }
    }
}
