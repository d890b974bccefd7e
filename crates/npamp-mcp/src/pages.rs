//! Following `tools/list` from page to page.

use std::collections::HashSet;

use crate::Error;
use crate::error::excerpt;
use crate::json::Json;
use crate::message::members;

/// One result of `tools/list`.
pub(crate) struct Page<'a> {
    /// An array.
    pub(crate) tools: Json<'a>,
    /// A string. Even an empty one leads on.
    pub(crate) next: Option<Json<'a>>,
}

/// The bounds on one listing.
pub(crate) struct Pages {
    cursors: HashSet<String>,
    size: usize,
    max_size: usize,
}

impl<'a> Page<'a> {
    pub(crate) fn read(result: Json<'a>) -> Result<Self, Error> {
        check_complete(result)?;
        let [tools, next] = members(result, ["tools", "nextCursor"])?;
        let Some(tools) = tools.filter(|tools| tools.is_array()) else {
            return Err(Error::Malformed("a result of tools/list has no array of tools"));
        };
        let next = next.and_then(Json::unless_null);
        if next.is_some_and(|next| next.as_str().is_none()) {
            return Err(Error::Malformed("a cursor is not a string"));
        }
        Ok(Self { tools, next })
    }
}

impl Pages {
    pub(crate) fn new(max_size: usize) -> Self {
        Self { cursors: HashSet::new(), size: 0, max_size }
    }

    pub(crate) fn turn<'a>(&mut self, result: Json<'a>) -> Result<Page<'a>, Error> {
        self.size += result.text().len();
        if self.size > self.max_size {
            return Err(Error::TooLarge { limit: self.max_size });
        }
        let page = Page::read(result)?;
        let Some(cursor) = page.next.and_then(Json::as_str) else { return Ok(page) };
        if !self.cursors.insert(cursor.to_string()) {
            return Err(Error::RepeatedCursor(excerpt(&cursor)));
        }
        if self.cursors.len() == MAX_PAGES {
            return Err(Error::TooManyPages { limit: MAX_PAGES });
        }
        Ok(page)
    }
}

/// Any other type of result would deliver its content later, by a way that is not checked.
pub(crate) fn check_complete(result: Json<'_>) -> Result<(), Error> {
    if !result.is_object() {
        return Err(Error::Malformed("a result is not an object"));
    }
    let [kind] = members(result, ["resultType"])?;
    match kind.and_then(Json::unless_null) {
        Some(kind) if kind.as_str().as_deref() != Some("complete") => {
            Err(Error::Malformed("a result's resultType is not \"complete\""))
        }
        _ => Ok(()),
    }
}

const MAX_PAGES: usize = 10_000;
