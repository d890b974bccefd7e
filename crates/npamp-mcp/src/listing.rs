//! Asking a server that has greeted for each of its lists, until they hold still.

use crate::error::excerpt;
use crate::item::{Definition, Kind, LISTS, List, TOOLS, Topic};
use crate::json::Json;
use crate::message::{Outcome, members};
use crate::pages::{Pages, check_complete};
use crate::{Catalog, Error, Notice, protocol};

pub(crate) struct Listing {
    max_size: usize,
    /// What the greeting defines.
    texts: Catalog,
    /// Tools come first, declared or not.
    lists: Vec<&'static List>,
    declares_tools: bool,
    /// Whether the server says that it announces changes.
    pub(crate) may_change: bool,
    /// The list at hand.
    position: usize,
    pages: Pages,
    catalog: Catalog,
    /// Whether the server announced a change since this round began.
    pub(crate) has_changed: bool,
    earlier_rounds: usize,
    previous: Option<Catalog>,
}

/// What to do after a page.
pub(crate) enum Next<'a> {
    /// Ask for the [list at hand](Listing::method), with any cursor.
    Page(Option<Json<'a>>),
    Done,
}

impl Listing {
    pub(crate) fn new(greeting: Json<'_>, max_size: usize) -> Result<Self, Error> {
        check_complete(greeting)?;
        let [instructions] = members(greeting, [Kind::Instructions.member()])?;
        let in_meta = || greeting.get("_meta")?.get(protocol::META_SERVER);
        let about = greeting.get("serverInfo").or_else(in_meta);
        let said = |kind: Kind| about?.get(kind.member()).map(|text| (kind, text));
        let instructions =
            instructions.and_then(Json::unless_null).map(|it| (Kind::Instructions, it));
        let mut texts = Catalog::default();
        for (kind, text) in
            [instructions, said(Kind::Title), said(Kind::Description)].into_iter().flatten()
        {
            texts.add_captured(Definition::read(kind, text)?)?;
        }

        let declared = greeting.get("capabilities");
        let announces = |topic: &Topic| {
            let flag = declared.and_then(|all| all.get(topic.capability())?.get("listChanged"));
            flag.is_some_and(|flag| flag.text() == "true")
        };
        Ok(Self {
            max_size,
            lists: LISTS
                .into_iter()
                .filter(|it| *it == TOOLS || it.is_declared(declared))
                .collect(),
            declares_tools: TOOLS.is_declared(declared),
            may_change: Topic::ALL.iter().any(announces),
            position: 0,
            pages: Pages::new(TOOLS, max_size),
            catalog: texts.clone(),
            texts,
            has_changed: false,
            earlier_rounds: 0,
            previous: None,
        })
    }

    pub(crate) fn method(&self) -> &'static str {
        self.lists[self.position].method
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn take_page<'a>(
        &mut self,
        outcome: Outcome<'a>,
        notices: &mut Vec<Notice>,
    ) -> Result<Next<'a>, Error> {
        let list = self.lists[self.position];
        let is_optional = list != TOOLS || !self.declares_tools;
        let page = match self.pages.turn(outcome) {
            Err(Error::Refused { code: protocol::METHOD_NOT_FOUND, .. }) if is_optional => None,
            Err(error @ Error::Refused { .. }) if list != TOOLS => {
                notices.push(Notice::Unlisted(excerpt(&error.to_string())));
                None
            }
            page => page?,
        };
        if let Some(page) = page {
            for json in page.items.items() {
                self.catalog.add_captured(Definition::read(list.kind, json)?)?;
            }
            if page.next.is_some() {
                return Ok(Next::Page(page.next));
            }
        }
        if let Some(next) = self.lists.get(self.position + 1) {
            self.pages = Pages::new(next, self.max_size);
            self.position += 1;
            return Ok(Next::Page(None));
        }
        // A round during which a list changed counts only if it agrees with the one before.
        if !self.has_changed || self.previous.as_ref() == Some(&self.catalog) {
            return Ok(Next::Done);
        }
        self.start_again()?;
        Ok(Next::Page(None))
    }

    pub(crate) fn start_again(&mut self) -> Result<(), Error> {
        self.earlier_rounds += 1;
        if self.earlier_rounds == MAX_ROUNDS {
            return Err(Error::Unsettled);
        }
        self.previous = Some(std::mem::replace(&mut self.catalog, self.texts.clone()));
        self.pages = Pages::new(TOOLS, self.max_size);
        self.position = 0;
        self.has_changed = false;
        Ok(())
    }
}

const MAX_ROUNDS: usize = 5;
