//! Which of the versions that diffs showed an approval means.

use super::state::Shown;
use super::terms::Terms;
use crate::PinError;

/// What holds for a pin now.
pub(super) struct Now<'a> {
    pub(super) name: &'a str,
    /// The digest of the approved version.
    pub(super) approved: Option<&'a str>,
    pub(super) policy: &'a Terms,
}

/// The two parts of `NAME` or `NAME@DIGEST`.
pub(super) fn split(choice: &str) -> (&str, Option<&str>) {
    choice.split_once('@').map_or((choice, None), |(name, digest)| (name, Some(digest)))
}

/// `shown` has the earliest first. Whoever approves may have seen any of them, so a guess is never made.
pub(super) fn choose(
    now: &Now<'_>,
    mut shown: Vec<Shown>,
    digest: Option<&str>,
) -> Result<Shown, PinError> {
    // A diff against another version, or under another policy, did not show this change.
    shown
        .retain(|shown| shown.base.as_deref() == now.approved && shown.entry.policy == *now.policy);
    if let Some(digest) = digest {
        let start = digest.strip_prefix("sha256:").unwrap_or(digest).to_ascii_lowercase();
        shown.retain(|shown| {
            start.len() >= MIN_DIGEST_LEN && shown.entry.digest().starts_with(&start)
        });
    } else if let Some(last) = shown.last().map(|last| last.order) {
        // A diff without changes leaves nothing to approve once a later one has some.
        shown
            .retain(|shown| shown.order == last || Some(&shown.entry.digest()[..]) != now.approved);
    }
    match shown.len() {
        0 => Err(PinError::NoCandidate(
            digest.map_or(now.name.into(), |digest| format!("{}@{digest:.80}", now.name)),
        )),
        1 => Ok(shown.remove(0)),
        _ => Err(PinError::SeveralCandidates {
            name: now.name.into(),
            digests: shown.iter().map(|shown| shown.entry.digest()).collect(),
        }),
    }
}

/// An origin chooses its documents, and could search for two whose digests start alike. Both
/// would have to have been shown, and then the choice fails as ambiguous.
const MIN_DIGEST_LEN: usize = 8;
