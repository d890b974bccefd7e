//! Uploaders and replicas of both versions on one bucket, as during an upgrade.

use npamp_testkit::web::S3;

use crate::support::*;

#[test]
fn both_replicas_follow_both_uploaders() {
    let Versions { released, today } = versions();
    let s3 = S3::in_memory();
    let command = |it: &Sandbox, line: &str| {
        let mut command = it.command(line);
        command.env("AWS_ENDPOINT", s3.endpoint());
        command
    };
    let upload = |it: &Sandbox, version: u32| {
        let dir = format!("v{version}");
        write_api(it, &dir, version);
        it.write(
            &format!("{dir}/b.yaml"),
            format!("openapi: 3.1.0\npaths: {{$ref: p{version}.yaml}}\n"),
        );
        it.write(&format!("{dir}/p{version}.yaml"), "{}");
        let publish = format!("publish {dir} --name api {KEYS} --serial {version}");
        Run::of(&mut command(it, &format!("{publish} --upload s3://docs/apis/api")))
    };
    let replica = |it| Daemon::server(&mut command(it, "serve s3://docs/apis --poll 0.1"));
    let gives = |replica: &Daemon, version: u32| {
        let mirror = format!("mirror {} copy {RELEASE}", replica.entry("api"));
        Run::of(&mut today.command(&mirror)).status == Some(0)
            && today.read("copy/sources/a.yaml") == format!("a: {version}\n")
    };

    upload(&released, 1).expect(0, "");
    let warm = [replica(&released), replica(&today)];
    for (version, uploader) in
        [(2, &today), (3, &released), (4, &today), (6, &released), (8, &today)]
    {
        upload(uploader, version).expect(0, "");
        assert!(gives(&replica(&released), version) && gives(&replica(&today), version));
        let has_tree = today.path(&format!("copy/npamp/tree/p{version}.yaml")).exists();
        assert_eq!(has_tree, uploader.binary() == today.binary());
        assert!(warm.iter().all(|replica| soon(|| gives(replica, version))), "{version}");
        if version == 6 {
            upload(&today, 5).expect(1, "may not replace");
        }
    }

    // The released uploader compares no serials, but leaves the index alone.
    upload(&released, 7).expect(0, "");
    assert!(gives(&replica(&today), 8));
}

#[test]
fn a_signature_that_the_released_uploader_adds_is_served() {
    let Versions { released, today } = versions();
    let s3 = S3::in_memory();
    write_api(&today, "api", 1);
    for (it, key) in [(&today, "ed"), (&released, "ml")] {
        let publish = format!("publish api --name api --key {key}.key.pem --upload s3://docs/api");
        Run::of(it.command(&publish).env("AWS_ENDPOINT", s3.endpoint())).expect(0, "");
    }
    let mut serve = today.command("serve s3://docs/api");
    let replica = Daemon::server(serve.env("AWS_ENDPOINT", s3.endpoint()));
    today.ok(&format!("get {} {RELEASE}", replica.locator));
}
