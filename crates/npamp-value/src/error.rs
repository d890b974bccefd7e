use crate::Document;

/// Why a document could not be read. Each message is a clause about "it".
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has another encoding.
    #[error("it is not UTF-8 text: {0}")]
    NotUtf8(std::str::Utf8Error),
    /// It breaks JSON's grammar.
    #[error("it is not valid JSON: {0}")]
    Json(String),
    /// It breaks YAML's grammar.
    #[error("it is not valid YAML: {0}")]
    Yaml(String),
    /// It uses a part of YAML that JSON has no counterpart for.
    #[error("it has {what} at line {line}, which JSON cannot express")]
    NotJsonData {
        /// The construct.
        what: &'static str,
        /// Its line, from 1.
        line: usize,
    },
    /// It is longer than [`Document::MAX_LEN`].
    #[error("it passes the limit of {} MiB", Document::MAX_LEN >> 20)]
    TooLong,
    /// It is deeper than [`Document::MAX_DEPTH`].
    #[error("it passes the limit of {} levels of nesting", Document::MAX_DEPTH)]
    TooDeep,
    /// Its aliases stand for more than [`Document::MAX_EXPANSION`].
    #[error("its aliases pass the limit of {} MiB when expanded", Document::MAX_EXPANSION >> 20)]
    TooManyAliases,
    /// Its merge keys pass [`Document::MAX_MERGED_PER_OCTET`].
    #[error(
        "its merge keys pass the limit of {} member for each octet of the file",
        Document::MAX_MERGED_PER_OCTET
    )]
    TooManyMerges,
}
