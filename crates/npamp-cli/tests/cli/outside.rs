//! Checks against other programs. `.ci/run` installs them, and runs these.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::crash::Writers;
use crate::support::*;

#[test]
#[ignore = "needs OpenSSL 3.5 or later"]
fn openssl_and_npamp_read_each_others_keys_and_signatures() {
    let it = sandbox();
    let openssl = |line: &str| Run::of(&mut it.program("openssl", line)).expect(0, "").stdout;
    let forms = ["seed-only", "priv-only", "seed-priv"]
        .map(|form| ("ml", "ml-dsa-87", format!("-provparam ml-dsa.output_formats={form}")));
    for (ours, alg, form) in forms.into_iter().chain([("ed", "ed25519", String::new())]) {
        let signature = it.ok(&format!("sign api/a.yaml --key {ours}.key.pem")).stdout;
        openssl(&format!(
            "pkeyutl -verify -rawin -pubin -inkey {ours}.pub.pem -in api/a.yaml -sigfile {signature}"
        ));
        assert_eq!(
            openssl(&format!("pkey -in {ours}.key.pem -pubout")),
            it.read(&format!("{ours}.pub.pem"))
        );

        openssl(&format!("genpkey -algorithm {alg} {form} -out their.key.pem"));
        openssl("pkey -in their.key.pem -pubout -out their.pub.pem");
        openssl(&format!(
            "pkeyutl -sign -rawin -inkey their.key.pem -in api/agents.json -out api/agents.json.{alg}.sig"
        ));
        it.against("api", "get @ --trust their.pub.pem");
        let signature = it.ok("sign api/b.yaml --key their.key.pem").stdout;
        openssl(&format!(
            "pkeyutl -verify -rawin -pubin -inkey their.pub.pem -in api/b.yaml -sigfile {signature}"
        ));
    }
}

#[test]
#[ignore = "needs Python with securesystemslib"]
fn securesystemslib_verifies_our_envelope() {
    const SCRIPT: &str = "
import json, sys
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey
envelope = Envelope.from_dict(json.load(open('api/agents.json.release.json')))
key = SSlibKey.from_crypto(load_pem_public_key(open('ed.pub.pem', 'rb').read()), sys.argv[1])
envelope.payload += sys.argv[2].encode()
envelope.verify([key], 1)
print(json.loads(envelope.payload)['predicate']['name'])";
    let it = sandbox();
    publish(&it, "api", 1);
    let verify = |appended| {
        Run::of(it.program("python3", "-c").args([SCRIPT, &id(&it, "ed.pub.pem"), appended]))
    };
    assert_eq!(verify("").expect(0, "").stdout, "api\n");
    verify(" ").expect(1, "VerificationError");
}

const CHANGES: [&str; 7] =
    ["write", "fsync", "mkdir", "rename", "renameat", "renameat2", "unlinkat"];

/// `npamp`, with `fault` in place of each thread's `nth` call of one kind.
fn injecting(it: &Sandbox, (call, nth, fault): (&str, u32, &str), line: &str) -> Command {
    it.program(
        "strace",
        &format!(
            "-D -f -o /dev/null -e trace=?{call} -e inject=?{call}:{fault}:when={nth} npamp {line}"
        ),
    )
}

#[test]
#[ignore = "needs strace"]
fn a_kill_or_a_full_disk_at_each_system_call_leaves_no_mix() {
    let writers = Writers::new();
    let it = &writers.it;
    for fault in ["signal=KILL", "error=ENOSPC"] {
        for line in
            writers.lines().into_iter().chain([format!("receive copy --allow {}", id(it, ""))])
        {
            let mut outcomes = Vec::new();
            for call in CHANGES {
                for nth in 1..40 {
                    writers.reset();
                    let mut command = injecting(it, (call, nth, fault), &line);
                    // Threads wake each other by `write` too. No disk can fail that, but strace does.
                    let may_hang = (call, fault) == ("write", "error=ENOSPC");
                    let patience = Duration::from_secs(if may_hang { 2 } else { 60 });
                    let succeeded = if line.starts_with("receive") {
                        push(it, &mut command, patience)
                    } else {
                        succeeds(&mut command, patience)
                    };
                    assert!(
                        succeeded.is_some() || may_hang,
                        "{fault} at {call} {nth} hangs {line}"
                    );
                    outcomes.push(writers.check());
                    if succeeded == Some(true) {
                        break;
                    }
                }
            }
            assert!(
                outcomes.len() > CHANGES.len()
                    && outcomes.contains(&true)
                    && outcomes.contains(&false),
                "{fault} {line}"
            );
        }
    }
}

/// `None` if it had to be killed.
fn succeeds(command: &mut Command, patience: Duration) -> Option<bool> {
    let mut running = Daemon::start(command.stdout(Stdio::null()));
    let started = Instant::now();
    while started.elapsed() < patience {
        if let Some(status) = running.child.try_wait().unwrap() {
            return Some(status.success());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    None
}

/// Pushes the new release, whose sources wait for its main document.
fn push(it: &Sandbox, receiver: &mut Command, patience: Duration) -> Option<bool> {
    let mut receiver = Daemon::start(receiver.stdout(Stdio::piped()));
    let output = BufReader::new(receiver.child.stdout.take().unwrap());
    let (sender, first_line) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(output.lines().next()));
    let Some(Ok(locator)) = first_line.recv_timeout(patience).ok()? else { return Some(false) };
    succeeds(&mut it.command(&format!("push api {locator}")), patience)
}
