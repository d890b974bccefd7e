//! Finding the main document of a folder, and where its tree starts.
//!
//! In a publisher's folder the caller names it, or it has one of its mapping's usual names. An export's
//! index names it, and so does the listing of a stored tree or of a folder that was taken whole.

use std::collections::BTreeMap;

use npamp_cc_doc::{Role, Tree};
use npamp_model::{Format, Listing, path};
use npamp_trust::Release;

use crate::error::shown;
use crate::index::Index;
use crate::layout::{self, Layout};
use crate::view::{Top, View};
use crate::whole::Walk;
use crate::{Error, Loader, Trees};

pub(crate) struct Entry {
    /// The main document's file.
    pub(crate) path: String,
    /// The name that its release and its listing are called after.
    pub(crate) anchor: String,
    /// If npamp stored the folder, in which layout.
    pub(crate) layout: Option<Layout>,
    pub(crate) top: Top,
    /// By id, the file of each source that a listing decides.
    pub(crate) sources: BTreeMap<String, String>,
    /// Whether every file of the folder belongs to the tree, and not only what references reach.
    pub(crate) is_whole: bool,
}

impl Entry {
    /// The file `name`, or without one, whichever the folder shows.
    pub(crate) fn find(
        loader: &Loader,
        view: &mut View<'_>,
        name: Option<&str>,
    ) -> Result<Self, Error> {
        let mapping = &*loader.mapping;
        let is_usual = name.is_none_or(|name| {
            mapping.file_names().iter().any(|usual| name.eq_ignore_ascii_case(usual))
        });
        // A main document of another name is the operator's own, wherever it lies.
        match view.read_marker()? {
            Some(marker) if marker.layout == Layout::Listed => {
                if marker.mapping == mapping.name() {
                    let entry = Self::of_stored_tree(mapping, view)?;
                    if name.is_none_or(|name| name == entry.path) {
                        view.take_as_stored();
                        return entry.require(view);
                    }
                }
                if name.is_none() {
                    return Err(absent(view, mapping.file_name()));
                }
            }
            Some(_) if is_usual => {
                view.take_as_stored();
                let entry = Self::by_name(loader, view, name)?;
                return Ok(Self { layout: Some(Layout::Usual), top: Top::SecondCopy, ..entry });
            }
            // A skill's own file stands for its folder.
            _ if mapping.takes_folders()
                && name.is_none_or(|it| mapping.entry_files().contains(&it)) =>
            {
                return Self::of_whole_folder(loader, view);
            }
            _ => {}
        }
        Self::by_name(loader, view, name)
    }

    /// Goes by the listing beside the main document if that has it below the top of its tree.
    ///
    /// A tree that starts above the folder counts only under a release, which gives each file's digest.
    pub(crate) fn follow_listing(
        &mut self,
        view: &mut View<'_>,
        release: Option<&Release>,
    ) -> Result<(), Error> {
        let Some(name) = view.find(&layout::listing_name(&self.anchor))? else { return Ok(()) };
        let tree = Tree::new(view.read(&name, Listing::MAX_LEN as u64)?);
        let Ok(listing) = Listing::from_json(tree.listing()) else { return Ok(()) };
        let listed = &listing.main().path;
        let height = listed.matches('/').count();
        if height == 0 {
            return Ok(());
        }
        if *listed != self.path {
            let is_released = release.is_some_and(|release| release.check_tree(&tree).is_ok());
            let inner = view
                .path_from_above(height)
                .filter(|inner| path::join(inner, &self.path) == *listed);
            let Some(inner) = inner.filter(|_| is_released) else { return Ok(()) };
            view.reach_up(height);
            self.top = Top::Above(inner);
        }
        self.take_sources(&listing);
        Ok(())
    }

    fn at(path: String) -> Self {
        Self {
            anchor: path.clone(),
            path,
            layout: None,
            top: Top::Here,
            sources: BTreeMap::new(),
            is_whole: false,
        }
    }

    fn of_stored_tree(mapping: &dyn Format, view: &mut View<'_>) -> Result<Self, Error> {
        let path = view.show(&layout::listing_name(mapping.file_name()));
        let entry =
            Self::of_listing(mapping, view)?.ok_or(Error::LostListing { path, cause: None })?;
        Ok(Self { layout: Some(Layout::Listed), ..entry })
    }

    /// By the listing that has a usual name of `mapping`.
    fn of_listing(mapping: &dyn Format, view: &mut View<'_>) -> Result<Option<Self>, Error> {
        for anchor in mapping.file_names() {
            let name = layout::listing_name(anchor);
            if !view.has(&name)? {
                continue;
            }
            let json = view.read(&name, Listing::MAX_LEN as u64)?;
            let listing = Listing::from_json(&json).map_err(|cause| Error::LostListing {
                path: view.show(&name),
                cause: Some(cause),
            })?;
            let mut entry = Self {
                anchor: anchor.into(),
                is_whole: mapping.takes_folders(),
                ..Self::at(listing.main().path.clone())
            };
            entry.take_sources(&listing);
            return Ok(Some(entry));
        }
        Ok(None)
    }

    fn of_whole_folder(loader: &Loader, view: &mut View<'_>) -> Result<Self, Error> {
        let mapping = &*loader.mapping;
        let usual = mapping.file_name();
        let was_published = view.has(&layout::listing_name(usual))?;
        let exported = exported_main(mapping, view)?.filter(|it| !was_published || !it.is_in_place);
        if loader.trees != Trees::Crawled
            && let Some(entry) = Self::of_listing(mapping, view)?
        {
            return Self { is_whole: exported.is_none(), ..entry }.require(view);
        }
        if !was_published && let Some(Exported { main, .. }) = exported {
            return Ok(Self::at(main));
        }
        let is_asked_for = loader.takes_any_folder && mapping.carries_any_file();
        let walk = if was_published || is_asked_for || view.shows(mapping)? {
            Walk::of(view, usual, None)?
        } else {
            Walk::default()
        };
        let main = walk.main(mapping.entry_files()).ok_or_else(|| absent(view, usual))?;
        Ok(Self { anchor: usual.into(), is_whole: true, ..Self::at(main.clone()) })
    }

    fn by_name(loader: &Loader, view: &mut View<'_>, name: Option<&str>) -> Result<Self, Error> {
        let mapping = &*loader.mapping;
        let mut found = Vec::new();
        for name in name.map_or(mapping.file_names(), |name| vec![name]) {
            found.extend(view.find(name)?);
        }
        if name.is_none() {
            match exported_main(mapping, view) {
                exported if found.is_empty() => found.extend(exported?.map(|it| it.main)),
                // A publisher's folder has originals, whatever was exported into it.
                Ok(Some(Exported { is_in_place: true, .. })) if loader.trees == Trees::Crawled => {}
                // A file at the top of that tree may have a usual name, and is not its main document.
                Ok(Some(Exported { main, is_in_place }))
                    if main.contains('/') || (!is_in_place && found.contains(&main)) =>
                {
                    found = vec![main]
                }
                _ => {}
            }
        }
        match &found[..] {
            [only] => Ok(Self::at(only.clone())),
            [] => Err(absent(view, name.unwrap_or(mapping.file_name()))),
            _ => Err(Error::SeveralDocuments { folder: view.show(""), names: found }),
        }
    }

    fn take_sources(&mut self, listing: &Listing) {
        for role in listing.roles() {
            if let (Role::Source(id), Some(root)) = (role, listing.root(role)) {
                self.sources.insert(id.clone(), self.top.locate(&root.path));
            }
        }
    }

    fn require(self, view: &mut View<'_>) -> Result<Self, Error> {
        if view.has(&self.path)? {
            Ok(self)
        } else {
            Err(Error::LostDocument { path: view.show(&self.path) })
        }
    }
}

struct Exported {
    main: String,
    is_in_place: bool,
}

/// An export's index names its main document, which may have any name.
fn exported_main(mapping: &dyn Format, view: &mut View<'_>) -> Result<Option<Exported>, Error> {
    if !view.has(Index::PATH)? {
        return Ok(None);
    }
    let index = Index::from_json(&view.read(Index::PATH, Index::MAX_LEN as u64)?);
    let index = index.map_err(|cause| Error::Index { path: view.show(Index::PATH), cause })?;
    if index.mapping() != mapping.name() {
        return Ok(None);
    }
    Ok(view.find(&index.main().path)?.map(|main| Exported { main, is_in_place: index.in_place }))
}

fn absent(view: &View<'_>, name: &str) -> Error {
    Error::NoDocument { folder: view.show(""), name: shown(name) }
}
