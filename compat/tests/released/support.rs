pub(crate) use npamp_testkit::sandbox::*;

/// The flags that require the release which [`publish`] makes.
pub(crate) const RELEASE: &str = "--trust ed.pub.pem --trust ml.pub.pem --release api";

/// Both binaries in one folder, with one home.
pub(crate) struct Versions {
    pub(crate) released: Sandbox,
    pub(crate) today: Sandbox,
}

/// A new folder, with the keys `ed` and `ml` that the released binary made.
pub(crate) fn versions() -> Versions {
    let binary = |name| std::env::var_os(name).expect("`cargo xtask compat` runs these tests");
    let released = Sandbox::new(binary("COMPAT_RELEASED")).with_keys();
    let today = released.sharing(binary("COMPAT_TODAY"));
    Versions { released, today }
}

/// Runs `test` with the released binary first and today's second, then afresh the other way round.
pub(crate) fn each_way(test: impl Fn(&Sandbox, &Sandbox)) {
    let Versions { released, today } = versions();
    println!("the released binary, then today's");
    test(&released, &today);
    let Versions { released, today } = versions();
    println!("today's binary, then the released one");
    test(&today, &released);
}

pub(crate) fn manifest(version: u32) -> String {
    let sources = r#"[{"id":"a","path":"a.yaml"},{"id":"b c/é","path":"b.yaml"}]"#;
    format!(r#"{{"v":{version},"sources":{sources}}}"#)
}

/// A document with two sources, one of whose ids must be escaped in a file's name.
pub(crate) fn write_api(it: &Sandbox, dir: &str, version: u32) {
    it.write(&format!("{dir}/agents.json"), manifest(version));
    it.write(&format!("{dir}/a.yaml"), format!("a: {version}\n"));
    it.write(&format!("{dir}/b.yaml"), format!("b: {version}\n"));
}

pub(crate) fn publish(it: &Sandbox, dir: &str, version: u32) {
    write_api(it, dir, version);
    it.ok(&format!("publish {dir} --name api {KEYS} --serial {version} {EXPIRES}"));
}

/// A release, with every other kind of file that can hold a proof.
pub(crate) fn publish_with_every_proof(it: &Sandbox, dir: &str) {
    publish(it, dir, 1);
    it.ok(&format!("sign {dir} {KEYS}"));
    it.ok(&format!("bind {dir} --root ml.key.pem --key ed.pub.pem {EXPIRES}"));
    it.write(&format!("{dir}/agents.json.0x7001.proof"), "an outside proof");
}

/// Asserts that `dir` holds this version whole, as `mirror` and `receive` store it.
#[track_caller]
pub(crate) fn assert_holds(it: &Sandbox, dir: &str, version: u32) {
    assert_eq!(it.read(&format!("{dir}/agents.json")), manifest(version));
    assert_eq!(it.read(&format!("{dir}/sources/a.yaml")), format!("a: {version}\n"));
    assert_eq!(it.read(&format!("{dir}/sources/b%20c%2F%C3%A9.yaml")), format!("b: {version}\n"));
    it.ok(&format!("verify {dir} {RELEASE}"));
}

pub(crate) fn id(it: &Sandbox, arguments: &str) -> String {
    it.ok(&format!("id {arguments}")).stdout.trim().to_owned()
}

pub(crate) const EXPIRES: &str = "--expires 2100-01-01T00:00:00Z";
