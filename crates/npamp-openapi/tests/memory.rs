//! What a crawl takes beyond the parsed document. Each figure is the peak of a process of its own.
#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use npamp_cc_doc::Role;
use npamp_model::Crawl;
use npamp_openapi::Crawler;
use npamp_value::Document;

#[test]
fn bookkeeping_stays_a_small_multiple_of_a_dense_document() {
    if let Ok(job) = env::var(JOB) {
        return work(&job);
    }
    for (index, Shape { key, item }) in SHAPES.iter().enumerate() {
        let more =
            peak_of(&format!("crawl {index}")).saturating_sub(peak_of(&format!("parse {index}")));
        assert!(more < MAX_MULTIPLE * LEN, "{more} octets for {key} of {item}");
    }
}

/// Runs this test again for one job, and gives that process's peak in octets.
fn peak_of(job: &str) -> usize {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.arg("--nocapture").env(JOB, job).output().unwrap();
    assert!(output.status.success(), "{job}");
    let status = String::from_utf8(output.stderr).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}

fn work(job: &str) {
    let (verb, index) = job.split_once(' ').unwrap();
    let document = SHAPES[index.parse::<usize>().unwrap()].document();
    if verb == "parse" {
        Document::parse(document.as_bytes()).unwrap();
    } else {
        let mut crawl = Box::new(Crawler::new());
        crawl.start(&Role::Main, "openapi.json", document.into());
        assert_eq!(crawl.finish().unreadable, []);
    }
    eprintln!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
}

/// A long list of one item, under one key of a schema.
struct Shape {
    key: &'static str,
    item: &'static str,
}

impl Shape {
    fn document(&self) -> String {
        let Self { key, item } = self;
        let items = format!("{item},").repeat(LEN / (item.len() + 1));
        let schema = format!(r#"{{"$id": "urn:s", "{key}": [{items}{item}]}}"#);
        format!(r#"{{"openapi": "3.1.0", "components": {{"schemas": {{"S": {schema}}}}}}}"#)
    }
}

const SHAPES: [Shape; 7] = [
    Shape { key: "allOf", item: "[]" },
    Shape { key: "allOf", item: "{}" },
    Shape { key: "allOf", item: r#"{"":0}"# },
    Shape { key: "allOf", item: r#"{"":[0]}"# },
    Shape { key: "allOf", item: r##"{"$ref":"#"}"## },
    Shape { key: "enum", item: "[0]" },
    Shape { key: "x-list", item: "[{}]" },
];
const JOB: &str = "NPAMP_TEST_MEMORY_JOB";
const LEN: usize = 1 << 20;
const MAX_MULTIPLE: usize = 6;
