//! What a set is taken to be, whoever has signed it.

use npamp_cc_doc::Role;

use crate::evidence::Evidence;
use crate::{Context, Refusal, Release};

/// One set, in the role that it was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub(crate) evidence: &'a Evidence<'a>,
    pub(crate) role: &'a Role,
    pub(crate) context: &'a Context<'a>,
    /// The name of the release that it must be of, if a signature over the document will not do.
    pub(crate) release: Option<&'a str>,
}

impl Claim<'_> {
    /// Whether the set's own release lists it in its role.
    pub(crate) fn is_listed(&self) -> bool {
        let Some(carried) = self.evidence.readable_release() else { return false };
        let release = carried.content.unverified();
        release.check_set(self.context.mapping, self.role, self.evidence.set).is_ok()
    }

    /// Refuses the set if its own release has expired.
    pub(crate) fn check_not_expired(&self) -> Result<(), Refusal> {
        let Some(carried) = self.evidence.readable_release() else { return Ok(()) };
        carried.content.unverified().check_time(self.context.now)
    }

    /// Checks all of a release but its signatures: its name, that it lists the document, and its time.
    pub(crate) fn check_applies(&self, release: &Release) -> Result<(), Refusal> {
        if let Some(expected) = self.release
            && expected != release.name()
        {
            return Err(Refusal::WrongName {
                expected: expected.into(),
                found: release.name().into(),
            });
        }
        release.check_set(self.context.mapping, self.role, self.evidence.set)?;
        release.check_time(self.context.now)
    }
}
