use std::collections::BTreeMap;

use npamp_cc_doc::parse_json;
use serde::{Deserialize, Serialize};

use crate::{FormatError, Policy, Refusal, Verified};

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
        let Json::<serde::de::IgnoredAny> { version, .. } =
            parse_json(json).map_err(FormatError::Json)?;
        if version != 1 {
            return Err(FormatError::Type(format!("version {version}")));
        }
        Ok(Self(
            parse_json::<Json<_>>(json).map_err(FormatError::Json)?.serials.unwrap_or_default(),
        ))
    }

    /// The history as a file.
    pub fn to_json(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(&Json { version: 1, serials: Some(&self.0) })
            .expect("the keys are strings")
            + "\n")
            .into()
    }

    /// Refuses a release older than one seen under any key of `policy`, and records the others.
    /// A document that was not verified through a release passes unrecorded.
    pub fn admit(&mut self, policy: &Policy, document: &Verified) -> Result<(), Refusal> {
        let Some(release) = document.release() else { return Ok(()) };
        let (format, name, found) = (release.format(), release.name(), release.serial());
        let seen = policy
            .keys()
            .iter()
            .filter_map(|key| self.0.get(&key.handle().to_string())?.get(format)?.get(name))
            .max();
        if let Some(&seen) = seen.filter(|&&seen| found < seen) {
            return Err(Refusal::Rollback { name: name.into(), seen, found });
        }
        for key in document.vouched_by() {
            self.0
                .entry(key.to_string())
                .or_default()
                .entry(format.into())
                .or_default()
                .insert(name.into(), found);
        }
        Ok(())
    }
}
