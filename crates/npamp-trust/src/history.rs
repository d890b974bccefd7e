use std::collections::BTreeMap;

use npamp_cc_doc::parse_json;
use npamp_crypto::PeerHandle;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{FormatError, Policy, Refusal, Release, TrustedKey, Verified};

/// The highest serial seen of each release, which makes an older one a rollback.
///
/// Serials are kept under the trusted keys that vouched, so one publisher cannot block another
/// that uses the same name, and a rotation of working keys forgets nothing.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct History(Serials);

/// By trusted key, document format and name.
type Serials = BTreeMap<String, BTreeMap<String, BTreeMap<String, u64>>>;

#[derive(Deserialize, Serialize)]
struct Json<T> {
    version: u32,
    serials: Option<T>,
}

impl History {
    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &[u8]) -> Result<Self, FormatError> {
        // The version comes first, so that a later one is named as such whatever its fields.
        let head: Json<IgnoredAny> = parse_json(json).map_err(FormatError::Json)?;
        if head.version != VERSION {
            return Err(FormatError::Type(format!("version {}", head.version)));
        }
        let file: Json<Serials> = parse_json(json).map_err(FormatError::Json)?;
        Ok(Self(file.serials.unwrap_or_default()))
    }

    /// The history as a file.
    pub fn to_json(&self) -> Vec<u8> {
        let file = Json { version: VERSION, serials: Some(&self.0) };
        let mut json = serde_json::to_vec_pretty(&file).expect("the keys are strings");
        json.push(b'\n');
        json
    }

    /// Refuses a release older than one seen under any key that is in `policy` or that vouched,
    /// and records the others. No serial is ever lowered.
    ///
    /// A document that was not verified through a release passes unrecorded.
    pub fn admit(&mut self, policy: &Policy, document: &Verified) -> Result<(), Refusal> {
        let Some(release) = document.release() else { return Ok(()) };
        let found = release.serial();

        // `document` may have met another policy, so the keys to be written are consulted too.
        let trusted = policy.keys().iter().map(TrustedKey::handle);
        let keys = trusted.chain(document.vouched_by().iter().copied());
        let highest = keys.filter_map(|key| self.seen(key, release)).max();
        if let Some(seen) = highest
            && found < seen
        {
            return Err(Refusal::Rollback { name: release.name().into(), seen, found });
        }

        for &key in document.vouched_by() {
            self.record(key, release);
        }
        Ok(())
    }

    /// The highest serial that `key` vouched for, of releases with this format and name.
    fn seen(&self, key: PeerHandle, release: &Release) -> Option<u64> {
        let by_format = self.0.get(&key.to_string())?;
        let by_name = by_format.get(release.format())?;
        by_name.get(release.name()).copied()
    }

    fn record(&mut self, key: PeerHandle, release: &Release) {
        let by_format = self.0.entry(key.to_string()).or_default();
        let by_name = by_format.entry(release.format().into()).or_default();
        by_name.insert(release.name().into(), release.serial());
    }
}

const VERSION: u32 = 1;
