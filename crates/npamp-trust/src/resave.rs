/// Names what an editor or a checkout did to a file, if undoing it satisfies `was_original`.
///
/// This only explains a failure: the octets still differ from those that were signed.
///
/// ```
/// let cause = npamp_trust::explain_resave(b"{\r\n}\r\n", |original| original == b"{\n}");
/// assert_eq!(cause.as_deref(), Some("it has CRLF line endings instead of LF, and it gained a final newline"));
/// ```
pub fn explain_resave(octets: &[u8], was_original: impl Fn(&[u8]) -> bool) -> Option<String> {
    type Undo = (&'static str, fn(&str) -> Option<String>);
    let stages: [&[Undo]; 3] = [
        &[
            ("it gained a byte-order mark (BOM)", |text| {
                text.strip_prefix('\u{feff}').map(str::to_owned)
            }),
            ("it lost its byte-order mark (BOM)", |text| {
                (!text.starts_with('\u{feff}')).then(|| format!("\u{feff}{text}"))
            }),
        ],
        &[
            ("it has CRLF line endings instead of LF", |text| {
                text.contains("\r\n").then(|| text.replace("\r\n", "\n"))
            }),
            ("it has LF line endings instead of CRLF", |text| {
                (!text.contains('\r') && text.contains('\n')).then(|| text.replace('\n', "\r\n"))
            }),
        ],
        &[
            ("it gained a final newline", |text| {
                text.strip_suffix("\r\n").or(text.strip_suffix('\n')).map(str::to_owned)
            }),
            ("it lost its final newline", |text| {
                Some(format!("{text}{}", if text.contains("\r\n") { "\r\n" } else { "\n" }))
            }),
        ],
    ];
    fn search(
        text: &str,
        stages: &[&[Undo]],
        changed: bool,
        was_original: &impl Fn(&[u8]) -> bool,
    ) -> Option<Vec<&'static str>> {
        let Some((undos, rest)) = stages.split_first() else {
            return (changed && was_original(text.as_bytes())).then(Vec::new);
        };
        search(text, rest, changed, was_original).or_else(|| {
            undos.iter().find_map(|(cause, undo)| {
                Some([vec![*cause], search(&undo(text)?, rest, true, was_original)?].concat())
            })
        })
    }
    search(str::from_utf8(octets).ok()?, &stages, false, &was_original)
        .map(|causes| causes.join(", and "))
}
