use npamp_wire::Printable;

/// Something amiss that does not stop the work.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Notice {
    #[error("the MCP server prints what is no message on its standard output, where a log does not belong: {}", Printable(.0))]
    Noise(String),
    #[error(
        "the MCP server sent the request {0:?}, which was declined; a host that grants it may be offered other tools"
    )]
    Declined(String),
}
