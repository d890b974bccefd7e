//! The commands for MCP servers.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Subcommand};
use npamp_os::signals::Requests;
use npamp_sdk::mcp::{self, Ending, Header, Host, Server};
use npamp_sdk::store::write_file;
use npamp_sdk::{Misuse, Project, Settings, Url};

use crate::daemon::{self, run_client};
use crate::failure::{Failure, Result};
use crate::options::{read_authorities, values};
use crate::output;

#[derive(Subcommand)]
pub(crate) enum Mcp {
    /// Write an MCP server's instructions and tools as tools.json
    Capture(Capture),
    /// Stand in for a stdio server in a host's configuration, and pass only its approved tools
    Guard(super::mcp::Guard),
}

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
pub(crate) struct Capture {
    /// The file to write, in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The server's Streamable HTTP endpoint: https, or http on loopback
    #[arg(long)]
    url: Option<String>,
    /// Send this header, with the value of that environment variable
    #[arg(long, value_name = "NAME=VARIABLE", conflicts_with = "command")]
    header: Vec<String>,
    /// Give the program this variable too, from the environment or with that value
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with = "url")]
    env: Vec<String>,
    /// Trust these CAs for the URL, in place of the system's
    #[arg(long, env = "NPAMP_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// The longest that the server may take, with its start
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "60", value_parser = values::duration)]
    timeout: Duration,
    /// The most octets that the server may send, and that the file may have
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    max_size: u64,
    /// The program that serves on its standard input and output, with its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

impl Mcp {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Capture(command) => run_client(command.run()),
            Self::Guard(command) => run_client(command.run()),
        }
    }
}

impl Capture {
    async fn run(self) -> Result {
        let server = self.server()?;
        let mut settings = Settings::default();
        settings.timeout = self.timeout;
        settings.max_size = self.max_size;
        if let Some(path) = self.tls_ca {
            settings.tls = daemon::within(self.timeout, move || read_authorities(&path)).await?;
        }
        let octets = mcp::capture(&server, &settings).await?;
        match self.output {
            Some(path) if path.as_os_str() != "-" => Ok(write_file(&path, &octets)?),
            _ => Ok(output::octets(&octets)?),
        }
    }

    /// clap would repeat a value that it refuses, and these may hold a secret.
    fn server(&self) -> Result<Server> {
        let Some(url) = &self.url else {
            return Ok(Server::command_with(self.command.clone(), None, variables(&self.env)?));
        };
        let url = Url::parse(url).map_err(|error| Misuse::UrlSyntax(error.to_string()))?;
        let headers = self.header.iter().map(|header| header.parse::<Header>());
        Ok(Server::url(url, headers.collect::<std::result::Result<_, _>>()?))
    }
}

pub(super) fn variables(written: &[String]) -> Result<Vec<mcp::Variable>> {
    written.iter().map(|variable| Ok(variable.parse()?)).collect()
}

#[derive(Args)]
pub(crate) struct Guard {
    /// The pin that holds the server's approved tools
    name: String,
    /// Look for npamp.toml here and above. A host may start its servers in any folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// The longest wait for an answer that may have been withheld
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "600", value_parser = values::duration)]
    timeout: Duration,
    /// The most octets in one message
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    max_size: u64,
    /// The server's program, with its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Guard {
    pub(crate) async fn run(self) -> Result {
        let mut settings = crate::options::default_settings();
        settings.timeout = self.timeout;
        settings.max_size = self.max_size;
        let project = Project::find(&self.project)?.with_settings(settings);
        let mut stop = Requests::to_stop().map_err(Failure::local)?;
        let host = Host { input: tokio::io::stdin(), output: tokio::io::stdout() };
        match mcp::guard(&project, &self.name, &self.command, host, stop.next()).await? {
            Ending::Exited(status) if !status.success() => {
                tracing::error!("the MCP server ended with {status}");
                std::process::exit(npamp_os::process::exit_code(status))
            }
            Ending::Silent => Err(mcp::Error::Silent.into()),
            _ => Ok(()),
        }
    }
}
