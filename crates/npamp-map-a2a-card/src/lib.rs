#![doc = include_str!("../README.md")]

mod classes;

use npamp_cc_doc::{
    DocumentSet, Location, Mapping, Operation, ProtocolId, Role, Selector, Source, parse_json,
};
use npamp_model::{Classes, Findings, Format};
use npamp_value::{Kind, member_kinds};
use serde_json::Value;

pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

/// The AgentCard mapping.
#[derive(Clone, Copy, Debug, Default)]
pub struct A2aCard;

impl A2aCard {
    /// The source id of the authenticated extended card.
    pub const EXTENDED: &str = "extended";
}

impl Mapping for A2aCard {
    fn name(&self) -> &'static str {
        "a2a-card"
    }

    fn file_name(&self) -> &'static str {
        "agent-card.json"
    }

    fn assigned_protocol_id(&self) -> Option<ProtocolId> {
        Some(ProtocolId(0x02))
    }

    fn method(&self, operation: Operation) -> Option<String> {
        match operation {
            Operation::GetSource => Some(GET_EXTENDED_V0_3.into()),
            _ => operation.conventional_method(self.name()),
        }
    }

    fn method_aliases(&self, operation: Operation) -> &'static [&'static str] {
        if operation == Operation::GetSource { &[GET_EXTENDED_V1] } else { &[] }
    }

    /// A JSON-RPC call's `id` is the call's own, and names no source.
    fn selector(&self, operation: Operation, body: &[u8]) -> Option<Selector> {
        let call: Value = parse_json(body).ok()?;
        let is_extended = [GET_EXTENDED_V0_3, GET_EXTENDED_V1].contains(&call["method"].as_str()?);
        if operation != Operation::GetSource || call["jsonrpc"] != "2.0" || !is_extended {
            return None;
        }
        let entry = call["name"].as_str().map(str::to_owned);
        Some(Selector::new(entry, Role::Source(Self::EXTENDED.into())))
    }

    fn sources(&self, _document: &[u8]) -> Result<Vec<Source>, String> {
        let file = Location::Path("agent-card.extended.json".into());
        let mut extended = Source::new(Self::EXTENDED, vec![file]);
        extended.optional = true;
        Ok(vec![extended])
    }

    fn restricted_sources(&self) -> &'static [&'static str] {
        &[Self::EXTENDED]
    }
}

impl Format for A2aCard {
    fn recognises(&self, document: &[u8]) -> bool {
        // An OASF record has a name and skills too.
        let members = ["name", "skills", "schema_version", "openapi", "swagger", "agentsJson"];
        let kinds = member_kinds(document, members);
        kinds == Ok([Some(Kind::String), Some(Kind::List), None, None, None, None])
    }

    fn check_format(&self, document: &[u8]) -> Result<(), String> {
        let [name, skills] =
            member_kinds(document, ["name", "skills"]).map_err(|error| error.to_string())?;
        if name != Some(Kind::String) || skills != Some(Kind::List) {
            return Err("it does not look like an AgentCard, which has a name and skills".into());
        }
        Ok(())
    }

    fn well_known_path(&self) -> Option<&'static str> {
        Some(".well-known/agent-card.json")
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::CARD).sources(&classes::CARD))
    }

    fn review(
        &self,
        document: &[u8],
        sources: &[(&str, &DocumentSet)],
        _: &Findings,
    ) -> Result<Vec<String>, String> {
        member_kinds(document, []).map_err(|error| error.to_string())?;
        for (id, source) in sources {
            member_kinds(source.octets(), []).map_err(|error| format!("source {id:?}: {error}"))?;
        }
        Ok(self.check_format(document).err().into_iter().collect())
    }
}

const GET_EXTENDED_V0_3: &str = "agent/getAuthenticatedExtendedCard";
const GET_EXTENDED_V1: &str = "GetExtendedAgentCard";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_review_names_another_shape_and_takes_a_card_with_its_own_signatures() {
        let review = |card: &str| {
            npamp_model::review_alone(&A2aCard, card.as_bytes()).map(|warnings| warnings.concat())
        };
        assert_eq!(review(r#"{"name": "a", "skills": []}"#).unwrap(), "");
        assert_eq!(review(r#"{"name": "a", "skills": [], "signatures": []}"#).unwrap(), "");
        assert!(review("[]").unwrap().contains("does not look like"));
        assert!(review("{").is_err());
    }
}
