//! Crawling and bundling whole trees.

mod bundling;
mod coverage;
mod crawling;
mod meaning;
mod public;

use std::collections::{BTreeMap, BTreeSet};

use npamp_cc_doc::Role;
use npamp_model::{Crawl, Findings, Reference, ReferenceKind};
use npamp_openapi::Crawler;

const ROOT: &str = "openapi.yaml";

struct Tree(BTreeMap<String, Vec<u8>>);

struct Crawled {
    crawl: Box<Crawler>,
    asked: Vec<Reference>,
    reached: BTreeSet<String>,
}

impl Tree {
    fn new(root: &str, files: &[(&str, &str)]) -> Self {
        let files = files.iter().copied().chain([(ROOT, root)]);
        Self(files.map(|(place, text)| (place.to_owned(), text.into())).collect())
    }

    /// Polls all that it can, then answers the oldest or the newest.
    fn crawl_in_order(&self, newest_first: bool) -> Crawled {
        let mut crawl = Box::new(Crawler::new());
        crawl.start(&Role::Main, ROOT, self.0[ROOT].clone().into());
        let mut asked = Vec::new();
        let mut open = std::collections::VecDeque::new();
        let mut reached = BTreeSet::from([ROOT.to_owned()]);
        loop {
            open.extend(std::iter::from_fn(|| crawl.poll_reference()));
            let Some(reference) = (if newest_first { open.pop_back() } else { open.pop_front() })
            else {
                return Crawled { crawl, asked, reached };
            };
            let found = self.0.get_key_value(&join(&reference));
            crawl.resolve(&reference, found.map(|(place, _)| place.as_str()));
            if let Some((place, octets)) = found
                && reached.insert(place.clone())
            {
                crawl.provide(place, octets.clone().into());
            }
            asked.push(reference);
        }
    }

    fn crawl(&self) -> Crawled {
        self.crawl_in_order(false)
    }

    fn findings(&self) -> Findings {
        self.crawl().crawl.finish()
    }

    /// The targets of one kind that are asked for, which must not depend on the order of the answers.
    fn asked(&self, kind: ReferenceKind) -> Vec<String> {
        let [oldest, newest] = [false, true].map(|order| {
            let mut asked = self.crawl_in_order(order).asked;
            asked.sort();
            asked
        });
        assert_eq!(oldest, newest);
        assert!(oldest.windows(2).all(|pair| pair[0] != pair[1]));
        let of_kind = oldest.into_iter().filter(|reference| reference.kind == kind);
        let mut targets = Vec::from_iter(of_kind.map(|reference| reference.target));
        targets.sort();
        targets
    }

    fn targets(&self) -> Vec<String> {
        self.asked(ReferenceKind::Required)
    }
}

fn with_schema(schema: &str) -> String {
    format!("openapi: 3.1.0\ncomponents: {{schemas: {{S: {schema}}}}}")
}

fn join(reference: &Reference) -> String {
    if reference.target.contains(':') {
        return reference.target.clone();
    }
    let mut path: Vec<&str> = reference.from.split('/').collect();
    path.pop();
    for segment in reference.target.split('/') {
        match segment {
            "." => {}
            ".." => _ = path.pop(),
            name => path.push(name),
        }
    }
    path.join("/").replace("%20", " ")
}
