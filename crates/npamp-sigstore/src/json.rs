/// The text of a JSON file, less the BOM that an editor may have added.
pub(crate) fn text(octets: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(octets).map_err(|_| "it is not UTF-8 text")?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}
