use npamp_wire::Printable;

use crate::Flaw;

/// Something amiss that does not stop the work.
#[derive(Clone, Debug, Eq, Hash, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Notice {
    #[error("the MCP server prints what is no message on its standard output, where a log does not belong: {}", Printable(.0))]
    Noise(String),
    #[error(
        "the MCP server sent the request {0:?}, which was declined; a host that grants it may be offered other tools"
    )]
    Declined(String),
    #[error("the tool {tool:?} is not approved, and is withheld; {}", review(.pin))]
    NewTool { tool: String, pin: String },
    #[error("the tool {tool:?} differs from what was approved, and is withheld; {}", review(.pin))]
    ChangedTool { tool: String, pin: String },
    #[error("the server's instructions differ, so the host got the approved ones; {}", review(.pin))]
    ChangedInstructions { pin: String },
    #[error("a call to the tool {tool:?} was refused; {}", review(.pin))]
    CallRefused { tool: String, pin: String },
    #[error("calls are refused, because the server's tools could not be listed: {}", Printable(.0))]
    Unchecked(String),
    #[error("the host got an error in place of the server's answer: {}", Printable(.0))]
    Answer(String),
    #[error("the server sent {0}; it was withheld")]
    FromServer(Flaw),
    #[error("the host sent {0}; it was withheld")]
    FromHost(Flaw),
    #[error("every tool is withheld until the pin can be loaded again: {}", Printable(.0))]
    Unloadable(String),
    #[error("more is withheld, which is not reported")]
    TooMany,
}

fn review(pin: &str) -> String {
    let pin = Printable(pin);
    format!("run `npamp diff {pin}`, and if you agree, `npamp approve {pin}`")
}
