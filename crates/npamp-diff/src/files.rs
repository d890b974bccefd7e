//! The files of one side, parsed when they are first needed.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Index;

use npamp_cc_doc::Role;
use npamp_model::{Classes, Content};
use npamp_value::{Document, Format, Id, Value};

use crate::Side;

pub(crate) struct Files<'s> {
    side: &'s Side,
    files: Vec<File<'s>>,
    by_path: HashMap<&'s str, FileId>,
    by_file: Option<fn(&npamp_model::File<'_>) -> Content>,
}

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct FileId(usize);

/// A value in some file of one side.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Node {
    pub(crate) file: FileId,
    pub(crate) id: Id,
}

impl<'s> Files<'s> {
    pub(crate) fn of(side: &'s Side, classes: Option<Classes>) -> Self {
        let by_file = classes.and_then(|classes| classes.by_file);
        let mut files = Self { side, files: Vec::new(), by_path: HashMap::new(), by_file };
        for (role, root) in &side.roots {
            files.push(Identity::Root(role), &root.path, &root.octets);
        }
        for (path, octets) in &side.files {
            let root = files.by_path.get(&path[..]);
            if root.is_none_or(|&root| files[root].octets != octets) {
                files.push(Identity::Path(path), path, octets);
            }
        }
        files
    }

    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = FileId> + use<> {
        (0..self.files.len()).map(FileId)
    }

    /// Files are in the order of their identities.
    pub(crate) fn find(&self, identity: Identity<'_>) -> Option<FileId> {
        self.files.binary_search_by(|file| file.identity.cmp(&identity)).ok().map(FileId)
    }

    /// The file that a reference without its fragment leads to.
    pub(crate) fn resolve(&self, from: FileId, reference: &str) -> Option<FileId> {
        if reference.is_empty() {
            return Some(from);
        }
        let path = self.side.resolve(self[from].path, reference)?;
        self.by_path.get(&path[..]).copied()
    }

    pub(crate) fn value(&self, node: Node) -> Value<'_> {
        self[node.file].document().expect("a node comes from a parsed file").value(node.id)
    }

    pub(crate) fn root(&self, file: FileId) -> Value<'_> {
        self[file].document().expect("only a parsed file holds or answers a reference").root()
    }

    fn push(&mut self, identity: Identity<'s>, path: &'s str, octets: &'s [u8]) {
        self.by_path.entry(path).or_insert(FileId(self.files.len()));
        let is_executable = self.side.executables.contains(path);
        let content = self.by_file.map(|of| of(&npamp_model::File { path, octets, is_executable }));
        self.files.push(File {
            identity,
            path,
            octets,
            is_executable,
            content,
            parsed: OnceCell::new(),
        });
    }
}

impl<'s> Index<FileId> for Files<'s> {
    type Output = File<'s>;

    fn index(&self, file: FileId) -> &File<'s> {
        &self.files[file.0]
    }
}

/// What makes two files, one of each side, versions of each other.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Identity<'s> {
    Root(&'s Role),
    Path(&'s str),
}

pub(crate) struct File<'s> {
    pub(crate) identity: Identity<'s>,
    pub(crate) path: &'s str,
    pub(crate) octets: &'s [u8],
    pub(crate) is_executable: bool,
    /// What its format takes it for, if that goes by files.
    pub(crate) content: Option<Content>,
    parsed: OnceCell<Result<Document, String>>,
}

impl File<'_> {
    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_root(&self) -> bool {
        matches!(self.identity, Identity::Root(_))
    }

    /// Whether it must be JSON or YAML.
    pub(crate) fn is_data(&self) -> bool {
        match self.content {
            Some(content) => matches!(content, Content::Data(_)),
            None => self.is_root() || has_data_extension(self.path),
        }
    }

    /// Whether it has no extension, and is a map or a list. A loader parses such a file.
    pub(crate) fn is_unnamed_data(&self) -> bool {
        let name = self.name().split('?').next().unwrap_or_default();
        !name.contains('.') && self.document().is_ok_and(|it| it.root().is_collection())
    }

    /// Its values, or why it has none.
    pub(crate) fn document(&self) -> Result<&Document, &str> {
        self.parsed.get_or_init(|| self.parse()).as_ref().map_err(String::as_str)
    }

    /// Whether a reader that trusts its name, or how it starts, would fail to parse it.
    pub(crate) fn only_seems_json(&self) -> bool {
        let is_yaml = self.document().is_ok_and(|document| document.format() == Format::Yaml);
        let text = self.octets.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.octets);
        let inside = text.trim_ascii_start().strip_prefix(b"{");
        let starts_so = inside.is_some_and(|inside| inside.trim_ascii_start().starts_with(b"\""));
        is_yaml && (starts_so || has_extension(self.path, "json"))
    }

    /// The first line of YAML that readers of version 1.1, such as PyYAML, split (YAML 1.2.2 §5.4).
    pub(crate) fn line_with_disputed_break(&self) -> Option<&str> {
        if self.document().ok()?.format() != Format::Yaml {
            return None;
        }
        let text = self.text().filter(|text| has_disputed_break(text))?;
        // Each is white space, so one that ends a line anyway is trimmed.
        text.lines().find(|line| has_disputed_break(line.trim_end()))
    }

    /// Whether it is YAML with such a break anywhere. One at a line's end is still in no value there.
    pub(crate) fn has_disputed_break(&self) -> bool {
        let is_yaml = self.document().is_ok_and(|document| document.format() == Format::Yaml);
        is_yaml && self.text().is_some_and(has_disputed_break)
    }

    pub(crate) fn text(&self) -> Option<&str> {
        str::from_utf8(self.octets).ok()
    }

    fn parse(&self) -> Result<Document, String> {
        let document =
            Document::parse_with_asides(self.octets).map_err(|error| error.to_string())?;
        // Nearly any text is a YAML scalar.
        let is_scalar = document.format() == Format::Yaml && !document.root().is_collection();
        if is_scalar && self.is_root() {
            return Err("it is neither JSON nor a YAML map or list".into());
        }
        Ok(document)
    }
}

fn has_disputed_break(text: &str) -> bool {
    ["\u{85}", "\u{2028}", "\u{2029}"].iter().any(|it| text.contains(it))
}

pub(crate) fn has_data_extension(path: &str) -> bool {
    ["json", "yaml", "yml"].iter().any(|extension| has_extension(path, extension))
}

/// A path may be a URL with a query.
pub(crate) fn has_extension(path: &str, extension: &str) -> bool {
    let without_query = path.split('?').next().unwrap_or_default();
    [path, without_query].iter().any(|path| {
        path.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case(extension))
    })
}
