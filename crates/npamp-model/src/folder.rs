//! What a format that takes folders says of their files, and of a catalog of such folders.

use crate::{Class, Shape};

/// One file of a folder.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    /// With `/` between its names.
    pub path: &'a str,
    /// Its content.
    pub octets: &'a [u8],
    /// Whether its mode lets it run.
    pub is_executable: bool,
}

/// How a file is compared.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Content {
    /// By value, as JSON or YAML of this shape.
    Data(&'static Shape),
    /// By lines and words, or by digest if it is no text.
    Whole(Class),
    /// As the parts that this gives for its text. Together they must hold all that the text says.
    Parts(fn(&str) -> Vec<Part>),
}

/// A piece of a text file that has a class of its own.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Part {
    /// It is compared with the other version's part of this name. The file's main text has none.
    pub name: String,
    /// What a change of it means.
    pub class: Class,
    /// What it says.
    pub text: String,
    /// Whether its changes come before the others of their class.
    pub is_leading: bool,
}

impl Part {
    /// One that does not lead.
    pub fn new(name: impl Into<String>, class: Class, text: impl Into<String>) -> Self {
        Self { name: name.into(), class, text: text.into(), is_leading: false }
    }
}

/// A folder that a catalog names, such as a plugin of a marketplace.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Member {
    /// One below the catalog's own folder.
    Local {
        /// From that folder.
        path: String,
        /// Whether the catalog says things of it that a host acts on, and that its folder lacks.
        is_partly_outside: bool,
    },
    /// One at this origin.
    Remote(String),
}
