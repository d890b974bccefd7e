//! Scoped bindings and revocations, in the hands of a binary that knows neither.

use crate::support::*;

const POLICY: &str = "--trust ed.pub.pem --release api";

fn with_working_keys(it: &Sandbox) {
    write_api(it, "api", 1);
    for key in ["working", "fresh"] {
        it.ok(&format!("keygen --alg ed25519 --out {key}"));
    }
}

#[test]
fn the_released_consumer_refuses_a_scoped_binding() {
    let Versions { released, today } = &versions();
    with_working_keys(today);
    today.ok("bind api --root ed.key.pem --key working.pub.pem --name api");
    today.ok("publish api --name api --key working.key.pem");
    let server = today.serve("serve api");
    for line in [format!("get {} {POLICY}", server.locator), format!("verify api {POLICY}")] {
        today.ok(&line);
        released.exits(5, "0 of the 1 required signatures", &line);
    }
}

#[test]
fn the_released_binary_ignores_a_revocation_and_its_mirror_passes_it_on() {
    let Versions { released, today } = &versions();
    with_working_keys(today);
    today.ok("bind api --root ed.key.pem --key working.pub.pem");
    today.ok("publish api --name api --key working.key.pem");
    today.ok("revoke api --root ed.key.pem --key working.pub.pem");
    released.ok(&format!("verify api {POLICY}"));
    let server = today.serve("serve api");
    released.ok(&format!("mirror {} copy {POLICY}", server.locator));

    let relay = released.serve("serve copy");
    today.exits(5, "has revoked", &format!("get {} {POLICY}", relay.locator));
    released.ok(&format!("get {} {POLICY}", relay.locator));
}

#[test]
fn a_thief_s_serial_in_released_state_is_lowered() {
    let Versions { released, today } = &versions();
    with_working_keys(released);
    released.ok("bind api --root ed.key.pem --key working.pub.pem");
    released.ok(&format!("publish api --name api --key working.key.pem --serial {}", u64::MAX));
    released.against("api", &format!("mirror @ copy {POLICY}"));
    released.copy(released.path("api"), "thief");
    write_api(released, "older", 0);
    released.ok("publish older --name api --key ed.key.pem --serial 9");

    today.ok("revoke api --root ed.key.pem --key working.pub.pem --serial 10");
    today.exits(5, "has revoked", &format!("get api {POLICY}"));
    today.exits(5, "serial 10 was seen before", &format!("get older {POLICY}"));
    today.ok("bind api --root ed.key.pem --key fresh.pub.pem");
    today.ok("publish api --name api --key fresh.key.pem --serial 11");
    today.against("api", &format!("mirror @ copy {POLICY}"));

    // The released binary goes on with that state, and rewriting it loses no revocation.
    today.ok("publish api --name api --key fresh.key.pem --serial 12");
    released.against("api", &format!("get @ {POLICY}"));
    today.exits(5, "has revoked", &format!("get thief {POLICY}"));
}
