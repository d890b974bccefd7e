//! References as people write them.

use serde_json::json;

use super::support::*;

const LISTING: &str = "pets/openapi.yaml.tree.json";

#[test]
fn every_spelling_reaches_its_file_and_no_other() {
    let it = sandbox();
    let main = r##"
openapi: 3.1.0
paths:
  /pets/{id}:
    get:
      x-codeSamples:
        - source: {$ref: samples/get.sh}
      responses:
        '200':
          description: ok
          content:
            application/json:
              example: {$ref: example.yaml}
components:
  schemas:
    Dot: {$ref: ./a/dot.yaml}
    Fragment: {$ref: 'defs.yaml#/a~1b/c%20d'}
    Encoded: {$ref: a/%7Bid%7D%20caf%C3%A9.yaml}
    Plain: {$ref: 'a/{name} two.yaml'}
    Undecoded: {$ref: 100%25.yaml}
    Cycle: {$ref: ping.yaml}
    Named:
      properties:
        $ref: {type: string, default: {$ref: default.yaml}}
    Choice:
      discriminator: {propertyName: kind, mapping: {cat: ./cat.yaml, dot: Dot}}
"##;
    let reached = files(&[
        ("openapi.yaml", main),
        ("samples/get.sh", "# $ref: example.yaml\ncurl: {"),
        ("a/dot.yaml", "$ref: ../b/../up.yaml"),
        ("up.yaml", "items: {$ref: 'openapi.yaml#/components/schemas/Named'}"),
        ("defs.yaml", "a/b:\n  c d: {type: string}"),
        ("a/{id} café.yaml", "title: encoded"),
        ("a/{name} two.yaml", "title: plain"),
        ("100%25.yaml", "title: undecoded"),
        ("ping.yaml", "items: {$ref: pong.yaml}"),
        ("pong.yaml", "items: {$ref: ping.yaml}"),
        ("cat.yaml", "title: cat"),
        ("example.yaml", "a: 1"),
        ("default.yaml", "a: 1"),
    ]);
    let log = release(&it, "pets", &reached, 1).stderr;
    assert!(!log.to_lowercase().contains("warn"), "{log}");
    it.against("pets", &format!("mirror @ copy {RELEASE}"));
    assert_holds(&it, "copy", &reached);
    assert_eq!(it.ok(&format!("get copy {RELEASE} --bundle --json")).json()["external"], json!([]));
}

#[test]
fn a_name_that_loaders_read_in_two_ways_is_covered_in_both() {
    let it = sandbox();
    let main = with_schemas(json!({"A": {"$ref": "a%20b.yaml"}}));
    release(&it, "pets", &files(&[("openapi.yaml", &main), ("a b.yaml", "title: a")]), 1);
    it.write("pets/a%20b.yaml", "title: b");
    it.exits(5, "a%20b.yaml is referred to", &format!("verify pets {RELEASE}"));
    release(&it, "pets", &Files::new(), 2);
    assert_eq!(listed(&it, LISTING), ["a b.yaml", "a%20b.yaml", "openapi.yaml"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn what_is_never_followed_is_named_once_and_is_never_served() {
    let it = sandbox();
    let key = it.read("ed.key.pem");
    let names = [
        "../outside.yaml",
        ".env",
        "signer.key.pem",
        "id_ed25519",
        "chain.crt",
        "link-out.yaml",
        "link-hidden.yaml",
        "absent.yaml",
        "outside.yaml",
    ];
    let refer = |prefixes: &[&str]| {
        let spellings =
            prefixes.iter().flat_map(|prefix| names.map(|name| format!("{prefix}{name}")));
        let all = spellings.chain(["https://example.com/a.yaml".into(), "/etc/a.yaml".into()]);
        json!({"allOf": all.map(|target| json!({"$ref": target})).collect::<Vec<_>>()})
    };
    let main = with_schemas(json!({"A": refer(&["", "./", "b/../"]), "B": {"$ref": "b/b.json"}}));
    let reached = files(&[("openapi.yaml", &main), ("b/b.json", &refer(&["../"]).to_string())]);
    it.write("outside.yaml", "secret");
    write(
        &it,
        "pets",
        &files(&[
            (".env", "secret"),
            (".git/config", "secret"),
            ("signer.key.pem", &key),
            ("id_ed25519", &key),
            ("chain.crt", &format!("{}{key}", it.read("ed.pub.pem"))),
        ]),
    );
    link(&it, "pets/link-out.yaml", "../outside.yaml");
    link(&it, "pets/link-hidden.yaml", ".git/config");

    write(&it, "pets", &reached);
    let refused = it.exits(1, "--keep-external", "publish pets --name api --key ed.key.pem").stderr;
    let published = release_keeping(&it, "pets", &reached).stderr;
    let verified = it.exits(5, "--keep-external", &format!("verify pets {RELEASE}")).stderr;
    for log in [refused, published, verified] {
        assert_eq!(log.matches("is not covered").count(), names.len() + 2, "{log}");
        assert_eq!(log.matches(".env\"").count(), 1, "{log}");
    }
    it.against("pets", &format!("mirror @ copy {RELEASE} --keep-external"));
    assert_holds(&it, "copy", &reached);
    remove(&it, "pets/openapi.yaml.release.json");
    it.against("pets", "mirror @ unreleased --keep-external");
    assert_eq!(stored_tree(&it, "unreleased"), reached);
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_link_inside_the_folder_is_followed_as_in_a_kubernetes_volume() {
    let it = sandbox();
    write(&it, "pets/..2026_01_01", &description(1));
    link(&it, "pets/..data", "..2026_01_01");
    for name in ["openapi.yaml", "paths", "v1", "pet.json"] {
        link(&it, &format!("pets/{name}"), &format!("..data/{name}"));
    }
    release(&it, "pets", &Files::new(), 1);
    it.ok(&format!("mirror pets copy {RELEASE}"));
    assert_holds(&it, "copy", &description(1));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that differ only by letter case")]
fn a_tree_that_cannot_be_listed_or_read_is_not_signed() {
    let it = sandbox();
    let publish = "publish pets --name api --key ed.key.pem";
    let main = with_schemas(json!({"A": {"$ref": "a.yaml"}, "B": {"$ref": "A.yaml"}}));
    write(&it, "pets", &files(&[("openapi.yaml", &main), ("a.yaml", "title: 'a")]));
    it.exits(1, "a.yaml", publish).expect(1, "cannot be followed");
    write(&it, "pets", &files(&[("a.yaml", "title: a"), ("A.yaml", "title: b")]));
    it.exits(1, "one name on some file systems", publish);
    assert!(!it.path(LISTING).exists() && !it.path("pets/openapi.yaml.release.json").exists());
    remove(&it, "pets/A.yaml");
    it.exits(1, "a.yaml differs only in letter case", publish);
}
