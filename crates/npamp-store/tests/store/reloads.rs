//! Which snapshot may take the place of the one in service.

use npamp_cc_doc::{Bundle, Proof};
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

/// `bundle` as a loader gives it, with `edits` made to its files.
fn reloaded(bundle: &Bundle, edits: &[(&str, &str)]) -> Loaded {
    let dir = tempfile::tempdir().unwrap();
    Destination::new(dir.path(), &AgentsJson).replace(bundle).unwrap();
    edits.iter().for_each(|(path, text)| write(dir.path(), path, text));
    load(dir.path())
}

#[test]
fn a_snapshot_that_looks_half_copied_replaces_nothing() {
    let plain = bundle("a", "text");
    let by = |seed| released(plain.clone(), "api", 1, &[seed]);
    let bound = |seed| with_proofs(by(seed), &[binding(&key(1), &key(seed), 0..9)]);
    let signed = with_proofs(plain.clone(), &[Proof::signature(&key(1), b"").unwrap()]);
    let emptied = [("sources/a.yaml", "")];
    let cut = [("agents.json", r#"{"sources": ["#)];
    for (previous, next, edits, refusal) in [
        (&bound(2), &by(2), &[][..], Some("lost its key binding")),
        (&bound(2), &bound(3), &[], None),
        (&bound(2), &by(1), &[], None),
        (&by(2), &by(3), &[], None),
        (&by(1), &plain, &[], Some("lost its release")),
        (&by(1), &by(1), &emptied, Some("does not match the release")),
        (&signed, &plain, &[], Some("lost a signature")),
        (&signed, &signed, &[], None),
        (&plain, &plain, &emptied, Some("it is empty")),
        (&bundle("a", ""), &plain, &emptied, None),
        (&plain, &plain, &cut, Some("no longer valid JSON")),
        (&plain, &bundle("", ""), &[], None),
    ] {
        let previous = reloaded(previous, &[]).bundle;
        match (reloaded(next, edits).replacing(&previous), refusal) {
            (Ok(_), None) => {}
            (Err(error), Some(refusal)) if error.to_string().contains(refusal) => {}
            (outcome, _) => panic!("expected {refusal:?}, found {:?}", outcome.err()),
        }
    }
}
