//! The commands for MCP servers.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Subcommand};
use npamp_os::signals::Requests;
use npamp_sdk::mcp::{self, Ending, Header, Host, Registration, Server};
use npamp_sdk::store::write_file;
use npamp_sdk::{Misuse, Project, Settings, Url};

use crate::daemon::{self, run_client};
use crate::failure::{Failure, Result};
use crate::options::{Consent, default_settings, read_authorities, values};
use crate::output;

#[derive(Subcommand)]
pub(crate) enum Mcp {
    /// Write an MCP server's tools and other definitions as tools.json
    Capture(Capture),
    /// Stand in for a server in a host's configuration, and pass only its approved definitions
    Guard(Guard),
    /// Authorize npamp for a remote server, in a browser
    Login(Login),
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
            Self::Login(command) => run_client(command.run()),
        }
    }
}

impl Capture {
    async fn run(self) -> Result {
        let server = self.server()?;
        let mut settings = settings(self.timeout, self.tls_ca).await?;
        settings.max_size = self.max_size;
        let octets = mcp::capture(&server, &settings).await?;
        match self.output {
            Some(path) if path.as_os_str() != "-" => Ok(write_file(&path, &octets)?),
            _ => Ok(output::octets(&octets)?),
        }
    }

    fn server(&self) -> Result<Server> {
        match &self.url {
            Some(url) => remote(url, &self.header),
            None => Ok(Server::command_with(self.command.clone(), None, variables(&self.env)?)),
        }
    }
}

async fn settings(timeout: Duration, tls_ca: Option<PathBuf>) -> Result<Settings> {
    let mut settings = default_settings();
    settings.timeout = timeout;
    if let Some(path) = tls_ca {
        settings.tls = daemon::within(timeout, move || read_authorities(&path)).await?;
    }
    Ok(settings)
}

fn remote(url: &str, headers: &[String]) -> Result<Server> {
    let headers = headers.iter().map(|header| header.parse::<Header>());
    Ok(Server::url(parse_url(url)?, headers.collect::<std::result::Result<_, _>>()?))
}

/// clap would repeat a value that it refuses, and this may hold a secret.
fn parse_url(url: &str) -> Result<Url> {
    Ok(Url::parse(url).map_err(|error| Misuse::UrlSyntax(error.to_string()))?)
}

pub(super) fn variables(written: &[String]) -> Result<Vec<mcp::Variable>> {
    written.iter().map(|variable| Ok(variable.parse()?)).collect()
}

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])), override_usage = GUARD_USAGE)]
pub(crate) struct Guard {
    /// The pin that holds the server's approved tools
    name: String,
    /// Look for npamp.toml here and above. A host may start its servers in any folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// The server's Streamable HTTP endpoint: https, or http on loopback
    #[arg(long)]
    url: Option<String>,
    /// Send this header, with the value of that environment variable
    #[arg(long, value_name = "NAME=VARIABLE", conflicts_with = "command")]
    header: Vec<String>,
    /// Trust these CAs for the URL, in place of the system's
    #[arg(long, env = "NPAMP_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// The longest wait for an answer that may have been withheld
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "600", value_parser = values::duration)]
    timeout: Duration,
    /// The most octets in one message
    #[arg(long, env = "NPAMP_MAX_SIZE", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    max_size: u64,
    /// The server's program, with its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

impl Guard {
    pub(crate) async fn run(self) -> Result {
        let (server, tls_ca) = match &self.url {
            Some(url) => (remote(url, &self.header)?, self.tls_ca),
            None => (Server::command(self.command, None), None),
        };
        let mut settings = settings(self.timeout, tls_ca).await?;
        settings.max_size = self.max_size;
        let project = Project::find(&self.project)?.with_settings(settings);
        let mut stop = Requests::to_stop().map_err(Failure::local)?;
        let host = Host { input: tokio::io::stdin(), output: tokio::io::stdout() };
        match mcp::guard_server(&project, &self.name, &server, host, stop.next()).await? {
            Ending::Exited(status) if !status.success() => {
                tracing::error!("the MCP server ended with {status}");
                std::process::exit(npamp_os::process::exit_code(status))
            }
            Ending::Silent => Err(mcp::Error::Silent.into()),
            _ => Ok(()),
        }
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["name", "url"])))]
pub(crate) struct Login {
    /// The server's pin
    name: Option<String>,
    /// In its place, the server's Streamable HTTP endpoint
    #[arg(long)]
    url: Option<String>,
    /// A client that was registered by hand, or the URL of its metadata [default: npamp registers itself]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The environment variable that has that client's secret
    #[arg(long, value_name = "VARIABLE", requires = "client_id")]
    client_secret: Option<String>,
    /// The port of http://127.0.0.1:PORT/callback [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// Trust these CAs for --url, in place of the system's
    #[arg(long, env = "NPAMP_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// The longest wait for the browser
    #[arg(long, env = "NPAMP_TIMEOUT", value_name = "SECS", default_value = "300", value_parser = values::duration)]
    timeout: Duration,
    #[command(flatten)]
    consent: Consent,
}

impl Login {
    async fn run(self) -> Result {
        let mut registration = Registration::default();
        registration.client_id = self.client_id;
        registration.port = self.port.unwrap_or_default();
        // What stands for the variable may be the secret itself, so it is not shown.
        let unset = |_| Failure::local("the variable that --client-secret names is not set");
        registration.client_secret =
            self.client_secret.map(std::env::var).transpose().map_err(unset)?;
        let settings = settings(self.timeout, self.tls_ca).await?;
        if let Some(url) = &self.url {
            mcp::login(&parse_url(url)?, &registration, &settings, browse).await?;
        }
        if let Some(name) = &self.name {
            let project = Project::find(".")?.with_settings(settings);
            project.login(name, self.consent.commands(), &registration, browse).await?;
        }
        tracing::info!("logged in");
        Ok(())
    }
}

/// A browser in the terminal returns only when it is closed, by which time its answer must have been taken.
fn browse(page: &Url) {
    tracing::info!("if no browser opens, go to {page}");
    let page = page.to_string();
    std::thread::spawn(move || webbrowser::open(&page));
}

const GUARD_USAGE: &str = "npamp mcp guard [OPTIONS] <NAME> -- <COMMAND>...
       npamp mcp guard [OPTIONS] <NAME> --url <URL>";
