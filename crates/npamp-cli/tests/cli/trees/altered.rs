//! No change to a tree goes unnoticed.

use serde_json::json;

use super::support::*;

/// A publisher's folder `pets`, and its mirror `copy`.
fn mirrored(files: &Files) -> Sandbox {
    let it = sandbox();
    release(&it, "pets", files, 1);
    it.ok(&format!("mirror pets copy {RELEASE}"));
    it
}

#[npamp_testkit::needs_data]
#[test]
fn each_change_to_each_file_of_a_real_description_is_named() {
    let it = sandbox();
    it.copy(npamp_testkit::data("openapi/cafe"), "cafe");
    let all = snapshot(&it.path("cafe")).len();
    release(&it, "cafe", &Files::new(), 1);
    it.against("cafe", &format!("mirror @ copy {RELEASE}"));
    let reached = listed(&it, "cafe/openapi.yaml.tree.json");
    assert_eq!(reached.len(), all, "{reached:#?}");

    for (dir, tree) in [("cafe", "cafe"), ("copy", "copy")] {
        let verify = format!("verify {dir} {RELEASE}");
        it.write(&format!("{tree}/added.yaml"), "description: injected\n");
        for path in &reached {
            let file = format!("{tree}/{path}");
            let original = it.read(&file);
            let up = "../".repeat(path.matches('/').count());
            for altered in [
                original.replacen('e', "E", 1),
                format!("{original}\nx-added:\n  $ref: {up}added.yaml\n"),
            ] {
                it.write(&file, altered);
                it.exits(5, &file, &verify);
            }
            remove(&it, &file);
            if file == "cafe/openapi.yaml" {
                it.exits(1, "openapi.yaml", &verify);
            } else {
                it.exits(5, &format!("{file} is listed, but missing"), &verify);
            }
            it.write(&file, original);
        }
        it.ok(&verify);
    }
}

#[test]
fn an_altered_tree_is_not_served_pushed_copied_or_bundled() {
    let it = mirrored(&description(1));
    let receiver = it.serve(&format!("receive inbox --mapping openapi --allow {}", id(&it, "")));
    for (dir, file) in [("pets", "pets/pet.json"), ("copy", "copy/pet.json")] {
        it.write(file, "{}");
        it.exits(1, file, &format!("serve {dir}"));
        it.exits(1, file, &format!("push {dir} {}", receiver.locator));
        for policy in [RELEASE, ""] {
            it.exits(5, file, &format!("verify {dir} {policy}"));
            it.exits(5, file, &format!("verify {dir}/openapi.yaml {policy}"));
            it.exits(5, file, &format!("verify {file} {policy}"));
            it.exits(5, file, &format!("mirror {dir} other {policy}"));
            it.exits(5, file, &format!("get {dir} --bundle {policy}"));
        }
    }
    assert!(!it.path("other").exists() && !it.path("inbox/openapi.yaml").exists());
}

#[test]
fn a_listing_that_is_rewritten_or_removed_hides_no_change() {
    let it = mirrored(&description(1));
    let mut altered = description(1);
    altered.insert("pet.json".into(), "{}".into());
    release(&it, "forged", &altered, 1);
    for (dir, tree) in [("pets", "pets"), ("copy", "copy")] {
        let (listing, verify) =
            (format!("{dir}/openapi.yaml.tree.json"), format!("verify {dir} {RELEASE}"));
        write(&it, tree, &altered);
        it.write(&listing, it.read("forged/openapi.yaml.tree.json"));
        it.exits(5, &format!("{listing} does not match the release"), &verify);
        remove(&it, &listing);
        it.exits(5, &listing, &verify);
    }
    // The publisher's files give the same listing again.
    write(&it, "pets", &description(1));
    it.exits(0, "a tree of 4 files", &format!("verify pets {RELEASE}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_file_that_is_added_where_a_reference_led_nowhere_is_named() {
    let main = with_schemas(json!({"A": {"$ref": "later.yaml"}}));
    let it = sandbox();
    let policy = format!("{RELEASE} --keep-external");
    release_keeping(&it, "pets", &files(&[("openapi.yaml", &main)]));
    it.ok(&format!("mirror pets copy {policy}"));
    for (dir, file) in [("pets", "pets/later.yaml"), ("copy", "copy/later.yaml")] {
        it.exits(5, "is not covered", &format!("verify {dir} {RELEASE}"));
        it.exits(0, "is not covered", &format!("verify {dir} {policy}"));
        it.write(file, "description: injected");
        it.exits(5, file, &format!("verify {dir} {policy}"));
        it.against(dir, &format!("mirror @ other {policy}"));
        assert_holds(&it, "other", &files(&[("openapi.yaml", &main)]));
    }
    // npamp reads neither of these, but a loader would.
    let (file, verify) = ("copy/later.yaml", format!("verify copy {policy}"));
    it.write(file, "-----BEGIN PRIVATE KEY-----: a\ndescription: injected");
    it.exits(5, file, &verify);
    remove(&it, file);
    link(&it, file, "../pets/later.yaml");
    it.exits(5, file, &verify);
}

#[test]
fn no_other_file_stands_in_for_a_listed_one() {
    let main = with_schemas(json!({"A": {"$ref": "a.yaml"}, "B": {"$ref": "b.yaml"}}));
    let it = mirrored(&files(&[("openapi.yaml", &main), ("a.yaml", "{}"), ("b.yaml", "{}")]));
    for suffix in ["", ".release.json", ".tree.json"] {
        it.write(&format!("pets/old.yaml{suffix}"), it.read(&format!("pets/openapi.yaml{suffix}")));
    }
    it.write("pets/openapi.yaml", "description: injected");
    it.exits(5, "pets/openapi.yaml does not match", &format!("verify pets/old.yaml {RELEASE}"));
    remove(&it, "copy/b.yaml");
    it.exits(5, "b.yaml is listed, but missing", &format!("verify copy {RELEASE}"));
}

#[test]
fn a_checkout_that_rewrote_line_endings_is_named_as_such() {
    let it = mirrored(&description(1));
    for (dir, tree) in [("pets", "pets"), ("copy", "copy")] {
        for (path, text) in description(1) {
            it.write(&format!("{tree}/{path}"), text.replace('\n', "\r\n"));
        }
        let log = it.exits(5, "CRLF", &format!("verify {dir} {RELEASE}")).stderr;
        let cause =
            log.split_once(&format!("{tree}/pet.json does not match the listing")).unwrap().1;
        assert!(cause[..40].contains("CRLF"), "{log}");
    }
}

#[test]
fn a_stored_document_chooses_none_of_the_operators_files() {
    let it = sandbox();
    let main = with_schemas(json!({"A": {"$ref": "mine.yaml"}, "B": {"$ref": "../../mine.yaml"}}));
    it.write("pets/openapi.yaml", &main);
    it.write("copy/mine.yaml", "secret");
    it.ok("mirror pets copy --keep-external");
    it.against("copy", "mirror @ other --keep-external");
    it.exits(
        1,
        "mine.yaml is referred to",
        "publish copy --name api --key ed.key.pem --keep-external",
    );
    assert_eq!(stored_tree(&it, "other"), files(&[("openapi.yaml", &main)]));
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_link_in_the_place_of_a_tree_is_not_written_through() {
    let it = mirrored(&description(1));
    it.write("elsewhere/tree/pet.json", "mine");
    let before = snapshot(&it.path("elsewhere"));
    for place in ["copy/paths", "copy/pet.json"] {
        std::fs::rename(it.path(place), it.path(&place.replace("copy/", "gone-"))).unwrap();
        link(
            &it,
            place,
            if place.ends_with(".json") {
                "../elsewhere/tree/pet.json"
            } else {
                "../elsewhere/tree"
            },
        );
        it.exits(0, ".npamp-aside", &format!("mirror pets copy {RELEASE}"));
        assert_holds(&it, "copy", &description(1));
        assert_eq!(snapshot(&it.path("elsewhere")), before);
    }
}

#[test]
fn a_file_is_reported_as_checked_only_against_a_listing_that_was_there() {
    let it = mirrored(&description(1));
    let (file, added) = ("copy/pet.json", "copy/paths/added.json");
    it.exits(0, "a tree of 4 files", &format!("verify {file} {RELEASE}"));
    it.write(added, "{}");
    it.exits(5, "\"paths/added.json\" is in no listing", &format!("verify {added}"));
    remove(&it, "copy/openapi.yaml.tree.json");
    it.exits(5, "no release and no signature", &format!("verify {file}"));
    it.exits(5, "tree.json is missing", "verify copy");
    it.ok(&format!("mirror pets copy {RELEASE}"));
    assert_holds(&it, "copy", &description(1));
}
