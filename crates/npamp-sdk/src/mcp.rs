//! MCP servers: capturing their tools, and holding them to a pin.

mod guard;

pub use npamp_mcp::{Ending, Error, Flaw, Header, Host, Notice, Server, Variable};

pub use self::guard::guard;
pub use crate::capture::capture;
