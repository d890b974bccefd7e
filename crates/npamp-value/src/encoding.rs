use crate::{Document, Error};

/// The text of a document, past any BOM.
pub(crate) fn decode(octets: &[u8]) -> Result<&str, Error> {
    if octets.len() > Document::MAX_LEN {
        return Err(Error::TooLong);
    }
    let text = str::from_utf8(octets).map_err(Error::NotUtf8)?;
    Ok(text.trim_start_matches('\u{feff}'))
}
