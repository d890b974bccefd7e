//! `watch` on a web host.

use std::time::Duration;

use super::*;

/// The requests from now until the host has had `count`.
fn await_requests(web: &Web, count: usize) -> Vec<Request> {
    web.host.take_requests();
    let mut requests = Vec::new();
    assert!(soon(|| {
        requests.extend(web.host.take_requests());
        requests.len() >= count
    }));
    requests
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_watch_asks_only_for_the_index_at_each_poll_with_its_etag() {
    let web = Web::exported(Host::http);
    let mut command = web.command("watch @/api/ --dir copy + --poll 0.2");
    let watch = Daemon::start(command.args(["--exec", "echo >> runs"]));
    assert!(soon(|| web.it.read("runs") == "\n"));

    let requests = await_requests(&web, 3);
    let etag = format!("\"{}\"", Digest::sha256(web.it.read(INDEX).as_bytes()).hex());
    for request in &requests {
        assert_eq!(request.path, "/api/npamp/index.json");
        assert_eq!(request.header("if-none-match"), etag);
    }
    assert!(requests[2].at - requests[0].at >= Duration::from_millis(400));
    assert!(!watch.log().contains("keeps trying"), "{}", watch.log());

    release(&web.it, 2);
    assert!(soon(|| web.it.read("runs") == "\n\n"));
    assert_copy(&web.it, 2);
}

#[test]
fn a_watch_outlasts_a_half_done_upload_an_old_index_and_a_lost_one() {
    let web = Web::exported(Host::http);
    let old = web.it.read(INDEX);
    let watch = Daemon::start(&mut web.command("watch @/api/ --dir copy + --poll 0.05"));
    watch.await_log("serial 1");

    let new = object(&pet(2));
    web.host.script(move |request, usual| {
        let is_late = request.path.ends_with(&new) || request.path.ends_with(PET);
        if is_late { Reply::status(404) } else { usual }
    });
    release(&web.it, 2);
    watch.await_log("its upload is not finished");
    assert_copy(&web.it, 1);
    web.host.behave();
    watch.await_log("checked release \"pets\" serial 2");

    web.host.answer("index.json", Reply::ok(old));
    watch.await_log("not trusted");
    web.host.answer("index.json", Reply::page());
    watch.await_log("catch-all page");
    assert_copy(&web.it, 2);
}

#[test]
fn a_watch_stays_away_for_as_long_as_any_retry_after_asks() {
    let web = Web::exported(Host::http);
    let mut busy = Some(Reply::status(429).with("Retry-After", "2"));
    web.host.script(move |request, usual| {
        busy.take_if(|_| request.path.contains("sha256")).unwrap_or(usual)
    });
    let _watch = Daemon::start(&mut web.command("watch @/api/ -o out + --poll 0.05 --timeout 2"));
    assert!(soon(|| web.it.read("out") == MAIN));
    let requests = web.host.take_requests();
    let refused = requests.iter().position(|request| request.path.contains("sha256")).unwrap();
    assert!(requests[refused + 1].at - requests[refused].at >= Duration::from_secs(2));
}

#[test]
fn a_watch_of_a_plain_document_sees_a_referenced_file_change() {
    let web = Web::new(Host::http);
    write_pets(&web.it, "site", 1);
    let watch = Daemon::start(&mut web.command("watch @/openapi.yaml --dir copy --poll 0.05"));
    watch.await_log("checked a tree");
    let mut requests = await_requests(&web, 12);
    requests.retain(|request| !request.path.ends_with("index.json"));
    assert!(requests.iter().all(|request| !request.header("if-none-match").is_empty()));
    assert_eq!(watch.log().matches("checked a tree").count(), 1);

    web.it.write("next.yaml", pet(2));
    std::fs::rename(web.it.path("next.yaml"), web.it.path(&format!("site/{PET}"))).unwrap();
    assert!(soon(|| web.it.read(&format!("copy/{PET}")) == pet(2)));
    assert_copy(&web.it, 2);
}
