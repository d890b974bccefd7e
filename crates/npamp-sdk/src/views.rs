//! The views that a pin holds where a loader, given its documents as they are, would leave the pin.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Mapping, Role};
use npamp_store::{Coverage, FileSet, Layout, Loaded, Scan, layout, listing_of, reference_paths};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Error, External, Result, consumer};

/// By path in the pin. There are none if the documents' own references resolve where they lie.
pub(crate) fn of(
    mapping: &dyn Mapping,
    bundle: &Bundle,
    layout: Layout,
    coverage: &Coverage,
    external: External,
) -> Result<BTreeMap<String, Bytes>> {
    let resolved = |role: &Role| -> Result<Bytes> {
        Ok(consumer::bundle(mapping, bundle, role, None, external)?.json.into())
    };
    let named = mapping.source_references(bundle.main.octets());
    let mut views = BTreeMap::new();
    if named.is_empty() {
        if coverage.leads_out {
            views.insert(main_view(mapping), resolved(&Role::Main)?);
        }
        return Ok(views);
    }

    let main = stored_path(mapping, bundle, layout, &Role::Main)?;
    let mut needs_view = coverage.leads_out;
    let mut references = BTreeMap::new();
    for (id, reference) in named.iter().filter(|(id, _)| bundle.sources.contains_key(*id)) {
        let role = Role::Source(id.clone());
        let mut path = stored_path(mapping, bundle, layout, &role)?;
        needs_view |= !leads_to(layout, &main, reference, &path);
        if coverage.leads_out {
            let own = layout::document_path(mapping, &role, bundle.get(Some(&role))?)?;
            path = as_view(&own);
            views.insert(path.clone(), resolved(&role)?);
        }
        references.insert(id.clone(), from_view(&path));
    }
    if needs_view {
        let view = mapping.with_source_references(bundle.main.octets(), &references);
        views.insert(main_view(mapping), view.map_err(Error::Unbundlable)?.into());
    }
    Ok(views)
}

/// The files among the views of the folder `dir` that are not what its verified documents give.
pub(crate) fn altered(dir: &Path, mapping: &dyn Mapping, loaded: &Loaded) -> Result<Vec<String>> {
    let dir = dir.join(layout::VIEW);
    if !dir.exists() {
        return Ok(Vec::new());
    }
    let Loaded { bundle, layout, .. } = loaded;
    let expected = of(
        mapping,
        bundle,
        layout.unwrap_or_default(),
        &Coverage::of(mapping, bundle)?,
        External::Keep,
    )?;
    let Scan { files, others: mut altered, .. } = FileSet::scan(&dir, u64::MAX)?;
    let is_expected =
        |path, octets| expected.get(&format!("{}/{path}", layout::VIEW)) == Some(octets);
    altered.extend(
        files
            .iter()
            .filter(|(path, octets)| !is_expected(*path, *octets))
            .map(|(path, _)| path.into()),
    );
    let describe = |path| format!("{} is not a view of these documents", dir.join(path).display());
    Ok(altered.into_iter().map(describe).collect())
}

/// The path in the pin of the file to give a loader, given whether the pin `has` a path.
pub(crate) fn entry(
    mapping: &dyn Mapping,
    bundle: &Bundle,
    layout: Layout,
    has: impl Fn(&str) -> bool,
) -> Result<String> {
    let view = main_view(mapping);
    if has(&view) { Ok(view) } else { stored_path(mapping, bundle, layout, &Role::Main) }
}

fn stored_path(
    mapping: &dyn Mapping,
    bundle: &Bundle,
    layout: Layout,
    role: &Role,
) -> Result<String> {
    Ok(layout.entry(mapping, listing_of(bundle)?.as_ref(), role, bundle.get(Some(role))?)?)
}

fn leads_to(layout: Layout, from: &str, reference: &str, path: &str) -> bool {
    let in_tree = |path: &str| path.strip_prefix(layout.tree_prefix()).unwrap_or(path).to_owned();
    reference_paths(&in_tree(from), reference).is_ok_and(|paths| paths == [in_tree(path)])
}

fn main_view(mapping: &dyn Mapping) -> String {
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
