//! The document formats that are built in, and telling which one a file or a folder has.

use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::Mapping;
use npamp_model::{Format, Member, format_of};
use npamp_store::export::Index;
use npamp_store::{Files as Tree, Folder, Loaded, Marker, Sign, layout, members_below, sign_of};
use npamp_trust::{Release, Signed};

use crate::{Misuse, Result, Settings, Warning};
pub use npamp_map_a2a_card::A2aCard;
pub use npamp_map_agents_json::AgentsJson;
pub use npamp_map_files::Files;
pub use npamp_map_mcp_tools::McpTools;
pub use npamp_map_oasf::Oasf;
pub use npamp_map_openapi::OpenApi;
pub use npamp_map_skill::{Skill, floating_package};

/// Each of them. The first is the default.
pub fn all() -> Vec<Arc<dyn Format>> {
    vec![
        Arc::new(AgentsJson),
        Arc::new(A2aCard),
        Arc::new(Oasf),
        Arc::new(OpenApi),
        Arc::new(McpTools),
        Arc::new(Skill),
        Arc::new(Files),
    ]
}

type Known = [Arc<dyn Format>];

pub(crate) fn named_among(known: &Known, name: &str) -> Result<Arc<dyn Format>, Misuse> {
    let found = known.iter().find(|mapping| mapping.name().eq_ignore_ascii_case(name)).cloned();
    found.ok_or_else(|| Misuse::UnknownMapping {
        name: name.chars().take(MAX_NAME_LEN).collect(),
        known: names(known),
    })
}

/// The mapping of a document, its folder, or a folder of such folders.
///
/// A folder with an `agents.json` is `agents-json`, and any other is the one mapping that fits.
/// A file is of the mapping of the release beside it, and else of the one that its content or
/// its name shows. Any other file is of [`Files`].
pub(crate) fn recognising(path: &Path, settings: &Settings) -> Result<Arc<dyn Format>> {
    let (mut folder, file) = Folder::holding(path)?;
    let of_catalog = || of_entries(&settings.mappings, &mut Folder::new(path));
    choose(&mut folder, file.as_deref(), of_catalog, settings)
}

/// As [`recognising`], for `file` at the top of `files`, or for that folder. It is no catalog.
pub(crate) fn among(
    files: &mut dyn Tree,
    file: Option<&str>,
    settings: &Settings,
) -> Result<Arc<dyn Format>> {
    choose(files, file, || Ok(Vec::new()), settings)
}

fn choose(
    folder: &mut dyn Tree,
    file: Option<&str>,
    of_catalog: impl FnOnce() -> Result<Vec<Arc<dyn Format>>>,
    settings: &Settings,
) -> Result<Arc<dyn Format>> {
    let known = &settings.mappings;
    if let Some(file) = file {
        let released = of_release(known, folder, file);
        return Ok(released.unwrap_or_else(|| of_content(folder, file, settings)));
    }
    let files = folder.list("")?;
    let mut fitting = of_folder(known, folder, &files)?;
    let is_written = |name: &String| {
        layout::released_by(name).is_some() || layout::is_record(name) && name.starts_with('.')
    };
    let is_settled = !fitting.is_empty()
        && (files.iter().any(is_written) || fitting.iter().any(|it| it.takes_folders()));
    for mapping in known.iter().filter(|_| !is_settled) {
        fitting.extend(sign_of(&**mapping, folder)?.map(|_| mapping.clone()));
    }
    if fitting.is_empty() {
        fitting = of_catalog()?;
    }
    match &fitting[..] {
        [] => Ok(of_lost_document(known, &files).unwrap_or_else(default)),
        [only] => Ok(only.clone()),
        [first, ..] if is_default(first) => Ok(first.clone()),
        _ => Err(Misuse::SeveralMappings {
            folder: folder.show("").into(),
            fitting: names(&fitting),
        }
        .into()),
    }
}

/// `loaded`; but if the folder has no document and there are skills below it, the error lists those.
pub(crate) fn or_choices(
    loaded: Result<Loaded, npamp_store::Error>,
    folder: &mut dyn Tree,
    origin_at: impl Fn(&str) -> Option<String>,
    settings: &Settings,
) -> Result<Loaded> {
    let Err(error @ npamp_store::Error::NoDocument { .. }) = loaded else { return Ok(loaded?) };
    let origin = |member| match member {
        Member::Local { path, .. } => origin_at(&path),
        Member::Remote(origin) => Some(origin),
    };
    let members = settings.known().into_iter().flat_map(|mapping| members_below(&*mapping, folder));
    let origins: Vec<_> = members.filter_map(origin).collect();
    Err(if origins.is_empty() { error.into() } else { Misuse::WhichFolder(origins).into() })
}

pub(crate) fn warn_of_catalog(mapping: &dyn Format, folder: &mut dyn Tree, settings: &Settings) {
    if let Ok(Some(Sign::Catalog { is_partly_outside: true })) = sign_of(mapping, folder) {
        settings.events.warn(Warning::PartlyInCatalog);
    }
}

/// As [`recognising`], for the next release, which does not take over a mistake of the last.
pub(crate) fn to_publish(path: &Path, settings: &Settings) -> Result<Arc<dyn Format>> {
    match Folder::holding(path)? {
        (mut folder, Some(file)) => Ok(of_content(&mut folder, &file, settings)),
        (_, None) => recognising(path, settings),
    }
}

pub(crate) fn default() -> Arc<dyn Format> {
    Arc::new(AgentsJson)
}

fn is_default(mapping: &Arc<dyn Format>) -> bool {
    mapping.name() == AgentsJson.name()
}

fn of_content(folder: &mut dyn Tree, file: &str, settings: &Settings) -> Arc<dyn Format> {
    let mut known = settings.mappings.clone();
    // A pipe gives its octets once, and is not read here. It has no name to keep either.
    let content = folder.read(file, settings.max_size).unwrap_or_else(|_| {
        known.retain(|mapping| !mapping.carries_any_file());
        Default::default()
    });
    format_of(&known, file, &content).unwrap_or_else(default)
}

fn of_release(known: &Known, folder: &mut dyn Tree, file: &str) -> Option<Arc<dyn Format>> {
    let json = folder.read(&layout::release_name(file), MAX_RELEASE_LEN).ok()?;
    let release = Signed::<Release>::from_json(&json).ok()?;
    known.iter().find(|mapping| mapping.file_name() == release.unverified().format()).cloned()
}

/// The one that npamp stored it for or that took it whole, those whose main document is among
/// `files`, or else the one that its index names.
fn of_folder(
    known: &Known,
    folder: &mut dyn Tree,
    files: &[String],
) -> Result<Vec<Arc<dyn Format>>> {
    if let Some(marker) = Marker::among(folder, files)? {
        return Ok(vec![named_among(known, &marker.mapping)?]);
    }
    let fitting: Vec<_> =
        known.iter().filter(|mapping| layout::shows(&***mapping, files)).cloned().collect();
    if let Some(whole) = fitting.iter().find(|mapping| mapping.takes_folders()) {
        return Ok(vec![whole.clone()]);
    }
    let json = folder.read(Index::PATH, Index::MAX_LEN as u64).unwrap_or_default();
    let Ok(index) = Index::from_json(&json) else { return Ok(fitting) };
    let exported = named_among(known, index.mapping());
    // Such an export's files may have any names.
    let has_any_names =
        index.main().path.contains('/') || exported.as_ref().is_ok_and(|it| it.takes_folders());
    let is_unclear = fitting.is_empty() || (fitting.len() > 1 && !index.in_place);
    Ok(if is_unclear || has_any_names { vec![exported?] } else { fitting })
}

/// A release that has outlasted its main document tells which file to name as missing.
fn of_lost_document(known: &Known, files: &[String]) -> Option<Arc<dyn Format>> {
    let has_release = |main| files.contains(&layout::release_name(main));
    known.iter().find(|mapping| mapping.file_names().into_iter().any(has_release)).cloned()
}

/// The mappings of a catalog's entries. One of the default settles it.
fn of_entries(known: &Known, catalog: &mut Folder) -> Result<Vec<Arc<dyn Format>>> {
    let mut found = Vec::new();
    for entry in catalog.subfolders()? {
        // An entry that cannot be listed, or has an unknown mapping, gets its warning when it is loaded.
        let mut folder = Folder::new(catalog.root().join(entry));
        let files = folder.list("").unwrap_or_default();
        let fitting = of_folder(known, &mut folder, &files).unwrap_or_default();
        if fitting.iter().any(is_default) {
            return Ok(fitting);
        }
        found.extend(names(&fitting));
    }
    Ok(known.iter().filter(|mapping| found.contains(&mapping.name())).cloned().collect())
}

fn names(mappings: &Known) -> Vec<&'static str> {
    mappings.iter().map(|mapping| mapping.name()).collect()
}

const MAX_NAME_LEN: usize = 64;
const MAX_RELEASE_LEN: u64 = 1 << 20;
