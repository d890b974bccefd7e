/// What a request asks for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// The main document.
    Get,
    /// A source.
    GetSource,
    /// That the set which follows be stored.
    Push,
    /// A file of a tree.
    GetFile,
    /// That the file which follows be kept for the main document that comes after it.
    PushFile,
}

impl Operation {
    pub(crate) const ALL: [Self; 5] =
        [Self::Get, Self::GetSource, Self::Push, Self::GetFile, Self::PushFile];

    /// `NAME/get`, `NAME/source/get`, `NAME/push`, `NAME/file/get` or `NAME/file/push`.
    pub fn conventional_method(self, name: &str) -> Option<String> {
        let verb = match self {
            Self::Get => "get",
            Self::GetSource => "source/get",
            Self::Push => "push",
            Self::GetFile => "file/get",
            Self::PushFile => "file/push",
        };
        Some(format!("{name}/{verb}"))
    }
}
