#![doc = include_str!("../README.md")]

mod files;
mod floating;
mod markdown;
mod plugin;

use npamp_cc_doc::{DocumentSet, Mapping, Operation};
use npamp_model::{Classes, Crawl, Findings, Format, Member, Snapshot, path};
use npamp_openapi::Crawler;

pub use floating::floating_package;
pub use markdown::parts;
pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

/// The mapping of a skill's folder, or a plugin's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skill;

impl Mapping for Skill {
    fn name(&self) -> &'static str {
        "skill"
    }

    fn file_name(&self) -> &'static str {
        SKILL
    }

    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name()).filter(|_| operation != Operation::GetSource)
    }

    fn has_trees(&self) -> bool {
        true
    }
}

impl Format for Skill {
    fn entry_files(&self) -> &'static [&'static str] {
        &[SKILL, ".claude-plugin/plugin.json", "plugin.json"]
    }

    fn catalog_file(&self) -> Option<&'static str> {
        Some(".claude-plugin/marketplace.json")
    }

    fn members(&self, catalog: &[u8]) -> Vec<Member> {
        plugin::of_marketplace(catalog)
    }

    fn beyond_pin(&self, snapshot: &Snapshot) -> Vec<String> {
        let files = snapshot.files().iter().filter(|(path, _)| path::ends_with(path, ".json"));
        files.flat_map(|(path, file)| plugin::floating_servers(path, file.octets())).collect()
    }

    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        Some(Box::new(Crawler::of_any_file()))
    }

    fn review(
        &self,
        document: &[u8],
        _: &[(&str, &DocumentSet)],
        _: &Findings,
    ) -> Result<Vec<String>, String> {
        let text = str::from_utf8(document).map_err(|_| "it is not UTF-8 text")?;
        let is_manifest = text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
        let parts = parts(text);
        let is_lacking = |key: &&str| !is_manifest && parts.iter().all(|part| part.name != *key);
        let lacking = ["name", "description"].into_iter().filter(is_lacking);
        Ok(lacking.map(|key| format!("its front matter has no {key}, which hosts need")).collect())
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::by_file(files::content).any_host_is_a_destination())
    }
}

const SKILL: &str = "SKILL.md";
