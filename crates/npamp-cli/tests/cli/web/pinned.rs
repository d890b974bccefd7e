//! What a diff asks of the hosts of its pins.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

#[test]
fn a_diff_asks_only_whether_what_the_pin_holds_has_changed() {
    let it = sandbox();
    write_pets(&it, "site", 1);
    let host = Host::http(it.path("site"));
    it.ok(&format!("add pets {}", host.url("/openapi.yaml")));
    let conditional = |status| {
        host.take_requests();
        it.exits(status, "", "diff");
        host.take_requests().iter().filter(|it| !it.header("if-none-match").is_empty()).count()
    };
    assert_eq!(conditional(0), FILES.len());
    it.ok("approve pets");
    it.ok("sync --offline");

    it.write(&format!("pinned/pets/{PET}"), "altered");
    assert_eq!(conditional(0), FILES.len() - 1);
    it.ok("approve pets");
    assert_eq!(it.read(&format!("pinned/pets/{PET}")), pet(1));

    it.write(&format!("site/{PET}"), pet(2));
    assert_eq!([conditional(6), conditional(6)], [FILES.len(), FILES.len() - 1]);
    it.ok("approve pets");
    assert_eq!(it.read(&format!("pinned/pets/{PET}")), pet(2));
}

#[test]
fn pins_are_reached_side_by_side() {
    let it = sandbox();
    it.write("site/llms.txt", "Be brief.");
    let hosts = [(); 3].map(|()| Host::http(it.path("site")));
    let reached = Arc::<AtomicUsize>::default();
    for (number, host) in hosts.iter().enumerate() {
        it.ok(&format!("add p{number} {}", host.url("/llms.txt")));
        let reached = reached.clone();
        host.script(move |_, usual| {
            reached.fetch_or(1 << number, Ordering::Relaxed);
            if soon(|| reached.load(Ordering::Relaxed) == 0b111) {
                usual
            } else {
                Reply::status(500)
            }
        });
    }
    it.ok("diff");
    reached.store(0, Ordering::Relaxed);
    std::fs::remove_dir_all(it.path("pinned")).unwrap();
    it.ok("sync");
}

#[test]
fn an_etag_made_of_time_and_size_hides_no_change() {
    let it = sandbox();
    let host = Host::http(it.path("site"));
    let serve = |text: &'static str| {
        host.script(move |request, usual| match request.header("if-none-match") {
            _ if request.path != "/llms.txt" => usual,
            "" => Reply::ok(text).with("ETag", r#""1-9""#),
            _ => Reply::status(304),
        });
    };
    serve("Be brief.");
    it.ok(&format!("add p {}", host.url("/llms.txt")));
    it.ok("diff");
    serve("Be nasty.");
    assert!(it.exits(6, "", "diff").stdout.contains("nasty"));
}

#[test]
fn a_pin_does_not_run_out_of_time_behind_others_that_hang() {
    let it = sandbox();
    it.write("site/llms.txt", "Be brief.");
    let host = Host::http(it.path("site"));
    it.ok(&format!("add z {}", host.url("/llms.txt")));
    let hanging = |n| format!("[pin.a{n}]\nfrom = '{}'\n", host.url(&format!("/hang/{n}.txt")));
    it.write("npamp.toml", String::from_iter((0..18).map(hanging)) + &it.read("npamp.toml"));
    it.exits(4, "404", "diff --allow-command");
    host.hang("/hang/");
    let report = it.exits(4, "", "diff --timeout 2 --json").json();
    let failed = report["failures"].as_array().unwrap();
    assert!(failed.len() == 18 && failed.iter().all(|it| it["pin"] != "z"), "{report}");
}
