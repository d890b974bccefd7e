//! Reviewing a project's pins: `status`, `update`, `remove`, the filters and `diff --base`.

mod base;
mod page;
mod project;

use crate::support::*;

/// A description with one server and one sentence.
fn description(host: &str, text: &str) -> String {
    format!(
        "openapi: 3.1.0\ninfo: {{title: T, description: {text}}}\nservers: [{{url: 'https://{host}'}}]\n"
    )
}

/// A project with the pins `one` and `two`, of `one.yaml` and `two.yaml`.
fn project() -> Sandbox {
    let it = sandbox();
    for name in ["one", "two"] {
        it.write(&format!("{name}.yaml"), description("a.example", name));
        it.ok(&format!("add {name} {name}.yaml"));
    }
    it
}

fn shell(it: &Sandbox, script: &str) -> Run {
    Run::of(it.program("sh", "-c").arg(script))
}

fn edit(it: &Sandbox, path: &str, from: &str, to: &str) {
    let text = it.read(path);
    assert!(text.contains(from), "{text}");
    it.write(path, text.replacen(from, to, 1));
}
