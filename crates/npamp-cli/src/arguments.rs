//! Reading the arguments and variables, so that no guard is lost and no secret is shown.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Parser};
use npamp_sdk::store::looks_like_private_key;

/// A variable that must not be taken as it is, nor as unset.
enum Fault {
    EmptyGuard,
    PrivateKey,
}

/// As [`Parser::parse_from`]. A mistake ends the process with the status 2.
pub(crate) fn parse<T: Parser>(arguments: Vec<OsString>) -> T {
    if holds_private_key(&arguments) {
        refuse("an argument holds a private key, where the name of its file belongs", KEY_HINT);
    }
    let mut command = by_role(T::command());
    let matches = without_unusable_variables(command.clone()).get_matches_from(arguments);
    check_variables(&command, &matches);
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit())
}

fn holds_private_key(arguments: &[OsString]) -> bool {
    arguments.iter().any(|argument| looks_like_private_key(&argument.to_string_lossy()))
}

/// The values of a repeated flag, or else those of its variable, which is a list as `PATH` is.
pub(crate) fn or_list(values: &[PathBuf], variable: &str) -> Vec<PathBuf> {
    match std::env::var_os(variable) {
        Some(list) if values.is_empty() && !list.is_empty() => split_keys(&list),
        _ => values.to_vec(),
    }
}

/// The colon of `env:VARIABLE` separates nothing.
fn split_keys(list: &OsStr) -> Vec<PathBuf> {
    let mut parts = std::env::split_paths(list);
    let mut names = Vec::new();
    while let Some(mut name) = parts.next() {
        if name.as_os_str() == "env"
            && let Some(variable) = parts.next()
        {
            name.as_mut_os_string().extend([OsStr::new(":"), variable.as_os_str()]);
        }
        names.push(name);
    }
    names
}

/// clap takes an empty variable for a value, and shows every value in its help and errors.
fn without_unusable_variables(command: Command) -> Command {
    let restrain = |arg: Arg| {
        let Some(variable) = arg.get_env() else { return arg };
        if fault(variable).is_some() {
            // `check_variables` names it, which is more use than "missing".
            return arg.env(None).required(false);
        }
        if std::env::var_os(variable).is_some_and(|value| value.is_empty()) {
            return arg.env(None);
        }
        arg.hide_env_values(true)
    };
    command.mut_args(restrain).mut_subcommands(without_unusable_variables)
}

/// A faulty variable matters only to a command that reads it, and only if no flag overrides it.
fn check_variables(command: &Command, matches: &ArgMatches) {
    for arg in command.get_arguments() {
        let Some(variable) = variable_of(arg) else { continue };
        if matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine) {
            continue;
        }
        let name = variable.display();
        match fault(&variable) {
            Some(Fault::EmptyGuard) => refuse(
                &format!("{name} is set, but empty"),
                "give it a value, or unset it to do without that check",
            ),
            Some(Fault::PrivateKey) => refuse(
                &format!("{name} holds a private key, where the name of its file belongs"),
                KEY_HINT,
            ),
            None => {}
        }
    }
    if let Some((name, matches)) = matches.subcommand()
        && let Some(command) = command.find_subcommand(name)
    {
        check_variables(command, matches);
    }
}

fn variable_of(arg: &Arg) -> Option<OsString> {
    match arg.get_id().as_str() {
        "trust" => Some(TRUST.into()),
        "sign" => Some(SIGN.into()),
        _ => arg.get_env().map(OsStr::to_owned),
    }
}

fn fault(variable: &OsStr) -> Option<Fault> {
    let value = std::env::var_os(variable)?;
    let value = value.to_string_lossy();
    if value.trim().is_empty() && GUARDS.iter().any(|guard| variable == *guard) {
        return Some(Fault::EmptyGuard);
    }
    looks_like_private_key(&value).then_some(Fault::PrivateKey)
}

fn refuse(cause: &str, next: &str) -> ! {
    clap::Error::raw(ErrorKind::InvalidValue, format!("{cause}\n  next: {next}\n")).exit()
}

/// The lists that [`or_list`] reads, which clap does not know of.
pub(crate) const TRUST: &str = "NPAMP_TRUST";
pub(crate) const SIGN: &str = "NPAMP_SIGN";
/// An empty one is most likely a secret or setting that a script failed to fill in.
const GUARDS: [&str; 8] = [
    TRUST,
    "NPAMP_TRUST_CERT",
    "NPAMP_TRUST_IDENTITY",
    "NPAMP_TRUST_ISSUER",
    "NPAMP_SIGSTORE_ROOT",
    "NPAMP_RELEASE",
    "NPAMP_ALLOW",
    "NPAMP_TLS_CA",
];
const KEY_HINT: &str = "save the key in a file that only you can read, and give that file's name; \
    or put it in a variable of your own, and give env:VARIABLE";

pub(crate) struct Role {
    pub(crate) purpose: &'static str,
    pub(crate) commands: &'static [&'static str],
}

pub(crate) const ROLES: [Role; 6] = [
    Role {
        purpose: "to pin what an agent reads",
        commands: &["init", "add", "status", "update", "diff", "approve", "sync", "remove", "mcp"],
    },
    Role {
        purpose: "to fetch and verify",
        commands: &["get", "mirror", "watch", "verify", "inspect", "ls"],
    },
    Role { purpose: "to publish", commands: &["publish", "export", "countersign", "sign", "push"] },
    Role { purpose: "for keys", commands: &["keygen", "bind", "revoke", "id"] },
    Role { purpose: "to run a server", commands: &["serve", "receive"] },
    Role { purpose: "about npamp", commands: &["demo", "completions", "man"] },
];

/// A command that has no role stays in clap's own list.
pub(crate) fn by_role(mut command: Command) -> Command {
    let mut listed = String::new();
    for Role { purpose, commands } in ROLES {
        listed += &format!("Commands {purpose}:\n");
        for name in commands {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            listed +=
                &format!("  {name:<11}  {}\n", about.map(ToString::to_string).unwrap_or_default());
        }
        listed += "\n";
    }
    let has_role = |name: &str| ROLES.iter().any(|role| role.commands.contains(&name));
    command = command.mut_subcommands(|subcommand| {
        let is_listed = has_role(subcommand.get_name());
        subcommand.hide(is_listed)
    });
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listed}{{all-args}}{{after-help}}");
    command.override_usage("npamp [OPTIONS] <COMMAND>").help_template(template)
}
