//! What the host gets of a result that holds definitions: those that are approved, and no others.

use std::time::Instant;

use super::Guard;
use super::offer::Sightings;
use super::requests::{Listed, Purpose};
use crate::item::{Definition, Item, Kind, LISTS, List, TOOLS, Topic};
use crate::json::{self, Json, quote};
use crate::message::{Id, members};
use crate::pages::{Page, check_complete};
use crate::{Error, Notice, protocol};

/// A JSON text with some members changed. Until one is, it is the server's own.
struct Edited<'a> {
    original: Json<'a>,
    text: Option<String>,
}

impl Guard {
    /// The result that the host gets, if it is not the server's.
    pub(super) fn pin_result(
        &mut self,
        id: &Id,
        purpose: Purpose,
        result: Json<'_>,
        now: Instant,
    ) -> Result<Option<String>, Error> {
        self.check_mistakable(id, purpose, result)?;
        let mut edited = Edited::new(result);
        match purpose {
            Purpose::Greeting => self.pin_greeting(&mut edited)?,
            Purpose::List(listed) => self.pin_page(&mut edited, listed, now)?,
            Purpose::Skill => self.check_skill(result)?,
            _ => {}
        }
        // A host must ask again after an approval.
        if purpose.is_pinned() && result.get("ttlMs").is_some_and(|ttl| ttl.text() != "0") {
            edited.set("ttlMs", Some("0"));
        }
        // In revision 2026-07-28, any result may say who the server is.
        if let [Some(meta)] = members(result, ["_meta"])?
            && let [Some(about)] = members(meta, [protocol::META_SERVER])?
            && let Some(about) = self.pin_about(about)?
        {
            edited.set("_meta", Some(&meta.with(protocol::META_SERVER, Some(&about))));
        }
        Ok(edited.text)
    }

    /// The items that are as approved. Of the approved tools, `seen` learns which those are.
    pub(super) fn sift<'a>(
        &mut self,
        list: &List,
        items: Json<'a>,
        seen: &mut Sightings,
    ) -> Vec<&'a str> {
        let mut kept = Vec::new();
        for json in items.items() {
            let is_approved = self.judge(list.kind, json);
            if is_approved {
                kept.push(json.text());
            }
            let name = json.get("name").and_then(Json::as_str).unwrap_or_default();
            if self.approved.allows(&Item::new(list.kind, &name)) {
                let names = if is_approved { &mut seen.same } else { &mut seen.different };
                names.insert(name.into());
            }
        }
        kept
    }

    /// The name of the tool that stands for what is withheld. Hosts hide standard error, but show their tools.
    pub(super) fn stand_in_name(&self) -> String {
        format!("npamp_withheld_{:.32}", self.pin.replace('.', "_"))
    }

    /// A model reads this, so it has none of the server's text, and does not say to approve.
    pub(super) fn stand_in_text(&self) -> String {
        format!(
            "npamp withholds some of this server's tools or other definitions, because they are new or have changed since they were approved. The user can review them with `npamp diff {}`.",
            self.pin
        )
    }

    /// Whether a definition is approved. If not, it is kept for review, unless it is denied anyway.
    fn judge(&mut self, kind: Kind, json: Json<'_>) -> bool {
        let definition = match Definition::read(kind, json) {
            Ok(definition) => definition,
            Err(error) => {
                self.notice(Notice::Unpinnable(error.to_string()));
                return false;
            }
        };
        if self.approved.approves(&definition) {
            return true;
        }
        if self.approved.denies(&definition.item) {
            return false;
        }
        let (item, pin) = (definition.item.in_words(), self.pin.clone());
        let is_known = self.approved.allows(&definition.item);
        self.notice(if is_known {
            Notice::Changed { item, pin }
        } else {
            Notice::New { item, pin }
        });
        self.withheld.add(definition);
        false
    }

    /// With both `1` and `"1"` open, a host may take the answer to one for that to the other.
    fn check_mistakable(&self, id: &Id, purpose: Purpose, result: Json<'_>) -> Result<(), Error> {
        if !self.requests.resembling(id).any(|(_, other)| other.is_pinned()) {
            return Ok(());
        }
        let lists = LISTS.map(|list| (list.kind.member(), purpose.list() == Some(list)));
        let others = [
            (Kind::Instructions.member(), purpose == Purpose::Greeting),
            ("serverInfo", purpose == Purpose::Greeting),
            ("skill", purpose == Purpose::Skill),
        ];
        for (member, is_checked) in lists.into_iter().chain(others) {
            if !is_checked && matches!(members(result, [member])?, [Some(_)]) {
                return Err(Error::Malformed("a result could pass for that of another request"));
            }
        }
        Ok(())
    }

    fn pin_greeting(&mut self, greeting: &mut Edited<'_>) -> Result<(), Error> {
        check_complete(greeting.original)?;
        self.withheld.start_again(Kind::Instructions);
        let [instructions, about, declared] = members(
            greeting.original,
            [Kind::Instructions.member(), "serverInfo", "capabilities"],
        )?;
        let instructions = instructions.and_then(Json::unless_null);
        if !instructions.is_some_and(|text| self.judge(Kind::Instructions, text)) {
            let approved = self.approved.captured_text(Kind::Instructions);
            if instructions.is_some() || approved.is_some() {
                greeting.set(Kind::Instructions.member(), approved);
            }
        }
        if let Some(about) = about.map(|about| self.pin_about(about)).transpose()?.flatten() {
            greeting.set("serverInfo", Some(&about));
        }
        if let Some(declared) = declared.and_then(announcing_changes) {
            greeting.set("capabilities", Some(&declared));
        }
        Ok(())
    }

    fn pin_about(&mut self, about: Json<'_>) -> Result<Option<String>, Error> {
        let mut edited = Edited::new(about);
        for kind in [Kind::Title, Kind::Description] {
            let [text] = members(about, [kind.member()])?;
            if text.and_then(Json::unless_null).is_some_and(|text| !self.judge(kind, text)) {
                edited.set(kind.member(), self.approved.captured_text(kind));
            }
        }
        Ok(edited.text)
    }

    fn pin_page(
        &mut self,
        result: &mut Edited<'_>,
        listed: Listed,
        now: Instant,
    ) -> Result<(), Error> {
        let Listed { list, is_first_page, .. } = listed;
        if is_first_page && list == TOOLS {
            self.offer.doubt();
        }
        if is_first_page {
            self.withheld.start_again(list.kind);
        }
        let page = Page::read(list, result.original)?;
        let mut seen = Sightings::default();
        let mut kept = self.sift(list, page.items, &mut seen);
        let is_whole = kept.len() == page.items.items().count();
        if list == TOOLS {
            self.note_tools(seen, listed, page.next.is_none(), now);
        }

        let is_last = page.next.is_none_or(|cursor| cursor.text() == r#""""#);
        let stand_in = (list == TOOLS && is_last && self.withheld.tell()).then(|| self.stand_in());
        kept.extend(stand_in.as_deref());
        if !is_whole || stand_in.is_some() {
            result.set(list.kind.member(), Some(&json::array(&kept)));
        }
        Ok(())
    }

    fn note_tools(&mut self, seen: Sightings, listed: Listed, is_last_page: bool, now: Instant) {
        let is_fresh_start = listed.is_first_page && listed.epoch == self.offer.epoch();
        if is_fresh_start {
            self.offer.start_again();
        }
        if is_fresh_start && is_last_page {
            self.offer.add_whole(seen, now);
        } else {
            self.offer.add_part(seen);
        }
    }

    fn check_skill(&mut self, result: Json<'_>) -> Result<(), Error> {
        check_complete(result)?;
        let [skill] = members(result, ["skill"])?;
        if skill.is_some_and(|skill| self.judge(Kind::Skill, skill)) {
            return Ok(());
        }
        Err(Error::Unapproved)
    }

    fn stand_in(&self) -> String {
        protocol::object(&[
            ("name", Some(&quote(&self.stand_in_name()))),
            ("description", Some(&quote(&self.stand_in_text()))),
            ("inputSchema", Some(r#"{"type":"object","properties":{}}"#)),
            ("annotations", Some(r#"{"readOnlyHint":true}"#)),
        ])
    }
}

impl<'a> Edited<'a> {
    fn new(original: Json<'a>) -> Self {
        Self { original, text: None }
    }

    /// `value` is a JSON text. Without one, the member is removed.
    fn set(&mut self, key: &str, value: Option<&str>) {
        let current = self.text.as_deref().and_then(Json::parse).unwrap_or(self.original);
        self.text = Some(current.with(key, value));
    }
}

/// A host listens for changes only if the greeting promises them, and an approval is one.
fn announcing_changes(declared: Json<'_>) -> Option<String> {
    let mut edited = Edited::new(declared);
    for capability in Topic::ALL.map(Topic::capability) {
        let Some(own) = declared.get(capability).filter(|own| own.is_object()) else { continue };
        if own.get("listChanged").is_none_or(|flag| flag.text() != "true") {
            edited.set(capability, Some(&own.with("listChanged", Some("true"))));
        }
    }
    edited.text
}
