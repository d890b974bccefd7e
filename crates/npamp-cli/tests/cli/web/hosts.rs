//! Hosts as they really are. Each gives a whole release, or a message that names the cause.

use std::fs;
use std::time::Duration;

use super::*;

const MIRROR: &str = "mirror @/api/ copy +";

#[test]
fn gzip_is_asked_for_and_decoded() {
    let web = Web::exported(Host::https);
    web.host.script(|request, usual| {
        if request.header("accept-encoding") == "gzip" {
            usual.gzipped()
        } else {
            Reply::status(500)
        }
    });
    web.ok(MIRROR);
    assert_copy(&web.it, 1);
}

#[test]
fn an_endless_or_inflated_body_is_cut_off_at_its_limit() {
    let web = Web::exported(Host::http);
    for reply in [Reply::endless(), Reply::ok(vec![b' '; 17 << 20]).gzipped()] {
        web.host.answer("index.json", reply.clone());
        let run = web.refuses(4, "passes the size limit of 16777216 octets", MIRROR);
        assert!(!run.stderr.contains("--max-size"), "that flag would not help");

        web.host.answer(&object(&pet(1)), reply.clone());
        web.refuses(4, "for schemas/pet.yaml, does not match its digest: it is far past", MIRROR);

        web.host.script(
            move |request, usual| {
                if request.path == "/plain.yaml" { reply.clone() } else { usual }
            },
        );
        web.refuses(4, "size limit of 1048576 octets", "get @/plain.yaml -o out --max-size 1MiB");
    }
}

#[test]
fn the_size_limit_counts_decoded_octets_exactly() {
    let web = Web::new(Host::http);
    let document = format!("{MAIN}#{}\n", "x".repeat(50_000));
    web.it.write("site/openapi.yaml", &document);
    web.host.script(|_, usual| usual.gzipped());
    let get = |limit: usize| format!("get @/openapi.yaml --max-size {limit}");
    assert_eq!(web.ok(&get(document.len())).stdout, document);
    web.refuses(4, "passes the size limit", &get(document.len() - 1));
}

#[test]
fn a_cached_index_gives_its_own_whole_release_unless_that_is_a_rollback() {
    let web = Web::exported(Host::http);
    let old = Reply::ok(web.it.read(INDEX));
    release(&web.it, 2);
    web.host.answer("index.json", old.clone());
    web.says("serial 1", MIRROR);
    assert_copy(&web.it, 1);

    web.host.behave();
    web.says("serial 2", MIRROR);
    web.host.answer("index.json", old);
    web.refuses(5, "cache", MIRROR);
    assert_copy(&web.it, 2);

    web.it.ok("export pets site/api --prune");
    web.refuses(4, "the index is an old one in a cache", "mirror @/api/ other +");
    let requests = web.host.take_requests();
    let mut of_index = requests.iter().filter(|request| request.path.ends_with("index.json"));
    assert!(of_index.all(|request| request.header("cache-control") == "no-cache"));
}

#[test]
fn a_cached_plain_copy_is_never_mixed_in() {
    let web = Web::exported(Host::http);
    release(&web.it, 2);
    web.it.write(&format!("site/api/{PET}"), pet(1));
    web.it.write("site/api/openapi.yaml", MAIN.replace("Pets", "Old"));
    web.ok("mirror @/api/openapi.yaml copy +");
    assert_copy(&web.it, 2);
}

#[test]
fn a_half_done_upload_leaves_the_last_copy_and_names_the_file() {
    let web = Web::exported(Host::http);
    web.ok(MIRROR);
    release(&web.it, 2);
    let new = format!("site/api/{}", object(&pet(2)));
    let plain = format!("site/api/{PET}");
    fs::remove_file(web.it.path(&new)).unwrap();
    web.it.write(&plain, pet(1));
    for reply in [Reply::status(404), Reply::status(403), Reply::page()] {
        web.host.catch_all(reply);
        let cause =
            "for schemas/pet.yaml, but the host does not have it: its upload is not finished";
        web.refuses(4, cause, MIRROR);
    }
    web.it.write(&new, &pet(2)[..9]);
    web.refuses(4, "its upload may not be finished", MIRROR);

    // The plain copy will do once it has the object's digest.
    fs::remove_file(web.it.path(&new)).unwrap();
    web.it.write(&plain, pet(2));
    web.ok(MIRROR);
    assert_copy(&web.it, 2);
}

#[test]
fn octets_that_miss_their_digest_are_a_digest_mismatch() {
    let web = Web::exported(Host::http);
    web.host.answer(&object(&pet(1)), Reply::ok(pet(7)));
    let report = web.refuses(4, "for schemas/pet.yaml", "mirror @/api/ copy + --json").json();
    assert_eq!(report["error"]["name"], "DigestMismatch");
    web.host.answer(&object(MAIN), Reply::ok(MAIN).cut_short());
    web.refuses(4, "broke off", "get @/api/ + -o out");
}

#[test]
fn rewritten_line_endings_are_named_with_their_cure() {
    let web = Web::exported(Host::http);
    let rewrite = |file: &str| web.it.write(file, web.it.read(file).replace('\n', "\r\n"));
    rewrite(INDEX);
    web.it.write(INDEX, format!("\u{feff}{}", web.it.read(INDEX)));
    web.ok("mirror @/api/ other +");

    for (content, file) in [(&pet(1)[..], PET), (MAIN, "openapi.yaml")] {
        rewrite(&format!("site/api/{}", object(content)));
        let run = web.refuses(4, &format!("for {file}, does not match"), MIRROR);
        assert!(run.stderr.contains("CRLF") && run.stderr.contains(".gitattributes"), "{run:?}");
    }
}

#[test]
fn a_host_that_hides_names_with_a_dot_or_an_underscore_serves_all_that_is_needed() {
    let web = Web::exported(Host::http);
    web.host.script(|request, usual| {
        let is_hidden = request.path.contains("/.") || request.path.contains("/_");
        if is_hidden { Reply::status(404) } else { usual }
    });
    web.ok(MIRROR);
    assert_copy(&web.it, 1);
}

#[test]
fn retry_after_is_obeyed_within_the_time_limit() {
    let web = Web::exported(Host::http);
    let busy = |status, after| Reply::status(status).with("Retry-After", after);
    let mut replies = vec![busy(503, "Sun, 06 Nov 1994 08:49:37 GMT"), busy(429, "1")];
    web.host.script(move |request, usual| {
        replies.pop_if(|_| request.path.ends_with("index.json")).unwrap_or(usual)
    });
    assert_eq!(web.says("status 429; this tries again in 1s", "get @/api/ +").stdout, MAIN);
    let requests = web.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));

    for after in ["3600", "Fri, 31 Dec 9999 23:59:59 GMT", "18446744073709551615"] {
        web.host.answer("", busy(429, after));
        web.refuses(4, "status 429, and asks to retry after", MIRROR);
        assert_eq!(web.paths().len(), 1);
    }
    web.host.answer("", busy(429, "0"));
    web.refuses(4, "try again later", MIRROR);
    assert_eq!(web.paths().len(), 5);
}

#[test]
fn a_second_mirror_fetches_only_what_changed_or_was_edited() {
    let web = Web::exported(Host::http);
    let fetched = || {
        web.ok(MIRROR);
        let mut paths = web.paths();
        assert_eq!(paths.remove(0), "/api/npamp/index.json");
        paths.iter().map(|path| web.it.read(&format!("site{path}"))).collect::<Vec<_>>()
    };
    assert_eq!(fetched().len(), FILES.len() + 1);
    assert_eq!(fetched(), [""; 0]);

    release(&web.it, 2);
    let changed = fetched();
    let listing = web.it.read("pets/openapi.yaml.tree.json");
    assert!(changed.len() == 2 && changed.contains(&pet(2)) && changed.contains(&listing));

    web.it.write(&format!("copy/{PET}"), pet(7));
    assert_eq!(fetched(), [pet(2)]);
    assert_copy(&web.it, 2);
}

#[test]
fn a_token_in_the_query_goes_with_each_request_and_into_no_message() {
    let web = Web::exported(Host::https);
    let run = web.ok("mirror @/api/?sig=secret copy + --json --log debug");
    assert!(web.host.take_requests().iter().all(|request| request.target.ends_with("?sig=secret")));
    web.host.answer("sha256", Reply::status(500));
    let failed = web.refuses(4, "status 500", "get @/api/?sig=secret + --json --log debug");
    assert!(!format!("{run:?}{failed:?}").contains("secret"));
}
