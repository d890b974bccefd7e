use std::process::Command;

use crate::support::*;

/// Signs its input with the key `ed`. `npamp sign` refuses DSSE input, so it suits only `sign`.
const RAW: &str = "cat >in && cat \"$(npamp sign in --key ed.key.pem)\"";
const COMMANDS: [&str; 3] = ["sign api", "publish api --name api", "bind api --key ml.pub.pem"];

fn signing(it: &Sandbox, line: &str, script: &str) -> Command {
    let mut command = it.command(line);
    command.args(["--signer-key", "ed.pub.pem", "--signer", script]);
    command
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_command_signs_beside_a_key() {
    let it = sandbox();
    Run::of(&mut signing(&it, "sign api --key ml.key.pem", RAW)).expect(0, "");
    it.ok(&format!("verify api {TRUST}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_faulty_signer_is_explained_without_its_command_and_changes_nothing() {
    let it = sandbox();
    publish(&it, "api", 1);
    it.ok("keygen --alg ed25519 --out other");
    let foreign = format!("cat {}", it.ok("sign other.pub.pem --key other.key.pem").stdout.trim());
    let before = snapshot(&it.path("api"));
    for command in COMMANDS {
        for (script, cause) in [
            ("head -c 64 /dev/zero; exit 3", "the signer failed: it ended with exit status: 3"),
            ("no-such-signer", "exit status: 127"),
            ("yes hunter2", "more than the 64 octets"),
            ("echo hunter2", "gave 8 octets, but a raw ed25519 signature has 64"),
            (&foreign, "does not verify with the key"),
        ] {
            let script = format!("PIN=hunter2; {script}");
            let run = Run::of(&mut signing(&it, &format!("{command} --log trace"), &script));
            assert!(!run.expect(1, cause).stderr.contains("hunter2"));
            assert_eq!(snapshot(&it.path("api")), before, "{command}: {script}");
        }
    }
}

#[test]
fn nothing_is_written_until_every_signature_is_in_hand() {
    let it = sandbox();
    let before = snapshot(&it.path("api"));
    for (line, script) in [
        ("sign api", &format!("[ ! -e in ] && {RAW}")[..]),
        ("sign api --key ml.key.pem", "false"),
        ("publish api --name api --key ml.key.pem", "false"),
    ] {
        Run::of(&mut signing(&it, line, script)).expect(1, "the signer failed");
        let mut after = snapshot(&it.path("api"));
        after.remove(&it.path("api/.npamp-lock"));
        assert_eq!(after, before, "{line}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_signer_that_hangs_is_killed_with_all_that_it_started() {
    let it = sandbox();
    for start in ["trap '' TERM", "exec >&-"] {
        let script = format!("{start}; sleep 100 2>&- & echo $! >pid; wait");
        Run::of(&mut signing(&it, "sign api --signer-timeout 1", &script))
            .expect(1, "did not finish within 1s");
        assert!(!it.read("pid").is_empty() && soon(|| has_ended(&it, "pid")));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_signer_ends_when_npamp_is_killed() {
    let it = sandbox();
    let npamp = Daemon::start(&mut signing(&it, "sign api", "sleep 100 & echo $! >pid; wait"));
    assert!(soon(|| it.read("pid").ends_with('\n')));
    drop(npamp);
    assert!(soon(|| has_ended(&it, "pid")));
}

#[test]
fn each_signer_needs_its_key() {
    let it = sandbox();
    it.exits(2, "--key", "sign api");
    it.exits(2, "--root", "bind api --key ml.pub.pem");
    it.exits(2, "--signer <COMMAND>", "sign api --key ed.key.pem --signer-key ed.pub.pem");
    for line in ["--signer hunter2", "--signer hunter2 --signer b --signer-key ed.pub.pem"] {
        let run = it.exits(2, "--signer-key", &format!("sign api {line}"));
        assert!(!run.stderr.contains("hunter2"));
    }
}

#[test]
#[ignore = "needs OpenSSL 3.5 or later"]
fn two_commands_sign_one_release() {
    let it = sandbox();
    let mut publish = it.command("publish api --name api");
    for key in ["ed", "ml"] {
        let script = format!("openssl pkeyutl -sign -rawin -inkey {key}.key.pem -in /dev/stdin");
        publish.args(["--signer", &script, "--signer-key", &format!("{key}.pub.pem")]);
    }
    Run::of(&mut publish).expect(0, "");
    it.ok(&format!("verify api {TRUST} --release api"));
}

#[test]
#[ignore = "needs SoftHSM, OpenSC, and Python with python-pkcs11"]
fn a_key_that_never_leaves_softhsm_signs_a_release_and_a_binding() {
    const TOOL: &str = "pkcs11-tool --module /usr/lib/softhsm/libsofthsm2.so --token-label npamp";
    let it = sandbox();
    it.write("tokens/.keep", "");
    it.write("hsm.conf", format!("directories.tokendir = {}\n", it.path("tokens").display()));
    let hsm = |command: &mut Command, pin| {
        Run::of(command.env("SOFTHSM2_CONF", it.path("hsm.conf")).env("PIN", pin))
    };
    let shell = |script: &str| hsm(it.program("sh", "-ec").arg(script), "pin-7391").expect(0, "");
    shell("softhsm2-util --init-token --free --label npamp --pin $PIN --so-pin so-pin");
    let made = shell(&format!(
        "{TOOL} --pin env:PIN --keypairgen --key-type EC:edwards25519 --id 01 --usage-sign"
    ));
    assert!(made.stdout.contains("never extractable"), "{}", made.stdout);
    shell(&format!("{TOOL} --read-object --type pubkey --id 01 -o ed.pub.pem"));

    let manual = include_str!("../../../../../docs/guides/keys.md");
    it.write("sign.py", manual.split_once("```python\n").unwrap().1.split_once("```").unwrap().0);
    // So many sources make a message that is too long for pkcs11-tool.
    let mut sources = Vec::new();
    for id in 0..30 {
        it.write(&format!("big/{id}.yaml"), format!("a: {id}\n"));
        sources.push(serde_json::json!({"id": id.to_string(), "path": format!("{id}.yaml")}));
    }
    it.write("big/agents.json", serde_json::json!({"sources": sources}).to_string());
    let mut publish = signing(&it, "publish big --name big", "python3 sign.py");
    hsm(&mut publish, "wrong-pin").expect(1, "the signer failed");
    assert!(!it.path("big/agents.json.release.json").exists());
    hsm(&mut publish, "pin-7391").expect(0, "signed release");
    it.ok("verify big --trust ed.pub.pem --release big");

    it.ok("keygen --alg ed25519 --out working");
    let script = format!("{TOOL} --pin env:PIN --sign --mechanism EDDSA --id 01");
    hsm(&mut signing(&it, "bind api --key working.pub.pem", &script), "pin-7391").expect(0, "");
    it.ok("publish api --name api --key working.key.pem");
    it.ok("verify api --trust ed.pub.pem --release api");
}
