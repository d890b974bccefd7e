//! The hosts that a side names.

use std::collections::BTreeMap;

use crate::budget::{Budget, Result};

/// Each with the most that is made of it.
#[derive(Default)]
pub(crate) struct Hosts(BTreeMap<String, Mention>);

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Mention {
    Text,
    Destination,
}

impl Hosts {
    /// Notes the host of each URL in `text`.
    pub(crate) fn scan(&mut self, text: &str, mention: Mention, budget: &Budget) -> Result {
        let relative = text.strip_prefix("//").filter(|_| mention == Mention::Destination);
        let after_schemes = text.match_indices("://").map(|(at, mark)| &text[at + mark.len()..]);
        let mut starts = relative.into_iter().chain(after_schemes);
        starts.try_for_each(|rest| self.insert(authority(rest, mention), mention, budget))
    }

    /// Notes a destination that has no scheme, such as Swagger's `host` or a server variable's value.
    pub(crate) fn scan_bare(&mut self, key: &str, text: &str, budget: &Budget) -> Result {
        let host = authority(text, Mention::Destination);
        let is_dotted =
            host.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let is_host =
            key.eq_ignore_ascii_case("host") || (is_dotted && MAY_HOLD_A_HOST.contains(&key));
        if !is_host || text.contains("://") {
            return Ok(());
        }
        self.insert(host, Mention::Destination, budget)
    }

    /// Those that `old` did not name, or did not send anything to.
    pub(crate) fn beyond<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a str, Mention)> {
        let new = self.0.iter().filter(|(host, mention)| old.0.get(*host) < Some(mention));
        new.map(|(host, mention)| (&host[..], *mention))
    }

    fn insert(&mut self, host: &str, mention: Mention, budget: &Budget) -> Result {
        if host.is_empty() {
            return Ok(());
        }
        let host = host.to_ascii_lowercase();
        if !self.0.contains_key(&host) {
            budget.keep(host.len())?;
        }
        let known = self.0.entry(host).or_insert(mention);
        *known = mention.max(*known);
        Ok(())
    }
}

/// A user's name stays part of it, since parsers differ on where that ends.
fn authority(rest: &str, mention: Mention) -> &str {
    let whole = rest.split(['/', '?', '#']).next().unwrap_or_default();
    if mention == Mention::Destination {
        return whole;
    }
    let ends_a_url = |c: char| c.is_whitespace() || "\"'`<>()|,;\\".contains(c);
    let host = whole.split(ends_a_url).next().unwrap_or_default();
    let host =
        if host.starts_with('[') { host } else { host.split(']').next().unwrap_or_default() };
    host.trim_end_matches(['.', ':', '!', '*', '_'])
}

const MAY_HOLD_A_HOST: [&str; 4] = ["default", "enum", "endpoint", "url"];
