use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use npamp_os::signals::Requests;
use npamp_sdk::mcp::{self, Ending, Host};
use npamp_sdk::{Project, Settings};

use crate::failure::{Failure, Result};
use crate::options::values;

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
        let mut settings = Settings::default();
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
