//! Taking the keys that are no paths out of a listing.
//!
//! S3 allows any text as a key. object_store fails a whole page for one with `//`, a `..` or a
//! control character, and takes `/a` and `a/` for `a`.

use bytes::Bytes;
use object_store::path::Path;
use quick_xml::Reader;
use quick_xml::events::Event;
use serde::Deserialize;

#[derive(Deserialize)]
struct Contents {
    #[serde(rename = "Key")]
    key: String,
}

/// A page that cannot be parsed stays as it is, for the library to report.
pub(super) fn without_unusable(page: Bytes) -> Bytes {
    filter(&page).map_or(page, Bytes::from)
}

fn filter(page: &[u8]) -> Option<Vec<u8>> {
    let mut reader = Reader::from_reader(page);
    let mut kept = Vec::with_capacity(page.len());
    loop {
        let start = reader.buffer_position() as usize;
        let is_object = match reader.read_event().ok()? {
            Event::Eof => return Some(kept),
            Event::Start(tag) if tag.local_name().as_ref() == b"Contents" => {
                reader.read_to_end(tag.name()).ok()?;
                true
            }
            _ => false,
        };
        let xml = page.get(start..reader.buffer_position() as usize)?;
        if !is_object || is_usable(xml) {
            kept.extend_from_slice(xml);
        } else {
            tracing::debug!("a key that is no path is ignored");
        }
    }
}

fn is_usable(xml: &[u8]) -> bool {
    let Ok(Contents { key }) = quick_xml::de::from_reader(xml) else { return false };
    Path::parse(&key).is_ok_and(|path| path.as_ref() == key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(keys: &[&str]) -> Bytes {
        let contents = |key| format!("<Contents><Key>{key}</Key><Size>1</Size></Contents>");
        let contents: String = keys.iter().map(contents).collect();
        format!(
            "<?xml version=\"1.0\"?>\n<ListBucketResult xmlns=\"x\">{contents}\
             <NextContinuationToken>a//b&amp;</NextContinuationToken></ListBucketResult>"
        )
        .into()
    }

    #[test]
    fn only_keys_that_are_paths_stay() {
        let good = ["a/b.json", "a &amp; é/%2F", "&lt;Contents&gt;"];
        let bad = ["a//b", "/a", "a/", "a/../b", "./a", "a&#x1;", "a&#0;", "a\nb", "a/&#47;b"];
        let mixed = [&bad[..4], &good, &bad[4..]].concat();
        assert_eq!(without_unusable(page(&mixed)), page(&good));
    }
}
