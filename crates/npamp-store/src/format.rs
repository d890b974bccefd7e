//! Telling a document's format.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::Mapping;

/// The mapping that knows `content`. Failing that, the one whose main document has this name, then
/// one that carries any file, then one that the extension suggests, and else the first.
pub fn mapping_of(
    mappings: &[Arc<dyn Mapping>],
    name: &str,
    content: &[u8],
) -> Option<Arc<dyn Mapping>> {
    if let [only] = mappings {
        return Some(only.clone());
    }
    let name = name.to_ascii_lowercase();
    let extension = Path::new(&name).extension();
    let with_main = |fits: &dyn Fn(&str) -> bool| {
        mappings.iter().find(|mapping| mapping.file_names().into_iter().any(fits))
    };
    let named = with_main(&|main| main.eq_ignore_ascii_case(&name));
    // Content may fit two formats, and then the name decides.
    let by_content = named.into_iter().chain(mappings).find(|mapping| mapping.recognises(content));
    by_content
        .or(named)
        .or_else(|| mappings.iter().find(|mapping| mapping.carries_any_file()))
        .or_else(|| with_main(&|main| Path::new(main).extension() == extension))
        .or(mappings.first())
        .cloned()
}
