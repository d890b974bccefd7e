//! A generated description, split into files as large real ones are.

use std::fmt::Write;

use npamp_testkit::sandbox::Sandbox;

/// Writes exactly `files` different files: the main one, and a path for every three schemas.
pub(crate) fn write(sandbox: &Sandbox, dir: &str, files: usize) {
    let paths = files / 4;
    let schemas = files - paths - 1;
    let mut main = String::from("openapi: 3.1.0\ninfo:\n  title: Things\n  version: '1'\npaths:\n");
    for number in 0..paths {
        writeln!(main, "  /things{number}/{{id}}:\n    $ref: paths/things{number}_{{id}}.yaml")
            .unwrap();
        sandbox.write(&format!("{dir}/paths/things{number}_{{id}}.yaml"), path(number, schemas));
    }
    for number in 0..schemas {
        sandbox.write(&format!("{dir}/{}", schema_file(number)), schema(number, schemas));
    }
    sandbox.write(&format!("{dir}/openapi.yaml"), main);
}

/// Gives the path of the file that it changed.
pub(crate) fn change_one_file(sandbox: &Sandbox, dir: &str, round: usize) -> String {
    let file = format!("{dir}/{}", schema_file(round));
    sandbox.write(&file, sandbox.read(&file) + "deprecated: true\n");
    schema_file(round)
}

fn schema_file(number: usize) -> String {
    format!("components/schemas/Thing{number}.yaml")
}

fn path(number: usize, schemas: usize) -> String {
    let mut text = String::new();
    for (offset, method) in ["get", "put", "post"].into_iter().enumerate() {
        let schema = schema_file((number * 3 + offset) % schemas);
        writeln!(
            text,
            "{method}:
  operationId: {method}Thing{number}
  description: {PROSE}
  responses:
    '200':
      description: The thing.
      content:
        application/json:
          schema:
            $ref: ../{schema}"
        )
        .unwrap();
    }
    text
}

/// It refers to the next, and to the first, so the schemas form one long cycle.
fn schema(number: usize, schemas: usize) -> String {
    let mut text = format!("title: Thing {number}\ntype: object\nproperties:\n");
    for field in 0..6 {
        writeln!(text, "  field{field}:\n    type: string\n    description: {PROSE}").unwrap();
    }
    let next = (number + 1) % schemas;
    text + &format!("  next:\n    $ref: Thing{next}.yaml\n  first:\n    $ref: ./Thing0.yaml\n")
}

const PROSE: &str = "A sentence or two that says what this is for, at about the length that people write in a description.";
