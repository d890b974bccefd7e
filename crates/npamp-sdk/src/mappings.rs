//! The document formats that are built in.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Limits, Mapping};
pub use npamp_map_a2a_card::A2aCard;
pub use npamp_map_agents_json::AgentsJson;
pub use npamp_map_mcp_tools::McpTools;
pub use npamp_map_oasf::Oasf;
pub use npamp_map_openapi::OpenApi;
use npamp_store::export::Index;
use npamp_store::{Files, Folder, layout, mapping_of};
use npamp_trust::{Release, Signed};

use crate::{Misuse, Result};

/// Each of them. The first is the default.
pub fn all() -> Vec<Arc<dyn Mapping>> {
    vec![
        Arc::new(AgentsJson),
        Arc::new(A2aCard),
        Arc::new(Oasf),
        Arc::new(OpenApi),
        Arc::new(McpTools),
    ]
}

/// The one with this name, in any letter case.
pub fn named(name: &str) -> Result<Arc<dyn Mapping>, Misuse> {
    let found = all().into_iter().find(|mapping| mapping.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| Misuse::UnknownMapping { name: name.into(), known: names(&all()) })
}

/// The mapping of a document, its folder, or a folder of such folders.
///
/// A folder with an `agents.json` is `agents-json`, and any other is the one mapping that fits.
/// A file is of the mapping of the release beside it, and else of the one that its content shows.
pub fn fitting(path: &Path) -> Result<Arc<dyn Mapping>> {
    recognising(path, Limits::default().set_size)
}

/// As [`fitting`], for a file of up to `max_size` octets.
pub(crate) fn recognising(path: &Path, max_size: u64) -> Result<Arc<dyn Mapping>> {
    let (mut folder, file) = Folder::holding(path)?;
    if let Some(file) = file {
        let released = of_release(&mut folder, &file);
        return Ok(released.unwrap_or_else(|| of_content(&mut folder, &file, max_size)));
    }
    let files = folder.list("")?;
    let mut fitting = with_main_among(&files);
    if fitting.is_empty() {
        fitting.extend(of_export(&mut folder));
    }
    if fitting.is_empty() {
        fitting = of_entries(&mut folder)?;
    }
    match &fitting[..] {
        [] => Ok(of_lost_document(&files).unwrap_or_else(default)),
        [only] => Ok(only.clone()),
        [first, ..] if is_default(first) => Ok(first.clone()),
        _ => Err(Misuse::SeveralMappings { folder: path.into(), fitting: names(&fitting) }.into()),
    }
}

/// As [`recognising`], for the next release, which does not take over a mistake of the last.
pub(crate) fn to_publish(path: &Path, max_size: u64) -> Result<Arc<dyn Mapping>> {
    match Folder::holding(path)? {
        (mut folder, Some(file)) => Ok(of_content(&mut folder, &file, max_size)),
        (_, None) => recognising(path, max_size),
    }
}

fn of_content(folder: &mut Folder, file: &str, max_size: u64) -> Arc<dyn Mapping> {
    // A pipe gives its octets once, and is not read here.
    let content = folder.read(file, max_size).unwrap_or_default();
    mapping_of(&all(), file, &content).unwrap_or_else(default)
}

pub(crate) fn default() -> Arc<dyn Mapping> {
    Arc::new(AgentsJson)
}

fn is_default(mapping: &Arc<dyn Mapping>) -> bool {
    mapping.name() == AgentsJson.name()
}

fn of_release(folder: &mut Folder, file: &str) -> Option<Arc<dyn Mapping>> {
    let json = folder.read(&layout::release_name(file), MAX_RELEASE_LEN).ok()?;
    let release = Signed::<Release>::from_json(&json).ok()?;
    all().into_iter().find(|mapping| mapping.file_name() == release.unverified().format())
}

/// A release that has outlasted its main document tells which file to name as missing.
fn of_lost_document(files: &[String]) -> Option<Arc<dyn Mapping>> {
    let has_release = |main| files.contains(&layout::release_name(main));
    all().into_iter().find(|mapping| mapping.file_names().into_iter().any(has_release))
}

fn of_export(folder: &mut Folder) -> Option<Arc<dyn Mapping>> {
    let json = folder.read(Index::PATH, Index::MAX_LEN as u64).ok()?;
    named(Index::from_json(&json).ok()?.mapping()).ok()
}

/// The mappings of a catalog's entries. One of the default settles it.
fn of_entries(catalog: &mut Folder) -> Result<Vec<Arc<dyn Mapping>>> {
    let mut mains = Vec::new();
    for entry in catalog.subfolders()? {
        // An entry that cannot be listed gets its warning when it is loaded.
        let mut folder = Folder::new(catalog.root().join(entry));
        let mut fitting = with_main_among(&folder.list("").unwrap_or_default());
        if fitting.is_empty() {
            fitting.extend(of_export(&mut folder));
        }
        if fitting.iter().any(is_default) {
            return Ok(fitting);
        }
        mains.extend(fitting.iter().map(|mapping| mapping.file_name().to_owned()));
    }
    Ok(with_main_among(&mains))
}

fn with_main_among(files: &[String]) -> Vec<Arc<dyn Mapping>> {
    let is_there = |name: &str| files.iter().any(|file| file.eq_ignore_ascii_case(name));
    all().into_iter().filter(|mapping| mapping.file_names().into_iter().any(is_there)).collect()
}

fn names(mappings: &[Arc<dyn Mapping>]) -> Vec<&'static str> {
    mappings.iter().map(|mapping| mapping.name()).collect()
}

const MAX_RELEASE_LEN: u64 = 1 << 20;
