//! Finding an export's index, and trusting nothing in it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use data_encoding::BASE64;
use npamp_cc_doc::{Bundle, DocumentSet, Tree};
use npamp_crypto::{DigestAlg, ProofAlg, Registry};
use npamp_sdk::mappings::OpenApi;
use npamp_sdk::model::Listing;
use npamp_trust::Release;
use serde_json::{Value, json};

use super::*;

#[test]
fn a_url_names_the_folder_with_or_without_its_slash_or_the_main_document() {
    let web = Web::exported(Host::https);
    for path in [
        "/api/",
        "/api",
        "/api/openapi.yaml",
        "/api/openapi.yaml#/paths",
        "/api?v=1",
        "/api/npamp/index.json",
    ] {
        let report = web.ok(&format!("get @{path} + --json")).json();
        assert_eq!(report["document"], MAIN, "{path}");
        assert_eq!(report["checked"], "release");
        assert_eq!(report["origin"], "web");
        assert_eq!(report["url"], web.host.url("/api/"));
    }
    for (out, paths) in [("site", ["", "/"]), ("site/v1.json", ["/v1.json", "/v1.json/"])] {
        web.it.ok(&format!("export pets {out}"));
        paths.iter().for_each(|path| assert_eq!(web.ok(&format!("get @{path} +")).stdout, MAIN));
    }
}

#[test]
fn a_mirror_has_the_whole_tree_and_can_be_verified_bundled_and_served() {
    let web = Web::exported(Host::https);
    let report = web.ok("mirror @/api + copy --json").json();
    assert_eq!(report["references"], json!({"checked": true, "files": 4}));
    assert_eq!(report["documents"][0]["entry"], "copy/openapi.yaml");
    assert_copy(&web.it, 1);
    web.it.ok(&format!("verify copy {POLICY}"));

    let view = web.ok("get @/api + --bundle").stdout;
    assert!(view.contains("Pet 1") && !view.contains(".yaml"), "{view}");
    assert_eq!(web.it.against("copy", &format!("get @ {POLICY} --bundle")).stdout, view);
}

#[test]
fn sources_come_from_the_objects() {
    let web = Web::new(Host::http);
    publish(&web.it, "api", 1);
    web.it.ok("export api site");
    assert_eq!(web.ok(&format!("get @ {TRUST} --release api --source b")).stdout, "b: 1\n");
    web.refuses(4, "NotDelivered", &format!("get @ {TRUST} --source c"));
    web.ok(&format!("mirror @/agents.json copy {TRUST} --release api"));
    assert_eq!(web.it.read("copy/sources/a.yaml"), "a: 1\n");
    assert!(web.paths().iter().all(|path| path.starts_with("/npamp/") || path == "/agents.json"));
}

#[test]
fn the_plain_copy_comes_with_the_index_and_counts_only_if_its_digest_matches() {
    let web = Web::new(Host::https);
    publish(&web.it, "api", 1);
    web.it.ok("export api site");
    let main = web.it.read("api/agents.json");
    let by_digest = format!("/{}", object(&main));
    for path in ["/", "/agents.json"] {
        assert_eq!(web.ok(&format!("get @{path} {TRUST}")).stdout, main);
        assert_eq!(web.paths(), ["/agents.json", "/npamp/index.json"]);
    }
    for reply in [Reply::ok(manifest(2)), Reply::page(), Reply::status(500)] {
        web.host.answer("/agents.json", reply);
        assert_eq!(web.ok(&format!("get @/ {TRUST}")).stdout, main);
        assert_eq!(web.paths(), ["/agents.json", "/npamp/index.json", &by_digest]);
    }

    web.host.behave();
    web.ok(&format!("get @/ {TRUST} --source a"));
    assert!(!web.paths().contains(&"/agents.json".into()));
    web.ok(&format!("mirror @/ copy {TRUST}"));
    web.paths();
    web.ok(&format!("mirror @/ copy {TRUST}"));
    assert_eq!(web.paths(), ["/npamp/index.json"]);
}

#[test]
fn the_index_beside_another_document_is_not_used() {
    let web = Web::exported(Host::https);
    let other = "openapi: 3.0.3\ninfo: {title: Other, version: '1'}\npaths: {}\n";
    web.it.write("site/api/other.yaml", other);
    web.refuses(5, "is the index of another document", "get @/api/other.yaml +");
    assert_eq!(web.says("only TLS vouches", "get @/api/other.yaml").stdout, other);
}

#[test]
fn without_an_index_a_policy_refuses_and_no_policy_takes_the_plain_document() {
    let web = Web::exported(Host::https);
    std::fs::remove_file(web.it.path(INDEX)).unwrap();
    for (reply, cause) in [
        (Reply::status(404), "status 404"),
        (Reply::status(403), "status 403"),
        (Reply::page(), "catch-all page"),
        (Reply::ok(r#"{"error":"no such route"}"#), "catch-all page"),
        (Reply::ok("Not found"), "catch-all page"),
    ] {
        web.host.catch_all(reply);
        web.refuses(5, cause, "mirror @/api/ copy +");
        web.refuses(5, cause, "get @/api/openapi.yaml --trust ed.pub.pem");
        assert!(web.paths().iter().all(|path| !path.contains("sha256")));

        let run = web.says("only TLS vouches", "get @/api/openapi.yaml --json");
        let report = run.json();
        assert_eq!(report["document"], MAIN);
        assert_eq!(report["checked"], "tls");
        assert_eq!(report["indexed"], false);
        web.paths();
    }
}

#[test]
fn an_http_error_for_the_index_blocks_only_a_fetch_that_needs_one() {
    let web = Web::exported(Host::http);
    web.host.answer("index.json", Reply::status(500));
    assert_eq!(web.ok("get @/api/openapi.yaml").stdout, MAIN);
    web.refuses(4, "index.json answers with HTTP status 500", "get @/api/");
    web.refuses(4, "status 500", "get @/api/ +");
    // An API's server may guard every path but its description's.
    web.host.answer("index.json", Reply::status(401));
    web.refuses(4, "status 401", "get @/api/ +");
    assert_eq!(web.ok("get @/api/openapi.yaml").stdout, MAIN);
    web.host.answer("sha256", Reply::status(401));
    web.refuses(4, "status 401", "get @/api/ +");
}

#[test]
fn the_index_is_a_hint_and_only_its_proofs_give_trust() {
    let web = Web::exported(Host::https);
    web.refuses(5, "not trusted", "get @/api/ --trust ml.pub.pem");
    web.refuses(5, "not trusted", "get @/api/ --trust ed.pub.pem --release other");
    web.says("no signature was checked", "get @/api/");
    web.refuses(4, "\"openapi\"", "get @/api/ + --mapping oasf");

    let forged = MAIN.replace("Pets", "Evil");
    let signed = web.it.read(INDEX);
    web.it.write(&format!("site/api/{}", object(&forged)), &forged);
    edit_index(&web, |index| index["documents"][0]["sha256"] = digest(&forged).into());
    web.refuses(5, "not trusted", "get @/api/ +");
    edit_index(&web, |index| index["documents"][0]["proofs"] = json!([]));
    web.refuses(5, "not trusted", "get @/api/ +");

    web.it.write(INDEX, signed);
    let mut listing = listing(&web);
    listing["files"].as_array_mut().unwrap().pop();
    replace_listing(&web, &listing.to_string());
    web.refuses(5, "not trusted", "mirror @/api/ copy +");
}

#[test]
fn a_damaged_index_is_refused_with_or_without_a_policy() {
    let web = Web::exported(Host::http);
    let whole = web.it.read(INDEX);
    for (damaged, cause) in [
        (whole[..whole.len() / 2].to_owned(), "must upload the whole export"),
        (String::new(), "must upload the whole export"),
        (whole.replace("\"version\": 1", "\"version\": 2"), "upgrade npamp"),
        (whole.replace("\"openapi.yaml\"", "\"../openapi.yaml\""), "leaves the folder"),
        (whole.replace(&digest(MAIN), "../../../secret"), "not SHA-256"),
        (whole.replace("\"main\"", "\"source\""), "one main document"),
    ] {
        web.it.write(INDEX, damaged);
        web.refuses(4, cause, "mirror @/api/ copy +");
        web.refuses(4, cause, "get @/api/openapi.yaml");
        assert!(web.paths().iter().all(|path| !path.contains("sha256")));
    }
}

#[test]
fn a_signed_listing_whose_paths_climb_or_collide_is_refused_before_any_file_is_fetched() {
    let web = Web::exported(Host::http);
    let honest = listing(&web);
    let with = |paths: Vec<String>| {
        let mut listing = honest.clone();
        let file = |path| json!({"path": path, "size": pet(1).len(), "sha256": digest(&pet(1))});
        listing["files"].as_array_mut().unwrap().extend(paths.into_iter().map(file));
        sign_listing(&web, &listing.to_string());
    };
    let outside = rooted(&web.it, "outside");
    for (path, cause) in [
        ("../../../outside", "leaves the folder"),
        (&outside[..], "leaves the folder"),
        ("a\\..\\b", "backslash"),
        (".git/config", "hidden"),
        ("npamp/index.json", "keeps for itself"),
        ("schemas/PET.yaml", "one name"),
        ("Schemas/cat.yaml", "one name"),
        ("openapi.yaml/x", "one name"),
    ] {
        with(vec![path.into()]);
        web.refuses(5, cause, "mirror @/api/ copy +");
        web.refuses(5, cause, "mirror @/api/ copy");
    }
    with((0..Listing::MAX_FILES).map(|number| number.to_string()).collect());
    web.refuses(5, "limit of 20000 files", "mirror @/api/ copy +");
    assert!(!web.paths().contains(&format!("/api/{}", object(&pet(1)))));

    with(vec!["harmless.yaml".into()]);
    web.ok("mirror @/api/ copy +");
}

#[test]
fn sizes_past_a_limit_are_refused_unfetched() {
    let web = Web::exported(Host::http);
    web.refuses(4, "--max-size", "get @/api/ + --max-size 200");
    assert_eq!(web.paths(), ["/api/npamp/index.json"]);

    let mut huge = listing(&web);
    huge["files"][0]["size"] = json!(1_u64 << 40);
    sign_listing(&web, &huge.to_string());
    web.refuses(4, "SetIncomplete", "mirror @/api/ copy +");
    assert_eq!(web.paths().len(), 3, "the index, the main document and the listing");

    edit_index(&web, |index| index["tree"]["size"] = json!(Listing::MAX_LEN + 1));
    web.refuses(4, "its listing passes the size limit", "mirror @/api/ copy +");
    assert_eq!(web.paths(), ["/api/npamp/index.json"]);
}

fn digest(content: &str) -> String {
    Digest::sha256(content.as_bytes()).hex()
}

fn listing(web: &Web) -> Value {
    serde_json::from_str(&web.it.read("pets/openapi.yaml.tree.json")).unwrap()
}

fn edit_index(web: &Web, edit: impl FnOnce(&mut Value)) {
    let mut index = serde_json::from_str(&web.it.read(INDEX)).unwrap();
    edit(&mut index);
    web.it.write(INDEX, index.to_string());
}

fn replace_listing(web: &Web, listing: &str) {
    web.it.write(&format!("site/api/{}", object(listing)), listing);
    edit_index(web, |index| {
        index["tree"] = json!({"sha256": digest(listing), "size": listing.len()})
    });
}

/// Puts a listing on the host that `publish` would never make, under a release by the trusted key.
fn sign_listing(web: &Web, listing: &str) {
    let registry = Registry::default();
    let main =
        DocumentSet::new("openapi", "application/yaml", MAIN.into(), DigestAlg::SHA256, &registry);
    let mut bundle = Bundle::new(main.unwrap());
    bundle.tree = Some(Arc::new(Tree::new(listing.to_owned().into())));
    let expires = SystemTime::now() + Duration::from_hours(1);
    let mut release = Release::draft(&OpenApi, &bundle, "pets", 1, expires).unwrap();
    release.sign(&npamp_sdk::keys::read_private(web.it.path("ed.key.pem")).unwrap()).unwrap();

    replace_listing(web, listing);
    edit_index(web, |index| {
        let base64 = BASE64.encode(&release.to_json());
        index["proofs"] = json!([{"proofAlg": ProofAlg::RELEASE.0, "base64": base64}]);
        index["documents"][0]["proofs"] = json!([0]);
    });
}
