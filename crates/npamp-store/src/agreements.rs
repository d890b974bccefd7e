//! The stored form of the code points drawn for each mapping.

use std::collections::BTreeMap;

use npamp_cc_doc::{Agreement, BindingTag, ProtocolId, parse_json};
use npamp_model::Format;
use serde::{Deserialize, Serialize};

use crate::cause::Cause;

#[derive(Deserialize, Serialize)]
pub(crate) struct Agreements {
    version: u32,
    /// By mapping.
    #[serde(default)]
    agreements: BTreeMap<String, Stored>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    binding_tag: u16,
    protocol_id: u16,
}

impl Agreements {
    pub(crate) fn new() -> Self {
        Self { version: VERSION, agreements: BTreeMap::new() }
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self, Cause> {
        let file: Self = parse_json(json).map_err(Cause::Json)?;
        if file.version != VERSION {
            return Err(Cause::NewerVersion(file.version));
        }
        Ok(file)
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let json = serde_json::to_string_pretty(self).expect("the keys are strings");
        (json + "\n").into()
    }

    pub(crate) fn get(&self, mapping: &dyn Format) -> Result<Option<Agreement>, Cause> {
        let Some(stored) = self.agreements.get(mapping.name()) else { return Ok(None) };
        let binding_tag = BindingTag::new(stored.binding_tag)
            .map_err(|error| Cause::BindingTag(error.to_string()))?;
        Ok(Some(Agreement { binding_tag, protocol_id: ProtocolId(stored.protocol_id) }))
    }

    pub(crate) fn insert(&mut self, mapping: &dyn Format, agreement: &Agreement) {
        let stored = Stored {
            binding_tag: agreement.binding_tag.tag().0,
            protocol_id: agreement.protocol_id.0,
        };
        self.agreements.insert(mapping.name().to_owned(), stored);
    }
}

const VERSION: u32 = 1;
