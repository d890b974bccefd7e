//! Who vouches for a listing.

use super::support::*;

#[test]
fn raw_signatures_and_a_strangers_release_vouch_for_no_listing() {
    let it = sandbox();
    let trust = "--trust ml.pub.pem";
    let keeping = format!("{trust} --keep-external");
    write(&it, "raw", &description(1));
    release(&it, "stranger", &description(1), 1);
    let receive = format!("receive inbox --mapping openapi --allow {} {trust}", id(&it, ""));
    let receiver = it.serve(&receive);
    for dir in ["raw", "stranger"] {
        it.exits(1, "is not covered", &format!("sign {dir} --key ml.key.pem"));
        it.ok(&format!("sign {dir} --key ml.key.pem --keep-external"));
        for path in [dir.to_owned(), format!("{dir}/openapi.yaml")] {
            it.exits(5, "is not covered", &format!("verify {path} {trust}"));
        }
        assert_not_checked(it.ok(&format!("verify {dir} {keeping} --json")));
        let server = it.serve(&format!("serve {dir}"));
        for from in [&server.locator[..], dir] {
            it.exits(5, "is not covered", &format!("mirror {from} copy {trust}"));
            let mirror = it.ok(&format!("mirror {from} copy {keeping} --json --trace"));
            assert!(mirror.stderr.matches("> bridge BRIDGE_REQUEST").count() <= 1);
            assert_eq!(mirror.json()["documents"][0]["entry"], "copy/openapi.yaml");
            assert_not_checked(mirror);
            it.exits(5, "paths/pets.yaml", &format!("get {from} {trust} --bundle"));
            let kept = it.ok(&format!("get {from} {trust} --bundle --keep-external --json"));
            assert!(!kept.stdout.contains("pet 1"));
            assert_not_checked(kept);
        }
        it.ok(&format!("push {dir} {}", receiver.locator));
        for stored in ["copy", "inbox"] {
            assert!(!it.path(&format!("{stored}/npamp")).exists());
            assert!(!it.path(&format!("{stored}/openapi.yaml.tree.json")).exists());
            assert_not_checked(it.ok(&format!("verify {stored} {keeping} --json")));
        }
    }
    receiver.await_log("references were not checked");
    // This origin has neither a release nor a listing.
    assert_not_checked(it.against("copy", &format!("mirror @ again {keeping} --json")));
}

#[test]
fn a_second_signer_joins_only_a_release_of_the_same_tree() {
    let it = sandbox();
    let join = "countersign pets --key ml.key.pem --trust ed.pub.pem";
    let both = format!("mirror pets copy {TRUST} --release api");
    release(&it, "pets", &description(1), 1);
    it.exits(0, "added a signature", join);
    it.ok(&both);
    assert_holds(&it, "copy", &description(1));

    release(&it, "pets", &description(2), 2);
    it.write("pets/pet.json", "{}");
    it.exits(5, "pet.json", join);
    it.exits(5, "", &both);
    assert_holds(&it, "copy", &description(1));
}

#[test]
fn a_mirror_is_signed_again_only_while_its_tree_is_whole() {
    let it = sandbox();
    let join = "countersign copy --key ml.key.pem --trust ed.pub.pem";
    let publish = "publish copy --name api --key ml.key.pem";
    release(&it, "pets", &description(1), 1);
    it.ok(&format!("mirror pets copy {RELEASE}"));
    it.exits(0, "added a signature", join);
    it.exits(0, "a tree of 4 files", &format!("verify copy {TRUST} --release api"));
    it.write("copy/pet.json", "{}");
    it.exits(5, "pet.json", join);
    it.exits(1, "pet.json", publish);
    remove(&it, "copy/openapi.yaml.tree.json");
    it.exits(5, "tree.json is missing", join);
    it.exits(5, "tree.json is missing", publish);
}

#[test]
fn a_tree_outlasts_the_rotation_of_its_key() {
    let it = sandbox();
    write(&it, "pets", &description(1));
    for key in ["first", "second"] {
        let handle = it.ok(&format!("keygen --alg ed25519 --out {key}")).stdout;
        it.ok(&format!("bind pets --root ed.key.pem --key {key}.pub.pem"));
        it.ok(&format!("publish pets --name api --key {key}.key.pem"));
        let report = it.against("pets", &format!("mirror @ copy {RELEASE} --json")).json();
        assert_eq!(report["documents"][0]["signers"][0]["key"], handle.trim());
        assert_holds(&it, "copy", &description(1));
    }
}
