//! Keeping where the API is, in a view that is read somewhere else.
//!
//! A relative server starts from the URL at which its own file was served, whatever `$self` says.
//! Other relative URLs, such as an OAuth flow's, start from the servers, so they need no change.

use std::collections::HashMap;

use npamp_value::uri::{self, Uri};

use super::Bundler;
use super::sections::Dialect;
use crate::graph::FileId;
use crate::output::{Content, Output, Slot};
use crate::warnings::quoted;

/// A Server Object in the view, and the file that its URL is from.
pub(super) struct Server {
    pub(super) slot: Slot,
    pub(super) file: FileId,
}

/// A server's URL with `{variables}`, and the values that it offers for each, the default first.
struct Template<'a> {
    url: &'a str,
    values: HashMap<&'a str, Vec<&'a str>>,
}

impl Bundler<'_> {
    pub(super) fn anchor_servers(&mut self) -> Result<(), String> {
        for Server { slot, file } in std::mem::take(&mut self.servers) {
            let Some(url_slot) = self.output.member(slot, "url") else { continue };
            let Some(base) = self.base_of(file) else { continue };
            let Some(template) = Template::read(&self.output, slot) else { continue };
            let cost = template.cost(&base);
            self.output.check(cost)?;
            let url = template.anchored_at(&base)?;
            self.output.charge(cost)?;
            self.output.set(url_slot, Content::Text(url.into()))?;
        }
        let Some(served) = self.served_at(self.root) else { return Ok(()) };
        match self.dialect {
            Dialect::Swagger => self.add_host_and_scheme(Uri::of(&served)),
            Dialect::OpenApi => self.add_default_server(Uri::of(&served)),
        }
    }

    fn add_host_and_scheme(&mut self, served: Uri<'_>) -> Result<(), String> {
        if self.output.member(Output::ROOT, "host").is_none() {
            self.add_text(Output::ROOT, "host", served.authority.unwrap_or_default())?;
        }
        let Some(schemes) = self.open_if_empty("schemes")? else { return Ok(()) };
        self.add_text(schemes, "0", &served.scheme.unwrap_or_default().to_ascii_lowercase())
    }

    /// A description without servers has the server `/`.
    fn add_default_server(&mut self, served: Uri<'_>) -> Result<(), String> {
        let Some(servers) = self.open_if_empty("servers")? else { return Ok(()) };
        let server = self.output.add(servers, "0".into())?;
        self.add_text(server, "url", &Uri { path: "", ..served }.to_string())
    }

    /// A list of the root, if it is missing or has no items.
    fn open_if_empty(&mut self, key: &'static str) -> Result<Option<Slot>, String> {
        if let Some(list) = self.output.member(Output::ROOT, key) {
            return Ok(self.output.items(list).is_some_and(<[_]>::is_empty).then_some(list));
        }
        let list = self.output.add(Output::ROOT, key.into())?;
        self.output.set(list, Content::List(Vec::new()))?;
        Ok(Some(list))
    }

    fn add_text(&mut self, parent: Slot, key: &'static str, text: &str) -> Result<(), String> {
        let slot = self.output.add(parent, key.into())?;
        self.output.set(slot, Content::Text(text.to_owned().into()))
    }

    /// Where a file's servers start from, unless that is the view's own folder.
    fn base_of(&self, file: FileId) -> Option<String> {
        if let Some(served) = self.served_at(file) {
            return Some(served);
        }
        let route = self.route_to(file);
        match self.served_at(self.root) {
            Some(root) => Some(uri::join(&root, &route)),
            None => route.contains('/').then_some(route),
        }
    }

    /// A file's URL on the web, without its secrets, and with nothing that reads as a variable.
    fn served_at(&self, file: FileId) -> Option<String> {
        let url = Uri::of(self.graph[file].served_at.as_deref()?).without_secrets();
        let is_on_web = url.has_scheme(&["http", "https"]) && url.authority.is_some();
        is_on_web.then(|| url.to_string().replace('{', "%7B").replace('}', "%7D"))
    }
}

impl<'a> Template<'a> {
    fn read(output: &'a Output<'_>, server: Slot) -> Option<Self> {
        let url = output.text(output.member(server, "url")?)?;
        let variables = output.member(server, "variables").and_then(|map| output.members(map));
        let values_of = |&variable: &Slot| {
            let default = output.member(variable, "default");
            let others = output.member(variable, "enum").and_then(|list| output.items(list));
            let slots = default.iter().chain(others.unwrap_or_default());
            (output.key(variable), slots.filter_map(|&slot| output.scalar(slot)).collect())
        };
        Some(Self { url, values: variables.unwrap_or_default().iter().map(values_of).collect() })
    }

    /// A bound on the octets that [`anchored_at`](Self::anchored_at) handles for one spelling.
    fn cost(&self, base: &str) -> usize {
        let values = || self.values.values().flatten();
        let longest = values().map(|value| value.len()).max().unwrap_or_default();
        let filled = self.url.matches('{').count().saturating_mul(longest);
        filled.saturating_add(self.url.len() + base.len()).saturating_mul(values().count() + 1)
    }

    /// The spelling that needs no base, and means the same for each value that is offered.
    fn anchored_at(&self, base: &str) -> Result<String, String> {
        let url = self.url;
        // Whoever fills in a variable that has no value gives the host too.
        if uri::is_absolute(url) || self.fill(url, None).starts_with('{') {
            return Ok(url.into());
        }
        let served = Uri::of(base);
        let origin = Uri { path: "", ..served };
        let scheme = Uri { authority: None, ..origin };
        let spellings =
            [url.into(), uri::join(base, url), format!("{origin}{url}"), format!("{scheme}{url}")];
        let Some(spelling) = spellings.into_iter().find(|it| self.means_the_same(it, base)) else {
            return Err(format!(
                "the server {} is relative in different ways for the values of its variables",
                quoted(url)
            ));
        };
        // A path is appended to a server, and has its own `/`.
        let is_origin = served.authority.is_some() && spelling == format!("{origin}/");
        Ok(if is_origin { origin.to_string() } else { spelling })
    }

    fn means_the_same(&self, spelling: &str, base: &str) -> bool {
        let choices = self.values.iter().flat_map(|(&name, values)| {
            values.iter().map(move |&value| Some(Choice { name, value }))
        });
        choices.chain([None]).all(|choice| {
            uri::join("", &self.fill(spelling, choice))
                == uri::join(base, &self.fill(self.url, choice))
        })
    }

    /// A spelling with one variable as chosen, and the others at their defaults.
    fn fill(&self, spelling: &str, choice: Option<Choice<'_>>) -> String {
        let value_of = |name: &str| match choice {
            Some(choice) if choice.name == name => Some(choice.value),
            _ => self.values.get(name)?.first().copied(),
        };
        let mut pieces = spelling.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known =
                piece.split_once('}').and_then(|(name, rest)| Some([value_of(name)?, rest]));
            filled.extend(known.unwrap_or(["{", piece]));
        }
        filled
    }
}

#[derive(Clone, Copy)]
struct Choice<'a> {
    name: &'a str,
    value: &'a str,
}
