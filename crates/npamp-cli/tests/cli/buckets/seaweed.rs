//! Against a real store. `.ci/run` installs it, and runs these.

use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::support::*;

/// SeaweedFS with the bucket `docs`, which anyone may read. The key `blind` may not list it.
struct Seaweed {
    daemon: Daemon,
    address: SocketAddr,
    /// It adds no fault, and spares clients the connections on which SeaweedFS stalls.
    front: S3,
}

impl Seaweed {
    fn start(it: &Sandbox) -> Self {
        let [s3, master, volume, filer, s3_grpc, master_grpc, volume_grpc, filer_grpc] =
            [(); 8].map(|()| free_port());
        it.write("s3.json", r#"{"identities":[
            {"name":"t","credentials":[{"accessKey":"test","secretKey":"test"}],"actions":["Admin","Read","Write","List"]},
            {"name":"b","credentials":[{"accessKey":"blind","secretKey":"test"}],"actions":["Read","Write"]},
            {"name":"anonymous","actions":["Read:docs"]}]}"#);
        it.write("weed/.keep", "");
        let daemon = Daemon::start(it.program("weed", &format!(
            "server -dir=weed -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=16 -volume.max=64 -s3 -s3.config=s3.json -s3.port.iceberg=0 \
             -s3.port={s3} -master.port={master} -volume.port={volume} -filer.port={filer} \
             -s3.port.grpc={s3_grpc} -master.port.grpc={master_grpc} -volume.port.grpc={volume_grpc} -filer.port.grpc={filer_grpc}"
        )).stdout(Stdio::null()));
        let address = ([127, 0, 0, 1], s3).into();
        let store = Self { daemon, address, front: S3::before(address) };
        for path in ["", "/ready -d x"] {
            assert!(soon(|| store.put(it, path)), "{}", store.daemon.log());
        }
        store
    }

    /// `line` is a path below the bucket, and further arguments for curl.
    fn put(&self, it: &Sandbox, line: &str) -> bool {
        let line = format!(
            "-fsS -m 20 --aws-sigv4 aws:amz:us-east-1:s3 -u test:test \
             -H x-amz-content-sha256:UNSIGNED-PAYLOAD -X PUT http://{}/docs{line}",
            self.address
        );
        Run::of(&mut it.program("curl", &line)).status == Some(0)
    }

    fn get(&self, it: &Sandbox, key: &str) -> String {
        let mut curl = it.program("curl", "-isS -m 20");
        Run::of(curl.arg(format!("http://{}/docs/{key}", self.address))).stdout
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn two_publishers_race_through_faults_and_everyone_ends_on_the_newest() {
    const ROUNDS: u32 = 50;
    let it = sandbox();
    let store = Seaweed::start(&it);
    for condition in ["If-None-Match:*", "If-Match:\"0\""] {
        assert!(!store.put(&it, &format!("/ready -d y -H {condition}")), "{condition}");
    }
    let site = Site::of(it, S3::before(store.address));
    site.upload(1).expect(0, "");
    let mut blind = site.command(&format!("publish api --name api {KEYS} --upload {URL}"));
    Run::of(blind.env("AWS_ACCESS_KEY_ID", "blind")).expect(1, "cannot list");

    let replicas =
        [(); 3].map(|()| Daemon::server(&mut site.command("serve s3://docs/apis --poll 0.4")));
    let web = format!("{}/docs/apis/api/", store.front.endpoint());
    let origins: Vec<_> =
        replicas.iter().map(|replica| replica.entry("api")).chain([web]).collect();
    let watch = |(index, origin)| {
        let files = "agents.json b.yaml schemas/pet.yaml";
        let hook = format!("cd $NPAMP_UPDATED && echo $(cat {files}) >> ../seen{index}");
        let mut watch =
            site.command(&format!("watch {origin} --dir copy{index} {RELEASE} --poll 0.4"));
        watch.env("NPAMP_HOME", site.it.path(&format!("home{index}"))).args(["--exec", &hook]);
        Daemon::start(&mut watch)
    };
    let watchers: Vec<_> = origins.iter().enumerate().map(watch).collect();
    let seen = |index: usize| site.it.read(&format!("seen{index}"));
    assert!(soon(|| (0..origins.len()).all(|index| !seen(index).is_empty())));

    let injected = inject_faults(&site.s3);
    let mut refusals = 0;
    for round in 1..=ROUNDS {
        let [lower, higher] = std::thread::scope(|scope| {
            let site = &site;
            let racers =
                [2 * round, 2 * round + 1].map(|serial| scope.spawn(move || race(site, serial)));
            racers.map(|racer| racer.join().unwrap())
        });
        assert!(higher, "round {round}");
        refusals += u32::from(!lower);
        for (key, file) in COPIES {
            let original = site.it.read(&format!("v{}/{file}", 2 * round + 1));
            let found = store.get(&site.it, &format!("apis/api/{key}"));
            assert!(found.ends_with(&original), "round {round}, {key}: {found}");
        }
    }

    let newest = 2 * ROUNDS + 1;
    let line = |serial| format!("{}b: {serial} title: {serial}", manifest(serial));
    for (index, watcher) in watchers.iter().enumerate() {
        assert!(soon(|| seen(index).lines().last() == Some(&line(newest))), "{}", watcher.log());
        let serial = |found: &str| (1..=newest).find(|serial| line(*serial) == found).expect(found);
        let serials: Vec<u32> = seen(index).lines().map(serial).collect();
        assert!(serials.is_sorted() && serials.len() > 2, "{serials:?}");
        // A watcher warns of a mixed or older release, so none was even offered. A file may be
        // gone by the time that it asks for it.
        let log = watcher.log();
        let mut warnings = log.lines().filter(|line| line.starts_with("warning"));
        assert!(warnings.all(|line| line.contains("no such file is served")), "{log}");
        println!("watcher {index} saw {} releases", serials.len());
    }
    let injected = injected.load(SeqCst);
    println!("{injected} faults; the lower serial was refused {refusals} times");
    assert!(injected > u64::from(ROUNDS) && (1..ROUNDS).contains(&refusals));
    assert!(store.get(&site.it, INDEX).contains("Cache-Control: no-cache"));
    assert!(store.get(&site.it, "apis/api/b.yaml").contains("Content-Type: application/yaml"));
}

/// Uploads until that succeeds, or is refused as older.
fn race(site: &Site, serial: u32) -> bool {
    let mut failures = String::new();
    for _ in 0..5 {
        let run = site.upload(serial);
        match run.status {
            Some(0) => return true,
            Some(1) if run.stderr.contains("may not replace") => return false,
            _ => failures += &run.stderr,
        }
    }
    panic!("{failures}");
}

/// Spoils or delays one request in 23, and counts those.
fn inject_faults(s3: &S3) -> Arc<AtomicU64> {
    use Fault::{CutShort, LostReply, LostRequest, Status};
    const FAULTS: [Fault; 6] =
        [Status(503), LostReply, Fault::None, CutShort, Status(500), LostRequest];
    let requests = AtomicU64::new(0);
    let injected = Arc::new(AtomicU64::new(0));
    let count = injected.clone();
    s3.script(move |_| {
        if !requests.fetch_add(1, SeqCst).is_multiple_of(23) {
            return Fault::None;
        }
        let fault = FAULTS[count.fetch_add(1, SeqCst) as usize % FAULTS.len()];
        if fault == Fault::None {
            std::thread::sleep(Duration::from_millis(150));
        }
        fault
    });
    injected
}

#[test]
#[ignore = "needs SeaweedFS and HAProxy"]
fn replicas_on_s3_survive_a_replica_and_the_store() {
    let it = sandbox();
    let store = Seaweed::start(&it);
    let front = free_port();
    let npamp = |line: &str| {
        let mut command = it.command(line);
        command.env("AWS_ENDPOINT", store.front.endpoint());
        command
    };
    let upload = |name: &str, version| {
        write_api(&it, name, version);
        Run::of(&mut npamp(&format!(
            "publish {name} --name {name} {KEYS} --upload s3://docs/apis/{name}"
        )))
    };
    upload("warm", 1).expect(0, "uploaded");
    upload("cold", 1).expect(0, "uploaded");
    // More than one page of a listing comes before both entries.
    assert!(store.put(&it, "/apis/a/[1-1100] -d x"));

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
    drop(store.daemon);
    second.await_log("only what is cached is served");
    assert!(all_give(2));
    get("cold").expect(4, "NotDelivered");
}
