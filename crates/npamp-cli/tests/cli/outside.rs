//! Checks against other programs. `.ci/run` installs them, and runs these.

use std::process::Stdio;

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
fn injecting(
    it: &Sandbox,
    (call, nth, fault): (&str, u32, &str),
    line: &str,
) -> std::process::Command {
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
                    let succeeded = if line.starts_with("receive") {
                        push_main(it, &mut command)
                    } else {
                        Run::of(&mut command).status == Some(0)
                    };
                    outcomes.push(writers.check_after(&line));
                    if succeeded {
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

/// Pushes the new agents.json without its sources, which is one set.
fn push_main(it: &Sandbox, receiver: &mut std::process::Command) -> bool {
    it.write("lone/agents.json", manifest(2));
    let mut receiver = Daemon::start(receiver.stdout(Stdio::piped()));
    let mut locator = String::new();
    std::io::BufRead::read_line(
        &mut std::io::BufReader::new(receiver.child.stdout.take().unwrap()),
        &mut locator,
    )
    .unwrap();
    Run::of(&mut it.command(&format!("push lone {locator} {SIGN}"))).status == Some(0)
}

#[test]
#[ignore = "needs SeaweedFS and HAProxy"]
fn replicas_on_s3_survive_a_replica_and_the_store() {
    let it = sandbox();
    let [s3, master, volume, filer, s3_grpc, master_grpc, volume_grpc, filer_grpc, front] =
        [(); 9].map(|()| free_port());
    it.write("s3.json", r#"{"identities":[{"name":"t","credentials":[{"accessKey":"test","secretKey":"test"}],"actions":["Admin","Read","Write","List"]}]}"#);
    it.write("weed/.keep", "");
    let store = Daemon::start(it.program("weed", &format!(
        "server -dir=weed -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=16 -volume.max=64 -s3 -s3.config=s3.json -s3.port.iceberg=0 \
         -s3.port={s3} -master.port={master} -volume.port={volume} -filer.port={filer} \
         -s3.port.grpc={s3_grpc} -master.port.grpc={master_grpc} -volume.port.grpc={volume_grpc} -filer.port.grpc={filer_grpc}"
    )).stdout(Stdio::null()));
    let npamp = |line: &str| {
        let mut command = it.command(line);
        command.env("AWS_ENDPOINT", format!("http://127.0.0.1:{s3}"));
        command
    };
    let curl = |arguments: &str| {
        Run::of(&mut it.program("curl", &format!("-fsS -m 20 --aws-sigv4 aws:amz:us-east-1:s3 -u test:test -H x-amz-content-sha256:UNSIGNED-PAYLOAD -X PUT {arguments}"))).status == Some(0)
    };
    assert!(soon(|| curl(&format!("http://127.0.0.1:{s3}/docs"))), "{}", store.log());
    let upload = |name: &str, version| {
        write_api(&it, name, version);
        Run::of(&mut npamp(&format!(
            "publish {name} --name {name} {KEYS} --upload s3://docs/apis/{name}"
        )))
    };
    assert!(soon(|| upload("warm", 1).status == Some(0)), "{}", store.log());
    upload("cold", 1).expect(0, "uploaded");
    // More than one page of a listing comes before both entries.
    assert!(curl(&format!("http://127.0.0.1:{s3}/docs/apis/a/[1-1100] -d x")));

    it.ok("keygen --alg ed25519 --out replica");
    let replica = || {
        Daemon::server(&mut npamp(
            "serve s3://docs/apis --identity replica.key.pem --binding-tag 0x1d0c --protocol-id 0x42 --poll 0.3",
        ))
    };
    let (first, second) = (replica(), replica());
    it.write("haproxy.cfg", format!(
        "defaults\n mode tcp\n timeout connect 1s\n timeout client 30s\n timeout server 30s\n retries 3\n option redispatch 1\n\
         listen npamp\n bind 127.0.0.1:{front}\n server first {} check\n server second {} check\n",
        first.address(), second.address()
    ));
    let _balancer = Daemon::start(&mut it.program("haproxy", "-db -f haproxy.cfg"));
    let balanced =
        first.locator.replace(&first.address().to_string(), &format!("127.0.0.1:{front}"));
    let get = |name: &str| {
        Run::of(&mut it.command(&format!(
            "get {} {TRUST} --release {name}",
            balanced.replace('?', &format!("/{name}?"))
        )))
    };
    let all_give = |version| (0..10).all(|_| get("warm").stdout == manifest(version));
    assert!(soon(|| get("warm").status == Some(0)) && all_give(1));
    assert_eq!(it.ok(&format!("ls {balanced}")).stdout.matches("entry\t").count(), 2);
    upload("warm", 2).expect(0, "uploaded");
    assert!(soon(|| all_give(2)));

    drop(first);
    assert!(all_give(2));
    drop(store);
    second.await_log("only what is cached is served");
    assert!(all_give(2));
    get("cold").expect(4, "NotDelivered");
}
