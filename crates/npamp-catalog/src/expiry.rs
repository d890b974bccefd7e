//! Telling the operator when what is in service stops verifying.

use std::time::SystemTime;

use npamp_store::Loaded;
use npamp_wire::Printable;

/// The moments at which a snapshot's proofs run out, until each has been announced.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expiry {
    release: Option<SystemTime>,
    binding: Option<SystemTime>,
}

impl Expiry {
    pub(crate) fn of(loaded: &Loaded) -> Self {
        let Some(release) = &loaded.release else { return Self::default() };
        let bound_until = |signer| {
            let bindings = loaded.bindings.iter().map(|binding| binding.unverified());
            bindings
                .filter(|binding| binding.key() == signer)
                .map(|binding| binding.expires())
                .max()
        };
        Self {
            release: Some(release.unverified().expires()),
            binding: release.claimed_keys().filter_map(bound_until).min(),
        }
    }

    /// The first of them. Ask before any is announced.
    pub(crate) fn first(&self) -> Option<SystemTime> {
        self.release.into_iter().chain(self.binding).min()
    }

    /// Warns once of each moment that has passed.
    pub(crate) fn announce(&mut self, entry: Option<&str>, now: SystemTime) {
        let entry = entry.map(Printable).map(tracing::field::display);
        if self.release.take_if(|at| *at <= now).is_some() {
            tracing::warn!(entry, "the release has expired, so consumers refuse it; publish again");
        }
        if self.binding.take_if(|at| *at <= now).is_some() {
            tracing::warn!(
                entry,
                "a signer's key binding has expired, so those who trust its root refuse the release; bind again"
            );
        }
    }
}
