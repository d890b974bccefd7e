//! Commands, flags, values, variables, routes and metrics.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn everything_in_the_help_remains() {
    let Versions { released, today } = versions();
    let promised = offered(&released, "");
    for sample in [
        "get --output: -o",
        "get --output: one value",
        "get --trust: variable NPAMP_TRUST",
        "serve argument 1: variable NPAMP_PATH",
        "serve --mapping: value oasf",
        "serve --mapping: default agents-json",
    ] {
        assert!(promised.contains(sample), "the help was misread: no {sample:?} in {promised:#?}");
    }
    let offered = offered(&today, "");
    let gone: Vec<_> = promised.difference(&offered).collect();
    assert!(gone.is_empty(), "these are gone: {gone:#?}");
}

/// The help has these values only in its sentences, if at all.
#[test]
fn every_value_is_still_accepted() {
    const DIGESTS: &str = "sha256 sha384 sha512 sha3-256 sha3-384 sha3-512";
    let Versions { released, today } = versions();
    for (flag, values) in [
        ("keygen --alg", "ed25519 ml-dsa-87"),
        ("get --channel", "bridge discovery"),
        ("get --generation", "2 3"),
        ("get --min-profile", "standard high sovereign"),
        ("get --log", "error warn info debug trace"),
        ("get --timeout", "1 0.5 2m"),
        ("get --max-size", "1000 64MiB 1GB"),
        ("serve --digest", DIGESTS),
        ("serve --content-digest", DIGESTS),
        ("serve --binding-tag", "0x1d0c 7436"),
        ("serve --protocol-id", "0x42 66"),
        ("serve --proof", "0x7001:file"),
        ("serve --source-file", "id=file"),
        ("publish --expires", "90d 2100-01-01T00:00:00Z"),
    ] {
        for it in [&released, &today] {
            // A value is parsed before `--help` is obeyed.
            it.exits(2, "invalid value", &format!("{flag} wrong --help"));
            for value in values.split(' ') {
                it.ok(&format!("{flag} {value} --help"));
            }
        }
    }
}

#[test]
fn the_variables_that_the_parser_does_not_read_still_act() {
    each_way(|producer, consumer| {
        write_api(producer, "api", 1);
        let unsigned = producer.serve("serve api");
        let signed = Daemon::server(
            producer.command("serve api").env("NPAMP_SIGN", "ed.key.pem:ml.key.pem"),
        );
        let get = |server: &Daemon| {
            let mut command = consumer.command(&format!("get {} --json", server.locator));
            Run::of(command.env("NPAMP_TRUST", "ed.pub.pem:ml.pub.pem"))
        };
        get(&unsigned).expect(5, "");
        assert_eq!(get(&signed).expect(0, "").json()["vouched_by"].as_array().unwrap().len(), 2);
    });
}

#[test]
fn the_home_is_found_in_the_same_places() {
    let Versions { released, today } = versions();
    let mut handles = BTreeSet::new();
    for variable in ["NPAMP_HOME", "XDG_DATA_HOME", "HOME"] {
        let handle = |it: &Sandbox| {
            let mut command = it.command("id");
            command.env_remove("NPAMP_HOME").env(variable, it.path(variable));
            Run::of(&mut command).expect(0, "").stdout
        };
        let first = handle(&released);
        assert_eq!(first, handle(&today), "under {variable}");
        handles.insert(first);
    }
    assert_eq!(handles.len(), 3);
}

#[test]
fn every_route_and_metric_remains() {
    let Versions { released, today } = versions();
    write_api(&released, "api", 1);
    let [promised, offered] = [&released, &today].map(|it| {
        let address = format!("127.0.0.1:{}", free_port());
        let server = it.serve(&format!("serve api --metrics {address}"));
        released.exits(4, "", &format!("get {} --source absent", server.locator));
        assert!(soon(|| http(&address, "/metrics").contains("npamp_errors_total{")));

        let mut found = BTreeSet::new();
        for route in ["/health", "/healthz", "/metrics"] {
            let response = http(&address, route);
            let (head, body) = response.split_once("\r\n\r\n").unwrap();
            found.insert(format!("{route}: status {}", head.split(' ').nth(1).unwrap()));
            let lines = body.lines().filter(|line| !line.starts_with('#'));
            found.extend(lines.map(|line| format!("{route}: {}", line.split(' ').next().unwrap())));
        }
        found
    });
    assert!(promised.contains("/metrics: npamp_connections"), "{promised:#?}");
    let gone: Vec<_> = promised.difference(&offered).collect();
    assert!(gone.is_empty(), "these are gone: {gone:#?}");
}

/// What the help of `command` and of its subcommands offers, a fact to a line.
fn offered(it: &Sandbox, command: &str) -> BTreeSet<String> {
    let help = it.ok(&format!("{command} -h")).stdout;
    let mut facts = BTreeSet::from([command.to_owned()]);
    // A description can go on in lines that are indented further.
    for section in help.replace("\n        ", "  ").split("\n\n") {
        let mut lines = section.lines();
        let heading = lines.next().unwrap_or_default();
        for (index, entry) in lines.map(str::trim).enumerate() {
            let (syntax, description) = entry.split_once("  ").unwrap_or((entry, ""));
            let long = syntax.split(' ').find(|word| word.starts_with("--"));
            let subject = match (heading, long) {
                _ if heading.starts_with("Commands") && syntax == "help" => continue,
                _ if heading.starts_with("Commands") => {
                    facts.extend(offered(it, format!("{command} {syntax}").trim()));
                    continue;
                }
                ("Arguments:", _) => format!("{command} argument {}", index + 1),
                (_, Some(long)) => format!("{command} {long}"),
                (_, None) => continue,
            };
            facts.extend(
                details(syntax, description).iter().map(|fact| format!("{subject}: {fact}")),
            );
            facts.insert(subject);
        }
    }
    facts
}

fn details(syntax: &str, description: &str) -> Vec<String> {
    let note = |label: &str| Some(description.split_once(label)?.1.split_once(']')?.0);
    let mut details = Vec::new();
    if syntax.starts_with('-') {
        details.extend(syntax.split_once(", ").map(|(short, _)| short.to_owned()));
        details.push(if syntax.contains('<') { "one value" } else { "no value" }.to_owned());
    } else if syntax.starts_with('[') {
        details.push("optional".to_owned());
    }
    let words = description.split(|found: char| !found.is_ascii_uppercase() && found != '_');
    let variables = words.filter(|word| word.starts_with("NPAMP_"));
    details.extend(variables.map(|name| format!("variable {name}")));
    let values = note("[possible values: ").into_iter().flat_map(|values| values.split(", "));
    details.extend(values.map(|value| format!("value {value}")));
    // A default of several words is a description, which may be reworded.
    let default = note("[default: ").filter(|default| !default.contains(' '));
    details.extend(default.map(|default| format!("default {default}")));
    details
}
