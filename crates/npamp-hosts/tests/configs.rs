//! Each host's file, as people write it.

use std::path::Path;

use npamp_hosts::{Config, Error, Guard, Host, Launch, Unfit};

const VS_CODE: &str = r#"{
  // Ours.
  "inputs": [{"id": "key", "password": true}],
  "servers": {
    "files": {
      "type": "stdio",
      "command": "npx", // The latest.
      "args": ["-y", "files", "${workspaceFolder}/src"],
      "env": {"KEY": "${input:key}", "MODE": "fast"},
      "x-unknown": 1,
    },
    "remote": {
      "type": "http",
      "url": "https://a.example/mcp",
      "headers": {
        "Authorization": "Bearer ${env:TOKEN}"
      }
    }
  }
}
"#;

const CODEX: &str = r#"model = "a" # Ours.

[mcp_servers.files]
# The latest.
command = "npx" # Or pnpx.
args = ["-y", "files", "./src"]
env_vars = ["KEY"]
enabled_tools = ["read"]

[mcp_servers.files.env]
MODE = "fast"

[mcp_servers.remote]
# Ours too.
url = "https://a.example/mcp"
bearer_token_env_var = "TOKEN"

"#;

const GEMINI: &str = r#"{
    "mcpServers": {
        "files": {
            "command": "npx",
            "args": [
                "-y", // Without a question.
                "files",
                "./src"
            ],
            "env": {"KEY": "$KEY", "MODE": "fast"}
        },
        "remote": {
            "httpUrl": "https://a.example/mcp",
            "headers": {
                "Authorization": "Bearer ${TOKEN}"
            }
        }
    }
}"#;

fn launches(config: &Config) -> Vec<String> {
    let in_words = |launch| match launch {
        Ok(Launch::Command { argv, variables }) => {
            let mut variables: Vec<_> =
                variables.into_iter().map(|it| (it.name, it.value)).collect();
            variables.sort();
            format!("{} {variables:?}", argv.join(" "))
        }
        Ok(Launch::Url { url, headers }) => format!("{url} {}", headers[0]),
        Err(unfit) => format!("{unfit}"),
    };
    config.entries().into_iter().map(|entry| in_words(entry.launch)).collect()
}

#[test]
fn a_guard_goes_in_and_out_and_leaves_the_file_as_it_was() {
    let expected = [
        r#"npx -y files ./src [("KEY", None), ("MODE", Some("fast"))]"#,
        "https://a.example/mcp Authorization=Bearer {TOKEN}",
    ];
    for (path, text) in [
        (".vscode/mcp.json", VS_CODE),
        (".codex/config.toml", CODEX),
        (".gemini/settings.json", GEMINI),
    ] {
        let host = Host::of(Path::new(path));
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let mut config = Config::parse(host, &text).unwrap();
            assert_eq!(launches(&config), expected);
            for entry in config.entries() {
                let project = host.workspace().map(Into::into);
                config
                    .guard(
                        &entry,
                        &Guard { program: "npamp".into(), pin: entry.name.clone(), project },
                    )
                    .unwrap();
            }

            let guarded = config.to_string();
            let mut config = Config::parse(host, &guarded).unwrap();
            assert_eq!(launches(&config), expected, "{guarded}");
            assert_eq!(
                guarded.matches("TOKEN").count(),
                if host == Host::Codex { 2 } else { 3 },
                "{guarded}"
            );
            for entry in config.entries() {
                assert_eq!(entry.guarded.as_ref().unwrap().pin, entry.name);
                config.restore(&entry).unwrap();
            }
            assert_eq!(config.to_string(), text, "{guarded}");
        }
    }
}

#[test]
fn an_entry_that_no_pin_can_follow_says_why() {
    for (entry, unfit) in [
        (r#""command": "a", "args": ["${HOME}/b"]"#, Unfit::Expansion),
        (r#""command": "a", "args": [1]"#, Unfit::Shape),
        (r#""command": "a", "cwd": "b""#, Unfit::Key("cwd")),
        (r#""command": "a", "envFile": ".env""#, Unfit::Key("envFile")),
        (r#""command": "a", "url": "https://a.example""#, Unfit::Key("command")),
        (r#""httpUrl": "https://a.example", "url": {}"#, Unfit::Key("url")),
        (r#""url": "https://a.example", "headers": {"=": "${K}"}"#, Unfit::Header("=".into())),
        (r#""type": "sse", "url": "https://a.example""#, Unfit::Transport),
        (
            r#""url": "https://a.example", "headers": {"K": "Bearer hush"}"#,
            Unfit::Header("K".into()),
        ),
    ] {
        let config =
            Config::parse(Host::ClaudeCode, &format!(r#"{{"mcpServers": {{"a": {{{entry}}}}}}}"#));
        assert_eq!(config.unwrap().entries().remove(0).launch.err(), Some(unfit));
    }
}

#[test]
fn a_file_that_hosts_could_read_in_two_ways_is_refused() {
    let parse = |text| Config::parse(Host::Cursor, text).err();
    assert!(matches!(parse("{\n'hush': 1}"), Some(Error::Syntax(2))));
    assert!(matches!(parse(r#"{"mcpServers": {"a": {}, "a": {}}}"#), Some(Error::RepeatedKey)));
    assert!(matches!(parse(r#"{"mcpServers": []}"#), Some(Error::Shape)));
    assert!(parse("").is_none() && parse("{}").is_none());
}

#[test]
fn no_comment_is_lost() {
    let guard = Guard { program: "npamp".into(), pin: "a".into(), project: None };
    for (host, text) in [
        (
            Host::Codex,
            "[mcp_servers.a]\nurl = 'https://a.example'\nbearer_token_env_var = 'T' # Ours.\n",
        ),
        (
            Host::Cursor,
            r#"{"mcpServers": {"a": {"url": "https://a.example", "headers": {/* Ours. */}}}}"#,
        ),
    ] {
        let mut config = Config::parse(host, text).unwrap();
        assert!(matches!(config.guard(&config.entries()[0], &guard), Err(Error::Comment)));
        assert_eq!(config.to_string(), text);
    }
    for (host, text) in [
        (Host::Codex, "[mcp_servers.a]\ncommand = 'a'\n# Ours.\nargs = []\n"),
        (
            Host::Cursor,
            "{\"mcpServers\": {\"note\": 1, \"a\": {\"command\": \"a\", \"args\": [\n// Ours.\n]}}}",
        ),
    ] {
        let mut config = Config::parse(host, text).unwrap();
        config.guard(&config.entries()[0], &guard).unwrap();
        config.restore(&config.entries()[0]).unwrap();
        assert!(config.to_string().contains("Ours.") && config.entries()[0].guarded.is_none());
    }
}
