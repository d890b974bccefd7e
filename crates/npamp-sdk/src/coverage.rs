//! Refusing documents from which a loader would read something that nobody checked.

use npamp_cc_doc::{Bundle, Role};
use npamp_model::{Coverage, Format, Snapshot};
use npamp_store::{Finding, Loaded};
use npamp_trust::{Assurance, References, Refusal, Verified, VerifiedBundle};

use crate::origin::Arrival;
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

/// What a loader would read beyond `snapshot`, which is of `arrival`. It fails if there are gaps,
/// unless the settings accept them. It blocks.
pub(crate) fn of_snapshot(
    arrival: &Arrival<VerifiedBundle>,
    snapshot: &Snapshot,
    settings: &Settings,
) -> Result<Coverage> {
    let (mapping, bundle) = (&*arrival.format, snapshot.bundle());
    let mut coverage = Coverage::of(mapping, snapshot);
    coverage.gaps.extend(in_true_format(mapping, bundle)?);
    if !mapping.entry_files().is_empty() {
        coverage.gaps.extend(snapshot.listing().is_none().then(|| FOLDER_UNCOVERED.into()));
        arrival.via.plain_url().inspect(|_| settings.events.warn(Warning::LoneFile));
    }
    // Nobody has signed these octets, so they may be an error's text or half of a file.
    let outline = coverage.findings.outlines.get(&Role::Main);
    if arrival.verified.main().vouched_set().proofs().is_empty()
        && coverage.gaps.is_empty()
        && outline.is_none_or(|outline| outline.version.is_none())
        && let Err(reason) = mapping.check_format(bundle.main.octets())
    {
        coverage.gaps.push(format!("what the main document refers to is unknown, since {reason}"));
    }
    accept(&coverage.gaps, settings).map_err(|error| match &arrival.gaps[..] {
        [] => error,
        better => Error::Uncovered(better.to_vec()),
    })?;
    Ok(coverage)
}

pub(crate) fn check_is_whole(all: &VerifiedBundle) -> Result<(), Refusal> {
    check_listing_came(all.main(), all.references(), all.bundle().tree.is_some())
}

/// An origin that withholds the listing would make a copy lose its tree, so no setting accepts that.
pub(crate) fn check_listing_came(
    main: &Verified,
    references: &References,
    has_come: bool,
) -> Result<(), Refusal> {
    let release_has_one = matches!(references, References::NotChecked)
        && (*main.assurance() != Assurance::Signature || main.manifest().is_some());
    if release_has_one && !has_come { Err(Refusal::MissingListing) } else { Ok(()) }
}

/// What a loader would read beyond a folder's documents, and its listing if that counts.
pub(crate) fn of_folder(
    mapping: &dyn Format,
    folder: &Loaded,
    has_listing: bool,
) -> Result<Vec<String>> {
    let mut gaps = folder.found(&[Finding::Uncovered]);
    if !has_listing {
        gaps.extend(folder.found(&[Finding::Referenced]));
    }
    gaps.extend(in_true_format(mapping, &folder.bundle)?);
    Ok(gaps)
}

/// The gaps of a main document that is carried under another mapping than its content's, as a
/// loader goes by the content.
fn in_true_format(mapping: &dyn Format, bundle: &Bundle) -> Result<Vec<String>> {
    let main = bundle.main.octets();
    // A tree shows that the mapping found the document's references.
    if bundle.tree.is_some() && !mapping.takes_folders() || !bundle.sources.is_empty() {
        return Ok(Vec::new());
    }
    let mut others = mappings::all().into_iter().filter(|other| other.name() != mapping.name());
    match others.find(|other| other.recognises(main)) {
        Some(other) if !mapping.recognises(main) => {
            Ok(Coverage::of(&*other, &Snapshot::new(mapping, bundle.clone())?).gaps)
        }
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

const FOLDER_UNCOVERED: &str = "the other files of its folder are not covered: only a release or an OMS signature can vouch for them";
