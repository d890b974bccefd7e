//! The hosts that a side names.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use crate::budget::{Budget, Result};
use crate::files::FileId;

#[derive(Default)]
pub(crate) struct Hosts {
    named: BTreeMap<String, Named>,
    /// The one that is being scanned.
    pub(crate) file: Option<FileId>,
}

#[derive(Clone, Copy)]
pub(crate) struct Named {
    /// The most that is made of it.
    pub(crate) mention: Mention,
    /// The first that names it.
    pub(crate) file: Option<FileId>,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Mention {
    Text,
    Destination,
}

impl Hosts {
    /// Notes the host of each URL in `text`.
    pub(crate) fn scan(&mut self, text: &str, mention: Mention, budget: &Budget) -> Result {
        let relative = text.strip_prefix("//").filter(|_| mention == Mention::Destination);
        let after_schemes =
            text.match_indices(':').filter_map(|(at, _)| text[at..].strip_prefix("://"));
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

    /// Notes each word that can hardly be anything but a host, as in `curl example.com`.
    pub(crate) fn scan_names(&mut self, text: &str, budget: &Budget) -> Result {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._%".contains(c));
        for word in words.map(|word| word.trim_matches(['.', '-', '_'])) {
            let Some((_, end)) = word.rsplit_once('.') else { continue };
            let is_domain = |plain: &&str| match *plain {
                // `System.IO` and `ASP.NET` are no hosts.
                "io" | "net" => end == *plain,
                _ => end.eq_ignore_ascii_case(plain),
            };
            if PLAIN_DOMAINS.iter().any(is_domain) || word.parse::<Ipv4Addr>().is_ok() {
                self.insert(word, Mention::Text, budget)?;
            }
        }
        Ok(())
    }

    /// Those that `old` did not name, or did not send anything to.
    pub(crate) fn beyond<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a str, Named)> {
        let was_less =
            |host: &str, mention| old.named.get(host).map(|it| it.mention) < Some(mention);
        let new = self.named.iter().filter(move |(host, named)| was_less(host, named.mention));
        new.map(|(host, named)| (&host[..], *named))
    }

    fn insert(&mut self, host: &str, mention: Mention, budget: &Budget) -> Result {
        if host.is_empty() {
            return Ok(());
        }
        let host = host.to_ascii_lowercase();
        if !self.named.contains_key(&host) {
            budget.keep(host.len())?;
        }
        let known = self.named.entry(host).or_insert(Named { mention, file: self.file });
        known.mention = mention.max(known.mention);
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
/// Top-level domains that are seldom a file's extension or a member's name in code.
const PLAIN_DOMAINS: [&str; 9] = ["ai", "cn", "com", "dev", "io", "net", "org", "ru", "xyz"];
