//! The example's command, run as its users would run it.

use npamp_testkit::sandbox::Sandbox;

const POLICY: &str = "--trust ed.pub.pem --release ops";

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_own-format")).with_keys()
}

#[test]
fn it_signs_serves_and_pins_its_format() {
    let it = sandbox();
    it.write("ops/runbook.toml", "step = \"restart\"\n");
    it.ok("publish ops --name ops --key ed.key.pem");
    let server = it.serve("serve ops");
    assert!(server.locator.contains("/runbook"), "{}", server.locator);
    it.ok(&format!("add served {} {POLICY}", server.locator));
    assert_eq!(it.read("pinned/served/runbook.toml"), "step = \"restart\"\n");

    it.ok("export ops site");
    it.ok(&format!("add exported site {POLICY}"));
    it.write("ops/runbook.toml", "step = \"delete\"\n");
    it.ok("publish ops --name ops --key ed.key.pem");
    it.ok("export ops site");
    let shown = it.exits(6, "", "diff exported").stdout;
    assert!(shown.contains("delete") && !shown.contains("unreadable"), "{shown}");
    it.ok("approve exported");
    it.ok("sync --offline");
}

#[test]
fn its_format_is_forced_on_no_other_document() {
    let it = sandbox();
    it.write("api.yaml", "openapi: 3.1.0\npaths: {}\n");
    it.write("other.toml", "a = 1\n");
    it.ok("add api api.yaml");
    it.ok("add other other.toml");
    assert!(
        it.path("pinned/api/openapi.yaml").exists() && it.path("pinned/other/other.toml").exists()
    );
}
