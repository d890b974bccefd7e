//! Resolving URI references (RFC 3986 §5.2) as text.
//!
//! Nothing is validated or decoded, since descriptions hold braces and spaces. A base may itself be
//! relative, because only the caller knows where a file is.

use std::fmt;

/// A URI reference without its fragment.
#[derive(Clone, Copy)]
pub struct Uri<'a> {
    /// Without its `:`.
    pub scheme: Option<&'a str>,
    /// Without its `//`.
    pub authority: Option<&'a str>,
    /// It may be empty.
    pub path: &'a str,
    /// Without its `?`.
    pub query: Option<&'a str>,
}

impl<'a> Uri<'a> {
    /// Splits any text, and drops its fragment.
    pub fn of(text: &'a str) -> Self {
        let text = Parts::of(text).file;
        let (text, query) = match text.split_once('?') {
            Some((before, query)) => (before, Some(query)),
            None => (text, None),
        };
        let (scheme, text) = match text.split_once(':') {
            Some((scheme, after)) if !scheme.contains('/') => (Some(scheme), after),
            _ => (None, text),
        };
        let Some(text) = text.strip_prefix("//") else {
            return Self { scheme, authority: None, path: text, query };
        };
        let (authority, path) = text.split_at(text.find('/').unwrap_or(text.len()));
        Self { scheme, authority: Some(authority), path, query }
    }

    /// Whether its scheme is one of these, in any letter case.
    pub fn has_scheme(&self, schemes: &[&str]) -> bool {
        self.scheme.is_some_and(|own| schemes.iter().any(|known| own.eq_ignore_ascii_case(known)))
    }

    /// Without its credentials and its query, which may hold a token.
    pub fn without_secrets(self) -> Self {
        let host = self.authority.and_then(|authority| authority.rsplit('@').next());
        Self { authority: host, query: None, ..self }
    }

    /// Its path up to and with the last `/`.
    fn folder(&self) -> &'a str {
        match self.path.rfind('/') {
            Some(last) => &self.path[..=last],
            None if self.authority.is_some() => "/",
            None => "",
        }
    }
}

impl fmt::Display for Uri<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scheme) = self.scheme {
            write!(f, "{scheme}:")?;
        }
        if let Some(authority) = self.authority {
            write!(f, "//{authority}")?;
        }
        f.write_str(self.path)?;
        self.query.map_or(Ok(()), |query| write!(f, "?{query}"))
    }
}

/// A URI reference, cut at its `#`.
pub struct Parts<'a> {
    /// Empty for the same file.
    pub file: &'a str,
    /// Without its `#`.
    pub fragment: &'a str,
}

impl<'a> Parts<'a> {
    /// Splits any text.
    pub fn of(text: &'a str) -> Self {
        let (file, fragment) = text.split_once('#').unwrap_or((text, ""));
        Self { file, fragment }
    }
}

/// What `reference` names from `base`, without a fragment.
pub fn join(base: &str, reference: &str) -> String {
    let base = Uri::of(base);
    let own = Uri::of(reference);
    let merged = format!("{}{}", base.folder(), own.path);
    let target = if own.scheme.is_some() {
        own
    } else if own.authority.is_some() {
        Uri { scheme: base.scheme, ..own }
    } else if own.path.is_empty() {
        Uri { query: own.query.or(base.query), ..base }
    } else if own.path.starts_with('/') {
        Uri { path: own.path, query: own.query, ..base }
    } else {
        Uri { path: &merged, query: own.query, ..base }
    };
    Uri { path: &without_dots(target), ..target }.to_string()
}

/// A reference that leads from one place to another, and holds none of their secrets.
pub fn route(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|place| Uri::of(place).without_secrets());
    if from.scheme != to.scheme || from.authority != to.authority {
        return to.to_string();
    }
    let mut left = from.folder().split_inclusive('/').peekable();
    let mut entered = to.path.split_inclusive('/').peekable();
    while left.next_if(|folder| entered.next_if_eq(folder).is_some()).is_some() {}
    let path: String = left.map(|_| "../").chain(entered).collect();
    join("", &format!("./{path}"))
}

/// Whether it has a scheme, so that no base changes it.
pub fn is_absolute(text: &str) -> bool {
    Uri::of(text).scheme.is_some()
}

/// Whether it only names something, so that no loader can fetch it.
pub fn is_only_a_name(text: &str) -> bool {
    Uri::of(text).has_scheme(&["urn", "tag"])
}

/// Whether it may name a host. URL parsers skip white space, and take `\` for `/`.
pub fn is_remote(text: &str) -> bool {
    let significant = text.chars().filter(|&c| c > ' ');
    is_absolute(text) || significant.take_while(|c| ['/', '\\'].contains(c)).count() > 1
}

/// A relative path keeps the `..` that lead out of its folder.
fn without_dots(uri: Uri<'_>) -> String {
    if uri.path.is_empty() {
        return String::new();
    }
    let below_root = uri.path.strip_prefix('/');
    let is_relative = below_root.is_none() && uri.scheme.is_none();
    let mut kept = Vec::new();
    for segment in below_root.unwrap_or(uri.path).split('/') {
        match segment {
            "." => {}
            ".." if kept.last().is_some_and(|&last| last != "..") => _ = kept.pop(),
            ".." if !is_relative => {}
            _ => kept.push(segment),
        }
    }
    if matches!(uri.path.rsplit('/').next(), Some("." | "..")) {
        kept.push("");
    }
    // What remains must not read as a scheme, a host or a path from the root.
    let first = kept.first().copied().unwrap_or_default();
    let start = match below_root {
        Some(_) if uri.authority.is_none() && first.is_empty() && kept.len() > 1 => "/./",
        Some(_) => "/",
        None if is_relative && (first.is_empty() || first.contains(':')) => "./",
        None => "",
    };
    format!("{start}{}", kept.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rfc_3986_5_2_a_reference_is_resolved_from_any_base() {
        for [base, reference, expected] in [
            ["http://a/b/c/d?q", "g?y#s", "http://a/b/c/g?y"],
            ["http://a/b/c/d?q", "", "http://a/b/c/d?q"],
            ["http://a/b/c/d?q", "//g", "http://g"],
            ["http://a/b/c/d?q", "..", "http://a/b/"],
            ["http://a/b/c/d?q", "../../../g", "http://a/g"],
            ["http://a/b/c/d?q", "/./g/.", "http://a/g/"],
            ["http://a", "g", "http://a/g"],
            ["http://a", "urn:g", "urn:g"],
            ["sub/", "../../g", "../g"],
            ["sub/s", "..", "./"],
            ["sub/", "../g:h", "./g:h"],
            ["sub/", "..//g", ".//g"],
            ["/sub/", "..//g", "/.//g"],
        ] {
            assert_eq!(join(base, reference), expected, "{base} {reference}");
        }
    }
}
