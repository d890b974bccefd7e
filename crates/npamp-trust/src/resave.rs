/// Names what an editor or a checkout did to a file, if undoing it satisfies `was_original`.
///
/// This only explains a failure: the octets still differ from those that were signed.
///
/// ```
/// let cause = npamp_trust::explain_resave(b"{\r\n}\r\n", |original| original == b"{\n}");
/// assert_eq!(cause.as_deref(), Some("it has CRLF line endings instead of LF, and it gained a final newline"));
/// ```
pub fn explain_resave(octets: &[u8], was_original: impl Fn(&[u8]) -> bool) -> Option<String> {
    let text = str::from_utf8(octets).ok()?;
    let causes = search(text, &STAGES, &[], &was_original)?;
    Some(causes.join(", and "))
}

/// One thing that saving a file can do to it.
struct Change {
    cause: &'static str,
    /// The text before the change, or `None` if this text cannot have come of it.
    undo: fn(&str) -> Option<String>,
}

/// Undoes at most one change of each stage, and returns the causes of all that were undone.
fn search(
    text: &str,
    stages: &[[Change; 2]],
    undone: &[&'static str],
    was_original: &impl Fn(&[u8]) -> bool,
) -> Option<Vec<&'static str>> {
    let Some((changes, later)) = stages.split_first() else {
        let explained = !undone.is_empty() && was_original(text.as_bytes());
        return explained.then(|| undone.to_vec());
    };
    if let Some(causes) = search(text, later, undone, was_original) {
        return Some(causes);
    }
    changes.iter().find_map(|change| {
        let before = (change.undo)(text)?;
        let undone = [undone, &[change.cause]].concat();
        search(&before, later, &undone, was_original)
    })
}

fn remove_bom(text: &str) -> Option<String> {
    text.strip_prefix(BOM).map(str::to_owned)
}

fn add_bom(text: &str) -> Option<String> {
    if text.starts_with(BOM) {
        return None;
    }
    Some(format!("{BOM}{text}"))
}

fn crlf_to_lf(text: &str) -> Option<String> {
    if !text.contains("\r\n") {
        return None;
    }
    Some(text.replace("\r\n", "\n"))
}

fn lf_to_crlf(text: &str) -> Option<String> {
    if text.contains('\r') || !text.contains('\n') {
        return None;
    }
    Some(text.replace('\n', "\r\n"))
}

fn remove_final_newline(text: &str) -> Option<String> {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).map(str::to_owned)
}

fn add_final_newline(text: &str) -> Option<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(format!("{text}{newline}"))
}

const BOM: char = '\u{feff}';
const STAGES: [[Change; 2]; 3] = [
    [
        Change { cause: "it gained a byte-order mark (BOM)", undo: remove_bom },
        Change { cause: "it lost its byte-order mark (BOM)", undo: add_bom },
    ],
    [
        Change { cause: "it has CRLF line endings instead of LF", undo: crlf_to_lf },
        Change { cause: "it has LF line endings instead of CRLF", undo: lf_to_crlf },
    ],
    [
        Change { cause: "it gained a final newline", undo: remove_final_newline },
        Change { cause: "it lost its final newline", undo: add_final_newline },
    ],
];
