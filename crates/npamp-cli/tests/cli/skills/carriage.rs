//! A skill that its publisher signs.

use npamp_testkit::web::Host;

use super::*;

const POLICY: &str = "--trust ed.pub.pem --release tides";

fn release(it: &Sandbox, serial: u32, site: &str) {
    it.ok(&format!("publish skill --name tides --key ed.key.pem --serial {serial}"));
    it.ok(&format!("export skill {site}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn it_arrives_by_every_way_with_its_modes_and_never_goes_back() {
    let it = sandbox();
    write_skill(&it, "skill");
    it.write("skill/.config/ca.pem", "a certificate\n");
    it.write("skill/logo.png", [0x89, 0, 0xff]);
    release(&it, 1, "site/old");
    it.write("skill/tool", SCRIPT);
    sh(&it, "chmod +x skill/tool; chmod -x skill/scripts/run.sh");
    release(&it, 2, "site/new");
    let host = Host::http(it.path("site"));

    let (old, new) = (host.url("/old/"), host.url("/new/"));
    it.ok(&format!("mirror {old} web {POLICY}"));
    sh(&it, "test -x web/scripts/run.sh");
    it.ok(&format!("mirror {new} web {POLICY}"));
    it.against("skill", &format!("mirror @ served {POLICY}"));
    let receiver =
        it.serve(&format!("receive pushed --mapping skill --allow {} {POLICY}", id(&it, "")));
    it.ok(&format!("push skill {}", receiver.locator));
    it.ok(&format!("add tides {new} {POLICY} --into kept"));
    for copy in ["web", "served", "pushed", "kept"] {
        sh(
            &it,
            &format!(
                "cd {copy}; test -x tool; ! test -x scripts/run.sh || exit; test -f .config/ca.pem; cmp logo.png ../skill/logo.png"
            ),
        );
    }
    for copy in ["skill", "site/new", "web", "served", "pushed"] {
        it.ok(&format!("verify {copy} {POLICY}"));
    }
    sh(&it, "chmod +x web/scripts/run.sh");
    it.exits(5, "run.sh is executable, and was not listed so", &format!("verify web {POLICY}"));

    it.exits(5, "rolled back", &format!("mirror {old} served {POLICY}"));
    it.write("npamp.toml", it.read("npamp.toml").replace("/new/", "/old/"));
    sh(&it, "rm -r home");
    it.exits(5, "rolled back", "diff --allow-command");
}

#[test]
fn the_demo_catches_a_changed_script() {
    let printed = sandbox().ok("demo").stdout;
    assert!(printed.contains("Changes to what runs:\n  skill: scripts/tide.sh"), "{printed}");
    assert!(printed.contains("skill: thief.example"));
}
