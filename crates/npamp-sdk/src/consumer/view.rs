//! One JSON document with the verified references resolved into it.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundled, Mapping, Role};
use npamp_origin::Whole;
use npamp_trust::{ListedFile, Listing, VerifiedBundle};

use super::job::{Job, Wanted};
use crate::changes::target_of;
use crate::keeper::Keeper;
use crate::report::{Document, Via, View};
use crate::{Error, Result, notice};

/// What to do about a reference to something that nothing verified.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum External {
    /// Fail with [`Error::External`].
    #[default]
    Refuse,
    /// Leave it as it is written. Whoever reads the view may then fetch it **unverified**.
    Keep,
}

#[derive(Clone)]
pub(super) struct Bundling {
    pub(super) wanted: Wanted,
    pub(super) external: External,
}

impl Job for Bundling {
    type Subject = Whole;
    type Report = View;

    fn subject(&self) -> Whole {
        Whole
    }

    fn copy(&self) -> Option<&Path> {
        self.wanted.file.as_deref()
    }

    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &Arc<dyn Mapping>,
        all: VerifiedBundle,
    ) -> Result<View> {
        let mapping = &**mapping;
        let Wanted { role, file } = self.wanted.clone();
        let Some((_, verified)) = all.documents().find(|(found, _)| **found == role) else {
            return Err(
                npamp_cc_doc::Error::not_delivered(format!("{role} is not offered here")).into()
            );
        };
        let events = &keeper.settings.events;
        let references = notice::fetched_references(&all, mapping, events);
        let tree = all.references().tree();
        let listing = tree.map(|tree| tree.listing());
        let octets_of = |file: &ListedFile| tree?.octets(file);
        let Bundled { json, external, .. } =
            bundle(mapping, &role, verified.octets(), listing, octets_of, self.external)?;
        keeper.keep_document(verified, &json, self.copy())?;
        notice::unchecked_proofs([verified], events);
        let document = Document::new(role, verified.clone(), (&via).into());
        Ok(View { via, document, json, external, references, file })
    }
}

/// Only the files of `tree` are given to the crawl, so any other reference stays external.
pub(crate) fn bundle<'a>(
    mapping: &dyn Mapping,
    role: &Role,
    document: &Bytes,
    tree: Option<&Listing>,
    octets_of: impl Fn(&ListedFile) -> Option<&'a Bytes>,
    external: External,
) -> Result<Bundled> {
    let Some(mut crawl) = mapping.crawl() else {
        return Err(Error::Unbundlable(format!(
            "documents of {} refer to no files",
            mapping.name()
        )));
    };
    let root = tree.and_then(|tree| tree.root(role));
    let place = root.map_or_else(|| mapping.doc_id(role), |root| root.path.clone());
    crawl.start(role, &place, document.clone());
    while let Some(reference) = crawl.poll_reference() {
        let target = tree.and_then(|tree| {
            let file = target_of(tree, &reference.from, &reference.target)?;
            crawl.provide(&file.path, octets_of(file)?.clone());
            Some(&file.path[..])
        });
        crawl.resolve(&reference, target);
    }
    let bundled = crawl.bundle(&place).map_err(Error::Unbundlable)?;
    if !bundled.external.is_empty() && external == External::Refuse {
        return Err(Error::External(bundled.external));
    }
    Ok(bundled)
}
