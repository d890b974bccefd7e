//! Views: one JSON document with its references resolved into it, and those that a pin holds
//! where a loader, given its documents as they are, would leave the pin. No proof covers a view.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::Role;
use npamp_model::{Bundled, Coverage, Format, Snapshot, reference_paths, usual_path};
use npamp_store::{FileSet, Layout, Loaded, Scan, layout};
use npamp_web::Url;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Error, External, Result};

/// Only the files of the snapshot's tree are given to the crawl, so any other reference stays external.
///
/// `served_at` is the URL of the main document, if its host is its publisher.
pub(crate) fn bundle(
    format: &dyn Format,
    snapshot: &Snapshot,
    role: &Role,
    served_at: Option<&Url>,
    external: External,
) -> Result<Bundled> {
    let (Some(mut crawl), Some(root)) = (format.crawl(), snapshot.path_of(role)) else {
        return Err(Error::Unbundlable(format!(
            "documents of {} refer to no files",
            format.name()
        )));
    };
    let octets = |path: &str| snapshot.files()[path].octets().clone();
    crawl.start(role, root, octets(root));
    let root_url = match role {
        Role::Main => served_at.cloned(),
        Role::Source(id) => served_at.and_then(|main| {
            main.join(format.source_references(&octets(snapshot.entry())).get(id)?).ok()
        }),
    };
    let mut urls: HashMap<&str, Url> = root_url.map(|url| (root, url)).into_iter().collect();
    while let Some(reference) = crawl.poll_reference() {
        let target = snapshot.target_of(&reference.from, &reference.target);
        if let Some(path) = target {
            crawl.provide(path, octets(path));
            if let Some(Ok(url)) = urls.get(&*reference.from).map(|it| it.join(&reference.target)) {
                urls.entry(path).or_insert(url);
            }
        }
        crawl.resolve(&reference, target);
    }
    urls.iter().for_each(|(place, url)| crawl.served_at(place, url.as_str()));

    let bundled = crawl.bundle(root).map_err(Error::Unbundlable)?;
    if !bundled.external.is_empty() && external == External::Refuse {
        return Err(Error::External(bundled.external));
    }
    Ok(bundled)
}

/// A pin's views, by path. There are none if the documents' own references resolve where they lie.
pub(crate) fn of(
    format: &dyn Format,
    snapshot: &Snapshot,
    layout: Layout,
    coverage: &Coverage,
    external: External,
) -> Result<BTreeMap<String, Bytes>> {
    let resolved =
        |role: &Role| bundle(format, snapshot, role, None, external).map(|it| it.json.into());
    let main = snapshot.bundle().main.octets();
    let named = format.source_references(main);
    let mut views = BTreeMap::new();
    if named.is_empty() {
        if coverage.leads_out {
            views.insert(main_view(format), resolved(&Role::Main)?);
        }
        return Ok(views);
    }

    let mut needs_view = coverage.leads_out;
    let mut references = BTreeMap::new();
    for (role, path, set) in snapshot.documents() {
        let Role::Source(id) = &role else { continue };
        let Some(reference) = named.get(id) else { continue };
        needs_view |= !reference_paths(snapshot.entry(), reference).is_ok_and(|it| it == [path]);
        let mut path = layout.locate(snapshot, path);
        if coverage.leads_out {
            path = as_view(&usual_path(format, &role, set)?);
            views.insert(path.clone(), resolved(&role)?);
        }
        references.insert(id.clone(), from_view(&path));
    }
    if needs_view {
        let view = format.with_source_references(main, &references);
        views.insert(main_view(format), view.map_err(Error::Unbundlable)?.into());
    }
    Ok(views)
}

/// The files among the views of the folder `dir` that are not what its verified documents give.
pub(crate) fn altered(dir: &Path, mapping: &dyn Format, loaded: &Loaded) -> Result<Vec<String>> {
    let dir = dir.join(layout::VIEW);
    if !dir.exists() {
        return Ok(Vec::new());
    }
    let snapshot = Snapshot::new(mapping, loaded.bundle.clone())?;
    let coverage = Coverage::of(mapping, &snapshot);
    let expected =
        of(mapping, &snapshot, loaded.layout.unwrap_or_default(), &coverage, External::Keep)?;
    let Scan { files, others: mut altered, .. } = FileSet::scan(&dir, u64::MAX)?;
    let is_expected =
        |path, octets| expected.get(&format!("{}/{path}", layout::VIEW)) == Some(octets);
    altered.extend(
        files
            .iter()
            .filter(|(path, octets)| !is_expected(*path, *octets))
            .map(|(path, _)| path.into()),
    );
    let describe = |path| {
        format!(
            "{} is not a view of these documents",
            npamp_os::files::with_slashes(&dir.join(path))
        )
    };
    Ok(altered.into_iter().map(describe).collect())
}

pub(crate) fn main_view(mapping: &dyn Format) -> String {
    as_view(mapping.file_name())
}

/// Every view is JSON. No name in `npamp/` may be hidden, and a source's id may start with a dot.
fn as_view(path: &str) -> String {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    format!("{}/{}.json", layout::VIEW, stem.replace("/.", "/%2E"))
}

/// The URI reference by which the main view names `path`.
fn from_view(path: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let relative = match path.strip_prefix(layout::VIEW) {
        Some(inside) => format!(".{inside}"),
        None => format!("../../{path}"),
    };
    utf8_percent_encode(&relative, ESCAPED).to_string()
}
