//! One JSON document with the verified references resolved into it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Bundle, Bundled, Mapping, Role};
use npamp_origin::Whole;
use npamp_store::{listing_of, place_of, target_of};
use npamp_trust::VerifiedBundle;
use npamp_web::Url;

use super::job::{Job, Wanted};
use crate::keeper::Keeper;
use crate::report::{Document, References, Via, View};
use crate::{Error, External, Result, coverage, notice};

#[derive(Clone)]
pub(super) struct Bundling {
    pub(super) wanted: Wanted,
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
        coverage::check_listing_came(all.main(), all.references(), all.bundle().tree.is_some())?;
        let served_at = via.plain_url();
        let Bundled { json, external, .. } = bundle(
            mapping,
            &all.vouched_bundle(),
            &role,
            served_at.as_ref(),
            keeper.settings.external,
        )?;
        let references = References::of(all.references(), !external.is_empty());
        keeper.keep_document(verified, &json, self.copy())?;
        notice::unchecked_proofs([verified], events);
        let document = Document::new(role, verified.clone(), (&via).into());
        Ok(View { via, document, json, external, references, file })
    }
}

/// Only the files of the bundle's tree are given to the crawl, so any other reference stays external.
///
/// `served_at` is the URL of the main document, if its host is its publisher.
pub(crate) fn bundle(
    mapping: &dyn Mapping,
    bundle: &Bundle,
    role: &Role,
    served_at: Option<&Url>,
    external: External,
) -> Result<Bundled> {
    let Some(mut crawl) = mapping.crawl() else {
        return Err(Error::Unbundlable(format!(
            "documents of {} refer to no files",
            mapping.name()
        )));
    };
    let listing = listing_of(bundle)?;
    let place = place_of(mapping, listing.as_ref(), role);
    crawl.start(role, &place, bundle.get(Some(role))?.octets().clone());
    let root_url = match role {
        Role::Main => served_at.cloned(),
        Role::Source(id) => served_at.and_then(|main| {
            main.join(mapping.source_references(bundle.main.octets()).get(id)?).ok()
        }),
    };
    let mut urls: HashMap<String, Url> =
        root_url.map(|url| (place.clone(), url)).into_iter().collect();
    while let Some(reference) = crawl.poll_reference() {
        let target = listing.as_ref().and_then(|listing| {
            let file = target_of(listing, &reference.from, &reference.target)?;
            crawl.provide(&file.path, bundle.tree.as_ref()?.get(&file.sha256)?.octets().clone());
            Some(&file.path[..])
        });
        if let Some(path) = target
            && let Some(Ok(url)) =
                urls.get(&reference.from).map(|from| from.join(&reference.target))
        {
            urls.entry(path.to_owned()).or_insert(url);
        }
        crawl.resolve(&reference, target);
    }
    urls.iter().for_each(|(place, url)| crawl.served_at(place, url.as_str()));
    let bundled = crawl.bundle(&place).map_err(Error::Unbundlable)?;
    if !bundled.external.is_empty() && external == External::Refuse {
        return Err(Error::External(bundled.external));
    }
    Ok(bundled)
}
