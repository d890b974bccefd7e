use crate::support::*;

#[expect(dead_code, reason = "its main")]
#[path = "../../examples/publish_and_mirror.rs"]
mod publish_and_mirror;
#[expect(dead_code, reason = "its main")]
#[path = "../../examples/refuse_a_rollback.rs"]
mod refuse_a_rollback;

fn with_resend(dirs: &[&str]) -> Sandbox {
    let files = Sandbox::new("npamp");
    dirs.iter().for_each(|dir| files.copy(npamp_testkit::data("agents-json/resend"), dir));
    files
}

#[npamp_testkit::needs_data]
#[test]
fn resend_is_published_served_and_mirrored() {
    let files = with_resend(&["resend"]);
    publish_and_mirror::run(&files.path("resend"), &files.path("")).unwrap();
    for (copy, original) in [
        ("agents.json", "agents.json"),
        ("agents.json.release.json", "agents.json.release.json"),
        ("sources/resend.yaml", "openapi.yaml"),
    ] {
        let copied = files.read(&format!("copy/{copy}"));
        assert!(
            !copied.is_empty() && copied == files.read(&format!("resend/{original}")),
            "{copy}"
        );
    }
}

#[npamp_testkit::needs_data]
#[test]
fn an_older_release_of_resend_is_refused() {
    let files = with_resend(&["old", "new"]);
    let outcome = refuse_a_rollback::run(&files.path("old"), &files.path("new"), &files.path(""));
    assert!(matches!(outcome, Err(Error::NotTrusted(Refusal::Rollback { seen: 2, found: 1, .. }))));
}
