#![doc = include_str!("../README.md")]

use npamp_cc_doc::{Mapping, Operation};
use npamp_model::{Classes, Crawl, Format};
use npamp_openapi::{Crawler, classes};

pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

/// The mapping of whatever has no other. The `$ref`s of a main document in JSON or YAML are followed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Files;

impl Mapping for Files {
    fn name(&self) -> &'static str {
        "files"
    }

    fn file_name(&self) -> &'static str {
        "document"
    }

    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name()).filter(|_| operation != Operation::GetSource)
    }

    fn has_trees(&self) -> bool {
        true
    }
}

impl Format for Files {
    fn carries_any_file(&self) -> bool {
        true
    }

    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        Some(Box::new(Crawler::of_any_file()))
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::UNKNOWN).unreached(&classes::UNKNOWN))
    }
}
