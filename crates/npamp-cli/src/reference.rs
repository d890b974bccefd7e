//! The manual's reference of commands, which is made from the parser.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

use crate::Cli;
use crate::arguments::ROLES;

#[test]
fn the_manual_has_what_the_parser_takes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/commands.md");
    let page = page(&Cli::command());
    if std::env::var_os("WRITE_REFERENCE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap().lines().eq(page.lines());
    assert!(is_current, "run `WRITE_REFERENCE=1 cargo test -p npamp-cli --lib`");
}

struct Verb<'a> {
    name: String,
    command: &'a Command,
}

fn page(root: &Command) -> String {
    let roles = ROLES.map(|role| {
        let verbs =
            role.commands.iter().flat_map(|name| verbs(root.find_subcommand(name).unwrap()));
        (role.purpose, Vec::from_iter(verbs))
    });
    let mut takers = BTreeMap::<String, Vec<&str>>::new();
    for verb in roles.iter().flat_map(|(_, verbs)| verbs) {
        for option in visible(verb.command).filter(|arg| !arg.is_positional()) {
            takers.entry(item(option)).or_default().push(&verb.name);
        }
    }
    takers.retain(|_, verbs| verbs.len() > 1);

    let mut page = String::from(INTRODUCTION);
    for (purpose, verbs) in &roles {
        writeln!(page, "\n## Commands {purpose}").unwrap();
        for Verb { name, command } in verbs {
            writeln!(page, "\n### npamp {name}\n\n{}.", command.get_about().unwrap()).unwrap();
            let own = visible(command).map(item).filter(|item| !takers.contains_key(item));
            let own = String::from_iter(own);
            page += &if own.is_empty() { own } else { format!("\n{own}") };
        }
    }
    let mut shared = BTreeMap::<_, BTreeSet<_>>::new();
    for (item, verbs) in takers {
        shared.entry(verbs).or_default().insert(item);
    }
    page += "\n## Shared options\n\nEvery command takes these:\n\n";
    page.extend(visible(root).map(item));
    for (verbs, items) in shared {
        writeln!(page, "\n`{}`:\n", verbs.join("`, `")).unwrap();
        page.extend(items);
    }
    page
}

/// The command itself, or those below it.
fn verbs(command: &Command) -> Vec<Verb<'_>> {
    let name = command.get_name();
    if !command.has_subcommands() {
        return vec![Verb { name: name.into(), command }];
    }
    let below = |command| Verb { name: format!("{name} {}", Command::get_name(command)), command };
    command.get_subcommands().map(below).collect()
}

fn visible(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| !arg.is_hide_set())
}

fn item(arg: &Arg) -> String {
    let mut words = Vec::from_iter(arg.get_short().map(|short| format!("-{short},")));
    words.extend(arg.get_long().map(|long| format!("--{long}")));
    let mut notes = Vec::new();
    if arg.get_action().takes_values() {
        let named = arg.get_value_names().map(|names| names[0].to_string());
        words.push(named.unwrap_or_else(|| arg.get_id().as_str().to_uppercase()));
        let values = arg.get_possible_values();
        if !values.is_empty() {
            notes.push(
                Vec::from_iter(values.iter().map(|it| format!("`{}`", it.get_name()))).join(", "),
            );
        }
        notes.extend(
            arg.get_default_values().iter().map(|it| format!("default `{}`", it.display())),
        );
    }
    notes.extend(arg.get_env().map(|variable| format!("`${}`", variable.display())));
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join("; ")) };
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default().replace('<', r"\<");
    format!("- `{}`: {help}{notes}\n", words.join(" "))
}

const INTRODUCTION: &str = "# Commands

<!-- Made from the parser by crates/npamp-cli/src/reference.rs. -->

An option that several commands take stands once, [at the end](#shared-options). [Conventions](conventions.md)
has the exit statuses, and how origins and keys are named.
";
