//! MCP servers: capturing their tools, and holding them to a pin.

mod guard;

use bytes::Bytes;
pub use npamp_mcp::{Ending, Error, Flaw, Header, Host, Notice, Server};

pub use self::guard::guard;
use crate::{ErrorKind, Result, Settings, Warning};

/// The octets of `tools.json`: the server's instructions, and its tools from every page, sorted by name.
///
/// Unknown members are kept, and the same catalog always gives the same octets. A program, and all
/// that it started, ends with the future or with this process, however that ends.
pub async fn capture(server: &Server, settings: &Settings) -> Result<Bytes> {
    let notify = |notice| settings.events.warn(Warning::Mcp(notice));
    Ok(npamp_mcp::capture(server, &config(settings), notify).await?)
}

fn config(settings: &Settings) -> npamp_mcp::Config {
    let mut config = npamp_mcp::Config::default();
    config.max_size = settings.max_size.try_into().unwrap_or(usize::MAX);
    config.timeout = settings.timeout;
    config.authorities = settings.tls.authorities();
    config.withheld_variables = crate::keys::secret_variables();
    config
}

pub(crate) fn kind(error: &Error) -> ErrorKind {
    match error {
        Error::NoCommand
        | Error::Mapping { .. }
        | Error::Url { .. }
        | Error::HeaderSyntax
        | Error::HeaderReserved(_) => ErrorKind::Usage,
        Error::HeaderValue(_) | Error::Setup(_) => ErrorKind::Local,
        Error::Start { .. } | Error::Connect { .. } | Error::Ended { has_spoken: false, .. } => {
            ErrorKind::NoAssociation
        }
        Error::Catalog(_) => ErrorKind::NotTrusted,
        _ => ErrorKind::Carriage,
    }
}
