//! Every form of the diff of OpenAI's description, and of ten times its changes: `cargo xtask bench review`.

use std::fs;

use npamp_testkit::data;
use npamp_testkit::process::{cpu_of_ended_children, observe, sandbox};
use npamp_testkit::sandbox::Sandbox;
use serde_json::json;

fn main() {
    let it = sandbox();
    for side in ["before", "after"] {
        let description = fs::read_to_string(data(&format!("openai/{side}/openapi.yaml"))).unwrap();
        it.write(&format!("1/{side}/openapi.yaml"), &description);
        // Each copy has paths, ids and words of its own, so that no edit of one is folded with another's.
        let mut sources = Vec::new();
        for copy in 0..COPIES {
            let own = description
                .replace(" the ", &format!(" the{copy} "))
                .replace("\n  /", &format!("\n  /v{copy}/"));
            it.write(&format!("{COPIES}/{side}/{copy}.yaml"), own);
            sources.push(json!({"id": copy.to_string(), "path": format!("{copy}.yaml")}));
        }
        it.write(&format!("{COPIES}/{side}/agents.json"), json!({"sources": sources}).to_string());
    }

    let [few, many] = [1, COPIES].map(|copies| {
        let report = it.exits(6, "", &line(copies, "--json")).json();
        report["changes"].as_array().unwrap().len()
    });
    println!(
        "| Form | {few} changes: CPU, ms | Peak memory, MiB | {many} changes: CPU, ms | Peak memory, MiB | CPU ratio |"
    );
    println!("|---|---|---|---|---|---|");
    for form in ["--summary", "--format text", "--format markdown", "--format html", "--json"] {
        let [few, many] = [1, COPIES].map(|copies| measure(&it, &line(copies, form)));
        println!(
            "| `{form}` | {:.0} | {:.0} | {:.0} | {:.0} | {:.1} |",
            few.cpu,
            few.memory,
            many.cpu,
            many.memory,
            many.cpu / few.cpu
        );
    }
}

struct Cost {
    cpu: f64,
    memory: f64,
}

fn line(copies: usize, form: &str) -> String {
    format!("diff --old {copies}/before --new {copies}/after {form}")
}

/// The median CPU time, and the highest memory.
fn measure(it: &Sandbox, line: &str) -> Cost {
    let mut times = Vec::new();
    let mut memory = 0.0_f64;
    for _ in 0..ROUNDS {
        let before = cpu_of_ended_children();
        memory = memory.max(observe(&mut it.command(line), 6, "").1);
        times.push(cpu_of_ended_children() - before);
    }
    times.sort_by(f64::total_cmp);
    Cost { cpu: times[ROUNDS / 2], memory }
}

const COPIES: usize = 10;
const ROUNDS: usize = 5;
