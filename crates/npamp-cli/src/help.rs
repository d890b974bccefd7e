//! The list of commands in `--help`, by role. clap has only one heading for them.

use clap::Command;

struct Role {
    purpose: &'static str,
    commands: &'static [&'static str],
}

const ROLES: [Role; 6] = [
    Role {
        purpose: "to pin what an agent reads",
        commands: &["add", "diff", "approve", "sync", "mcp"],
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
