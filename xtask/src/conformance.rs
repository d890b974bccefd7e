//! Which passing tests and recorded exchanges cover each conformance clause.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::cargo::cargo;

/// Each clause's id in the corpus, its subject, and how the names of its tests begin.
#[rustfmt::skip]
const CLAUSES: [(&str, &str, &[&str]); 24] = [
    ("cc-doc/1", "conforms to Bridge", &["bridge_4_a_malformed", "bridge_5_both_ends"]),
    ("cc-doc/2", "octet for octet, or DigestUnstable", &["cc_doc_4_"]),
    ("cc-doc/3", "digest of the recovered octets", &["one_altered_octet_is_never", "cc_doc_7_4_"]),
    ("cc-doc/4", "a well-formed binding on every part", &["cc_doc_6_1_", "cc_doc_6_2_"]),
    ("cc-doc/5", "proofs bind to their document", &["cc_doc_6_3_"]),
    ("cc-doc/6", "identifiers are carried", &["cc_doc_6_4_", "cc_doc_6_5_"]),
    ("cc-doc/7", "assembly in any order, and whole", &["cc_doc_7_", "any_chunking_and_interleaving"]),
    ("cc-doc/8", "distinct errors", &["cc_doc_8_", "bridge_6_each_code"]),
    ("cc-doc/9", "the SafetyLabel fail-safe", &["cc_doc_9_", "bridge_7_"]),
    ("map/1", "a provisional protocol_id that alone selects, and JSON", &["map_2_"]),
    ("map/2", "pull, push and stream", &["map_4_", "cc_doc_7_1_", "cc_doc_7_2_"]),
    ("map/3", "octet for octet, or DigestUnstable", &["map_3_", "cc_doc_4_"]),
    ("map/4", "the digest is recomputed", &["one_altered_octet_is_never"]),
    ("map/5", "no proofs unless added", &["map_5_no_proofs"]),
    ("map/6", "sources are distinct sets", &["map_5_sources"]),
    ("map/7", "read_only, and the fail-safe", &["cc_doc_9_"]),
    ("map/8", "one advertised channel a set", &["map_7_"]),
    ("map/9", "no HTTP framing or path", &["map_8_"]),
    ("bridge/1", "the foreign message is untouched", &["chunks_that_look_like_tlvs"]),
    ("bridge/2", "the envelope", &["bridge_4_"]),
    ("bridge/3", "correlation", &["bridge_5_"]),
    ("bridge/4", "foreign errors, and no false success", &["bridge_6_", "cc_doc_7_2_a_push_succeeds_only"]),
    ("bridge/5", "the SafetyLabel", &["bridge_7_", "cc_doc_9_"]),
    ("bridge/6", "notifications get no reply", &["bridge_8_"]),
];
const REPLAY: &str = "every_recorded_exchange_replays";

pub(crate) fn run() -> Result<()> {
    let filters = CLAUSES.iter().flat_map(|(.., tests)| *tests).chain([&REPLAY]);
    let tested = cargo("test --workspace --tests --no-fail-fast -- --format pretty")
        .args(filters)
        .output()?;
    let report = String::from_utf8_lossy(&tested.stdout);
    let results: Vec<_> = report.lines().filter_map(result).collect();
    let corpus: Value = serde_json::from_slice(&std::fs::read("conformance/corpus.json")?)?;

    let mut covered = 0;
    for (id, subject, prefixes) in CLAUSES {
        let cases = corpus["cases"].as_array().into_iter().flatten();
        let cases = cases
            .filter(|case| case["clauses"].as_array().is_some_and(|ids| ids.contains(&id.into())));
        let cases: Vec<_> = cases.filter_map(|case| case["name"].as_str()).collect();
        let holds = !cases.is_empty()
            && prefixes.iter().chain([&REPLAY]).all(|prefix| passes(&results, prefix));
        covered += usize::from(holds);

        let tests = results
            .iter()
            .filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        println!("{} {id:9} {subject}", if holds { "ok  " } else { "FAIL" });
        println!("       corpus: {}", cases.join(", "));
        for (name, outcome) in tests {
            let label = match outcome {
                Outcome::Passed => "test:  ",
                Outcome::Ignored => "IGNORED:",
                Outcome::Failed => "FAILED:",
            };
            println!("       {label} {name}");
        }
    }
    println!("{covered} of {} clauses", CLAUSES.len());
    ensure!(tested.status.success(), "{report}{}", String::from_utf8_lossy(&tested.stderr));
    ensure!(covered == CLAUSES.len(), "a clause lacks a recorded exchange, or a passing test");
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Passed,
    Ignored,
    Failed,
}

/// A test's name without its module, and how it ended.
fn result(line: &str) -> Option<(&str, Outcome)> {
    let (path, outcome) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let outcome = match outcome {
        "ok" => Outcome::Passed,
        _ if outcome.starts_with("ignored") => Outcome::Ignored,
        _ => Outcome::Failed,
    };
    Some((path.rsplit("::").next()?, outcome))
}

fn passes(results: &[(&str, Outcome)], prefix: &str) -> bool {
    let mut matching = results.iter().filter(|(name, _)| name.starts_with(prefix)).peekable();
    matching.peek().is_some() && matching.all(|(_, outcome)| *outcome == Outcome::Passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_failed_or_ignored_test_covers_nothing() {
        let report = "test m::a_1 ... ok\ntest b_1 ... ok\ntest b_2 ... FAILED\ntest c_1 ... ignored, needs data";
        let results: Vec<_> = report.lines().filter_map(result).collect();
        assert_eq!(
            ["a_", "b_", "c_", "d_"].map(|prefix| passes(&results, prefix)),
            [true, false, false, false]
        );
    }
}
