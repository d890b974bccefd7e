#![doc = include_str!("../README.md")]

mod classes;

use npamp_cc_doc::{DocumentSet, Mapping, Operation};
use npamp_model::{Classes, Findings, Format, review_alone};
use npamp_value::{Kind, member_kinds};

pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

/// The OASF record mapping.
#[derive(Clone, Copy, Debug, Default)]
pub struct Oasf;

impl Mapping for Oasf {
    fn name(&self) -> &'static str {
        "oasf"
    }

    fn file_name(&self) -> &'static str {
        "oasf-record.json"
    }

    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name()).filter(|_| operation != Operation::GetSource)
    }
}

impl Format for Oasf {
    fn recognises(&self, document: &[u8]) -> bool {
        let members = ["name", "schema_version", "skills", "openapi", "swagger", "agentsJson"];
        let kinds = member_kinds(document, members);
        kinds == Ok([Some(Kind::String), Some(Kind::String), Some(Kind::List), None, None, None])
    }

    fn check_format(&self, document: &[u8]) -> Result<(), String> {
        review_alone(self, document)?.into_iter().next().map_or(Ok(()), Err)
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::RECORD))
    }

    fn review(
        &self,
        document: &[u8],
        _: &[(&str, &DocumentSet)],
        _: &Findings,
    ) -> Result<Vec<String>, String> {
        let fields = ["name", "schema_version"];
        let kinds = member_kinds(document, fields).map_err(|error| error.to_string())?;
        let absent = fields.into_iter().zip(kinds).filter(|(_, kind)| *kind != Some(Kind::String));
        Ok(absent
            .map(|(field, _)| format!("it has no {field}, which an OASF record has"))
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use npamp_cc_doc::{Agreement, ProtocolId, Route};

    use super::*;

    #[test]
    fn oasf_3_a_drawn_id_is_experimental_and_a_chosen_one_may_be_private() {
        let drawn = Agreement::random(&Oasf).unwrap();
        for _ in 0..1000 {
            assert!(Agreement::random(&Oasf).unwrap().protocol_id.is_experimental());
        }
        let private = Agreement { protocol_id: ProtocolId(0x90), ..drawn };
        assert!(Route::new(std::sync::Arc::new(Oasf), private).is_ok());
    }

    #[test]
    fn a_review_names_a_missing_field() {
        let warnings = review_alone(&Oasf, br#"{"name": "a"}"#).unwrap();
        assert_eq!(warnings, ["it has no schema_version, which an OASF record has"]);
        assert!(review_alone(&Oasf, b"{").is_err());
    }
}
