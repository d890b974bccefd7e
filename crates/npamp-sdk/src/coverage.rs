//! Refusing documents from which a loader would read something that nobody checked.

use npamp_cc_doc::{Bundle, Mapping, Role};
use npamp_store::{Coverage, Loaded};
use npamp_trust::{Assurance, References, Refusal, Verified, VerifiedBundle};

use crate::{Error, Result, Settings, Unpublishable, Warning, mappings};

/// What to do about a source or a referenced file that nothing covers.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum External {
    /// Fail, and name it.
    #[default]
    Refuse,
    /// Leave the reference as it is written. A loader may then read it **unverified**.
    Keep,
}

/// What a loader would read beyond fetched documents, if the settings accept that. It blocks.
pub(crate) fn of_fetched(
    mapping: &dyn Mapping,
    all: &VerifiedBundle,
    settings: &Settings,
) -> Result<Coverage> {
    check_listing_came(all.main(), all.references(), all.bundle().tree.is_some())?;
    let bundle = all.vouched_bundle();
    let mut coverage = Coverage::of(mapping, &bundle)?;
    coverage.gaps.extend(in_true_format(mapping, &bundle)?);
    // Nobody has signed these octets, so they may be an error's text or half of a file.
    let outline = coverage.findings.outlines.get(&Role::Main);
    if bundle.main.proofs().is_empty()
        && coverage.gaps.is_empty()
        && outline.is_none_or(|outline| outline.version.is_none())
        && let Err(reason) = mapping.check_format(bundle.main.octets())
    {
        coverage.gaps.push(format!("what the main document refers to is unknown, since {reason}"));
    }
    accept(&coverage.gaps, settings)?;
    Ok(coverage)
}

/// An origin that withholds the listing would make a copy lose its tree, so no setting accepts that.
pub(crate) fn check_listing_came(
    main: &Verified,
    references: &References,
    has_come: bool,
) -> Result<(), Refusal> {
    let release_has_one =
        matches!(references, References::NotChecked) && *main.assurance() != Assurance::Signature;
    if release_has_one && !has_come { Err(Refusal::MissingListing) } else { Ok(()) }
}

/// What a loader would read beyond a folder's documents, and its listing if that counts.
pub(crate) fn of_folder(
    mapping: &dyn Mapping,
    folder: &Loaded,
    has_listing: bool,
) -> Result<Vec<String>> {
    let mut gaps =
        if has_listing { folder.uncovered.clone() } else { folder.uncovered_without_listing() };
    gaps.extend(in_true_format(mapping, &folder.bundle)?);
    Ok(gaps)
}

/// The gaps of a main document that is carried under another mapping than its content's, as a
/// loader goes by the content.
fn in_true_format(mapping: &dyn Mapping, bundle: &Bundle) -> Result<Vec<String>> {
    let main = bundle.main.octets();
    // A tree shows that the mapping found the document's references.
    if bundle.tree.is_some() && !mapping.carries_any_file() || !bundle.sources.is_empty() {
        return Ok(Vec::new());
    }
    let mut others = mappings::all().into_iter().filter(|other| other.name() != mapping.name());
    match others.find(|other| other.recognises(main)) {
        Some(other) if !mapping.recognises(main) => Ok(Coverage::of(&*other, bundle)?.gaps),
        _ => Ok(Vec::new()),
    }
}

/// Refuses `gaps` for a consumer, unless the settings keep them.
pub(crate) fn accept(gaps: &[String], settings: &Settings) -> Result<()> {
    if !gaps.is_empty() && settings.external == External::Refuse {
        return Err(Error::Uncovered(gaps.to_vec()));
    }
    gaps.iter().for_each(|gap| settings.events.warn(Warning::Uncovered(gap.clone())));
    Ok(())
}

/// As [`accept`], for a signer.
pub(crate) fn accept_to_sign(gaps: &[String], settings: &Settings) -> Result<()> {
    accept(gaps, settings).map_err(|_| Unpublishable::Uncovered(gaps.to_vec()).into())
}
