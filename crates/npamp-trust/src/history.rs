use std::collections::{BTreeMap, BTreeSet};

use npamp_crypto::{Digest, PeerHandle};
use npamp_model::versioned;
use serde::{Deserialize, Serialize};

use crate::{
    Assurance, FormatError, Identity, Policy, Refusal, Release, Revocations, Signer, SignerId,
    Standing, TrustedKey, Verified, check_successor,
};

/// The highest serial seen of each release, which makes an older one a rollback, and each revocation seen.
///
/// Serials are kept under the trusted keys and the identity that vouched, so one publisher cannot
/// block another that uses the same name, and a rotation of working keys forgets nothing.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct History(Json);

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
struct Json {
    /// The highest.
    #[serde(default, deserialize_with = "null_as_empty")]
    serials: ByLine<u64>,
    /// The highest of each set of signers, so that a thief's serial hides no earlier one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    signed: ByLine<Vec<Sighting>>,
    #[serde(default, skip_serializing_if = "Revocations::is_empty")]
    revocations: Revocations,
    /// The latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    places: Vec<Place>,
}

/// The name of the release that an origin gave, or a file was given, under one policy's authors.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
struct Place {
    /// Of the place and the authors, so that no URL or path is kept.
    sha256: String,
    name: String,
}

#[derive(Deserialize)]
struct Signers {
    signed: ByLine<Vec<Sighting>>,
}

/// By trusted author, document format and name.
type ByLine<T> = BTreeMap<String, BTreeMap<String, BTreeMap<String, T>>>;

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
struct Sighting {
    serial: u64,
    signers: BTreeSet<SignerId>,
}

/// The releases of one format and name, under one trusted author.
#[derive(Clone, Copy)]
struct Line<'a> {
    author: &'a str,
    release: &'a Release,
}

impl History {
    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &[u8]) -> Result<Self, FormatError> {
        Ok(Self(versioned::read(json, VERSION)?))
    }

    /// The history as a file.
    pub fn to_json(&self) -> Vec<u8> {
        versioned::write(&self.0, VERSION)
    }

    /// As [`to_json`](Self::to_json), without the revocations.
    pub fn releases_to_json(&self) -> Vec<u8> {
        versioned::write(&Json { revocations: Revocations::default(), ..self.0.clone() }, VERSION)
    }

    /// Takes who signed each serial from a `signers.json`, unless this history says so itself.
    pub fn add_signers(&mut self, json: &[u8]) -> Result<(), FormatError> {
        if self.0.signed.is_empty() {
            self.0.signed = versioned::read::<Signers>(json, VERSION)?.signed;
        }
        Ok(())
    }

    /// The revocations seen.
    pub fn revocations(&self) -> &Revocations {
        &self.0.revocations
    }

    /// Remembers these revocations, and says whether any was new.
    pub fn learn(&mut self, revocations: &Revocations) -> bool {
        self.0.revocations.learn(revocations)
    }

    /// Refuses a document whose signer is revoked, or a release older than one seen under any author
    /// that is in `policy` or that vouched, and records the others. Only a revocation lowers a serial.
    ///
    /// Raw signatures have no name and no date, so they are refused once a release of the same
    /// format has been seen under one of those authors.
    pub fn admit(&mut self, policy: &Policy, document: &Verified) -> Result<(), Refusal> {
        self.learn(document.revocations());
        document.check_not_revoked(&self.0.revocations)?;
        // `document` may have met another policy, so the authors to be written are consulted too.
        let trusted = policy.keys().iter().map(TrustedKey::handle);
        let keys: Vec<_> = trusted.chain(document.vouched_by().iter().copied()).collect();
        let authors = authors(&keys, policy.identity().into_iter().chain(document.identity()));
        let release = match document.assurance() {
            Assurance::Release(release) => release,
            Assurance::Signature => return self.check_none_released(&authors, document.format()),
            Assurance::Digest => return Ok(()),
        };
        let revocations = self.0.revocations.by(keys.iter().copied());
        let highest = authors
            .iter()
            .filter_map(|author| self.seen(Line { author, release }, &revocations))
            .max();
        let held = Standing { name: release.name(), serial: highest.unwrap_or(0) };
        check_successor(held, Some(release.into()), None)?;

        let sighting = Sighting {
            serial: release.serial(),
            signers: document.signers().iter().map(Signer::id).collect(),
        };
        let vouching = document.vouched_by().iter().map(ToString::to_string);
        for author in vouching.chain(document.identity().map(author_name)) {
            self.record(Line { author: &author, release }, sighting.clone(), &revocations);
        }
        Ok(())
    }

    /// As [`admit`](Self::admit), for a document that came from, or goes to, each of `places`.
    ///
    /// A place keeps to the name of its first release, unless `policy` requires another.
    pub fn admit_at(
        &mut self,
        places: &[String],
        policy: &Policy,
        document: &Verified,
    ) -> Result<(), Refusal> {
        let Some(release) = document.release() else { return self.admit(policy, document) };
        let keys: Vec<_> = policy.keys().iter().map(TrustedKey::handle).collect();
        let authors = Vec::from_iter(authors(&keys, policy.identity())).join("\n");
        let mut news = Vec::new();
        for place in places {
            let sha256 = Digest::sha256(format!("{place}\0{authors}").as_bytes()).hex();
            let known = self.0.places.iter().find(|known| known.sha256 == sha256);
            if let Some(Place { name, .. }) = known {
                // Serials are kept by author, and not by place.
                let held = Standing { name, serial: 0 };
                check_successor(held, Some(release.into()), policy.release_name())?;
            }
            if known.is_none_or(|known| known.name != release.name()) {
                news.push(Place { sha256, name: release.name().into() });
            }
        }
        self.admit(policy, document)?;
        for place in news {
            self.0.places.retain(|known| known.sha256 != place.sha256);
            self.0.places.insert(0, place);
        }
        self.0.places.truncate(MAX_PLACES);
        Ok(())
    }

    fn check_none_released(&self, authors: &BTreeSet<String>, format: &str) -> Result<(), Refusal> {
        let name_by = |author| self.0.serials.get(author)?.get(format)?.keys().next();
        let held = authors.iter().find_map(name_by).map(|name| Standing { name, serial: 0 });
        held.map_or(Ok(()), |held| check_successor(held, None, None))
    }

    /// The highest serial of `line`, once each that a revoked key signed or may have signed is lowered.
    fn seen(&self, line: Line<'_>, revocations: &Revocations) -> Option<u64> {
        let highest = *line.get(&self.0.serials)?;
        let sightings = line.get(&self.0.signed).map_or(&[][..], Vec::as_slice);
        let has_signers = sightings.iter().any(|sighting| sighting.serial >= highest);
        let unattributed = if has_signers {
            0
        } else {
            revocations.iter().map(|(_, serial)| serial).fold(highest, u64::min)
        };
        let counted = sightings.iter().map(|sighting| sighting.counted(revocations));
        // Whoever edits `serials` down by hand means it.
        Some(counted.fold(unattributed, u64::max).min(highest))
    }

    /// `newest` is no lower than [`seen`](Self::seen), so nothing stays above it.
    fn record(&mut self, line: Line<'_>, newest: Sighting, revocations: &Revocations) {
        *line.entry(&mut self.0.serials) = newest.serial;
        let sightings = line.entry(&mut self.0.signed);
        sightings.retain(|earlier| earlier.signers != newest.signers);
        for earlier in sightings.iter_mut() {
            earlier.serial = earlier.counted(revocations).min(newest.serial);
        }
        sightings.insert(0, newest);
        sightings.truncate(MAX_SIGHTINGS);
    }
}

impl Sighting {
    fn counted(&self, revocations: &Revocations) -> u64 {
        revocations.lower(self.serial, self.signers.iter().copied())
    }
}

impl Line<'_> {
    fn get<T>(self, all: &ByLine<T>) -> Option<&T> {
        all.get(self.author)?.get(self.release.format())?.get(self.release.name())
    }

    fn entry<T: Default>(self, all: &mut ByLine<T>) -> &mut T {
        let by_format = all.entry(self.author.into()).or_default();
        let by_name = by_format.entry(self.release.format().into()).or_default();
        by_name.entry(self.release.name().into()).or_default()
    }
}

fn authors<'a>(
    keys: &[PeerHandle],
    identities: impl IntoIterator<Item = &'a Identity>,
) -> BTreeSet<String> {
    keys.iter().map(ToString::to_string).chain(identities.into_iter().map(author_name)).collect()
}

/// No handle and no other identity has the same.
fn author_name(identity: &Identity) -> String {
    serde_json::json!([identity.issuer, identity.name]).to_string()
}

fn null_as_empty<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<ByLine<u64>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

const MAX_SIGHTINGS: usize = 8;
/// A script may fetch into a new temporary file each time.
const MAX_PLACES: usize = 4096;

const VERSION: u32 = 1;
