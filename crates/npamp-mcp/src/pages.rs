//! Following a list from page to page.

use std::collections::HashSet;

use crate::Error;
use crate::error::excerpt;
use crate::item::List;
use crate::json::Json;
use crate::message::{Outcome, members};

/// One result of a list.
pub(crate) struct Page<'a> {
    /// An array.
    pub(crate) items: Json<'a>,
    /// A string. Even an empty one leads on.
    pub(crate) next: Option<Json<'a>>,
}

/// The bounds on one listing.
pub(crate) struct Pages {
    list: &'static List,
    /// The items of the first page.
    first: Option<String>,
    cursors: HashSet<String>,
    size: usize,
    max_size: usize,
}

impl<'a> Page<'a> {
    pub(crate) fn read(list: &List, result: Json<'a>) -> Result<Self, Error> {
        check_complete(result)?;
        let [items, next] = members(result, [list.kind.member(), "nextCursor"])?;
        // Go writes an empty list as null.
        let items = items.and_then(|items| items.unless_null().or_else(|| Json::parse("[]")));
        let items =
            items.filter(|items| items.is_array()).ok_or(Error::NoArray(list.kind.member()))?;
        let next = next.and_then(Json::unless_null);
        if next.is_some_and(|next| next.as_str().is_none()) {
            return Err(Error::Malformed("a cursor is not a string"));
        }
        Ok(Self { items, next })
    }
}

impl Pages {
    pub(crate) fn new(list: &'static List, max_size: usize) -> Self {
        Self { list, first: None, cursors: HashSet::new(), size: 0, max_size }
    }

    /// Gives no page if the list has ended with the one before.
    ///
    /// Some servers mean the end by an empty cursor, and answer it with an error or the first page.
    pub(crate) fn turn<'a>(&mut self, outcome: Outcome<'a>) -> Result<Option<Page<'a>>, Error> {
        let may_have_ended = self.cursors.contains("");
        let result = match outcome {
            Outcome::Result(result) => result,
            Outcome::Error(_) if may_have_ended => return Ok(None),
            Outcome::Error(error) => return Err(Error::refused(self.list.method, error)),
        };
        self.size += result.text().len();
        if self.size > self.max_size {
            return Err(Error::TooLarge { limit: self.max_size });
        }
        let page = Page::read(self.list, result)?;
        if may_have_ended && self.first.as_deref() == Some(page.items.text()) {
            return Ok(None);
        }
        let Some(cursor) = page.next.and_then(Json::as_str) else { return Ok(Some(page)) };
        self.first.get_or_insert_with(|| page.items.text().into());
        if !self.cursors.insert(cursor.to_string()) {
            return Err(Error::RepeatedCursor(excerpt(&cursor)));
        }
        if self.cursors.len() == MAX_PAGES {
            return Err(Error::TooManyPages { limit: MAX_PAGES });
        }
        Ok(Some(page))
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
