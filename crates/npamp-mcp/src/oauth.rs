//! The decisions of MCP's authorization flow: where to ask, what to believe, and what to ask for.
//!
//! A server names its authorization server, and may lie. So metadata counts only if it is about the
//! very server or issuer that was asked, and a token is kept under the URL that it was issued for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::Error;
use crate::config::HIDDEN;
use crate::error::excerpt;

/// What is kept of one server.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Record {
    version: u32,
    pub(crate) grant: Option<Grant>,
    /// What the server last asked for in vain, which the next login asks for too.
    pub(crate) wanted: Option<Challenge>,
}

/// It has secrets, and so no `Debug`.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Grant {
    pub(crate) client: Client,
    pub(crate) token_endpoint: Url,
    pub(crate) resource: String,
    pub(crate) scopes: BTreeSet<String>,
    pub(crate) access_token: String,
    pub(crate) refresh_token: Option<String>,
}

/// How an authorization server knows us. The members are those of RFC 7591.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Client {
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<String>,
    pub(crate) token_endpoint_auth_method: Option<String>,
}

/// A `Bearer` challenge of RFC 6750.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Challenge {
    pub(crate) resource_metadata: Option<String>,
    pub(crate) scope: Option<String>,
    pub(crate) error: Option<String>,
}

/// RFC 9728.
#[derive(Deserialize)]
pub(crate) struct Resource {
    pub(crate) resource: String,
    #[serde(default)]
    pub(crate) authorization_servers: Vec<String>,
    pub(crate) scopes_supported: Option<Vec<String>>,
}

/// RFC 8414.
#[derive(Deserialize)]
pub(crate) struct Issuer {
    issuer: String,
    pub(crate) authorization_endpoint: Url,
    pub(crate) token_endpoint: Url,
    pub(crate) registration_endpoint: Option<Url>,
    scopes_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    authorization_response_iss_parameter_supported: Option<bool>,
}

impl Record {
    pub(crate) fn read(octets: &[u8]) -> Result<Self, Error> {
        // The parser's own message could quote a token.
        let record = serde_json::from_slice::<Self>(octets).ok().filter(|it| it.version == VERSION);
        record.ok_or_else(|| Error::Logins("its file is damaged, or of a later version".into()))
    }

    pub(crate) fn into_json(self) -> Vec<u8> {
        serde_json::to_vec(&Self { version: VERSION, ..self }).expect("it has only strings")
    }
}

impl Challenge {
    /// The first among the values of `WWW-Authenticate`.
    pub(crate) fn among<'a>(values: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut all =
            values.flat_map(|it| http_auth::ChallengeParser::new(it).map_while(Result::ok));
        let bearer = all.find(|challenge| challenge.scheme.eq_ignore_ascii_case("Bearer"))?;
        let value = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        Some(Self {
            resource_metadata: value("resource_metadata"),
            scope: value("scope"),
            error: value("error"),
        })
    }

    pub(crate) fn wants_more_scope(&self) -> bool {
        self.error.as_deref() == Some("insufficient_scope")
    }
}

impl Resource {
    /// Where its metadata may be, in order.
    pub(crate) fn places(server: &Url, named: Option<&str>) -> Vec<Url> {
        if let Some(named) = named.and_then(|named| server.join(named).ok()) {
            return vec![named];
        }
        let start = "/.well-known/oauth-protected-resource";
        at_paths(server, [format!("{start}{}", bare_path(server)), start.into()])
    }

    /// Else a server could have us fetch another's token, and then be sent it.
    pub(crate) fn check_covers(&self, server: &Url) -> Result<(), Error> {
        let covers = |resource: Url| {
            let rest = bare_path(server).strip_prefix(bare_path(&resource));
            resource.origin() == server.origin()
                && rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        if self.resource.parse().is_ok_and(covers) {
            return Ok(());
        }
        Err(failure("the server's metadata is that of another resource", &self.resource))
    }
}

impl Issuer {
    /// Where its metadata may be, in order.
    pub(crate) fn places(issuer: &Url) -> Vec<Url> {
        let path = bare_path(issuer);
        let paths = [
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        at_paths(issuer, paths)
    }

    /// What revision 2025-03-26 takes for granted of a server that has no metadata at all.
    pub(crate) fn assumed(server: &Url) -> Self {
        Self {
            issuer: server.origin().ascii_serialization(),
            authorization_endpoint: at_path(server, "/authorize"),
            token_endpoint: at_path(server, "/token"),
            registration_endpoint: Some(at_path(server, "/register")),
            scopes_supported: None,
            code_challenge_methods_supported: Some(vec![PKCE.into()]),
            token_endpoint_auth_methods_supported: None,
            authorization_response_iss_parameter_supported: None,
        }
    }

    /// RFC 8414 §3.3. Where a server named no issuer, any of its own origin will do.
    pub(crate) fn check(&self, named: Option<&str>, server: &Url) -> Result<(), Error> {
        let is_the_one = match named {
            Some(named) => named.trim_end_matches('/') == self.issuer.trim_end_matches('/'),
            None => self.issuer.parse::<Url>().is_ok_and(|own| own.origin() == server.origin()),
        };
        if !is_the_one {
            return Err(failure(
                "the authorization server's metadata is that of another issuer",
                &self.issuer,
            ));
        }
        if !has(self.code_challenge_methods_supported.as_ref(), PKCE) {
            return Err(failure(
                "the authorization server does not offer PKCE with S256",
                &self.issuer,
            ));
        }
        Ok(())
    }

    /// RFC 9207: the code must come from the issuer that it will be sent to.
    pub(crate) fn check_response(&self, iss: Option<&str>) -> Result<(), Error> {
        let is_promised = self.authorization_response_iss_parameter_supported == Some(true);
        match iss {
            Some(iss) if iss != self.issuer => {
                Err(failure("the answer is from another issuer", iss))
            }
            None if is_promised => {
                Err(failure("the answer does not name its issuer", &self.issuer))
            }
            _ => Ok(()),
        }
    }

    /// How to prove ourselves at the token endpoint.
    pub(crate) fn auth_method(&self, has_secret: bool) -> &'static str {
        let order: &[_] = if has_secret { &[BASIC, POST] } else { &["none", BASIC, POST] };
        let offered = self.token_endpoint_auth_methods_supported.as_ref();
        order.iter().find(|method| has(offered, method)).unwrap_or(&order[0])
    }

    /// What the challenges name, or else all that the resource has; and what was granted before.
    pub(crate) fn scopes(
        &self,
        challenges: &[&Challenge],
        resource: Option<&Resource>,
        earlier: Option<&Grant>,
    ) -> BTreeSet<String> {
        let named = challenges.iter().flat_map(|it| &it.scope).flat_map(|it| it.split_whitespace());
        let mut scopes: BTreeSet<String> = named.map(Into::into).collect();
        if scopes.is_empty() {
            scopes.extend(resource.and_then(|it| it.scopes_supported.clone()).unwrap_or_default());
        }
        scopes.extend(earlier.into_iter().flat_map(|grant| grant.scopes.clone()));
        // Alone, it would take the place of the issuer's default scopes.
        if !scopes.is_empty() && has(self.scopes_supported.as_ref(), OFFLINE) {
            scopes.insert(OFFLINE.into());
        }
        scopes
    }
}

/// A message without `token`. Encoders of JSON escape `/`, `+` or `=`, so its longest part between those goes too.
pub(crate) fn without(token: &str, message: Vec<u8>) -> Vec<u8> {
    let core = token.split(['/', '+', '=']).max_by_key(|part| part.len()).unwrap_or_default();
    match str::from_utf8(&message) {
        Ok(text) if core.len() >= MIN_HIDDEN_LEN && text.contains(core) => {
            text.replace(token, HIDDEN).replace(core, HIDDEN).into()
        }
        _ => message,
    }
}

pub(crate) fn failure(reason: &str, detail: &str) -> Error {
    Error::Authorization(format!("{reason}: {}", excerpt(detail)))
}

fn has(list: Option<&Vec<String>>, wanted: &str) -> bool {
    list.is_some_and(|list| list.iter().any(|item| item == wanted))
}

fn bare_path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn at_paths<const N: usize>(base: &Url, paths: [String; N]) -> Vec<Url> {
    let mut urls: Vec<_> = paths.iter().map(|path| at_path(base, path)).collect();
    urls.dedup();
    urls
}

pub(crate) fn at_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

const VERSION: u32 = 1;
/// Any text may hold a shorter one.
const MIN_HIDDEN_LEN: usize = 8;
const PKCE: &str = "S256";
const OFFLINE: &str = "offline_access";
const BASIC: &str = "client_secret_basic";
pub(crate) const POST: &str = "client_secret_post";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_counts_only_for_the_server_that_it_is_about() {
        let server = "https://a.example/team/mcp?key=1".parse().unwrap();
        for (resource, covers) in [
            ("https://a.example/team/mcp", true),
            ("https://a.example/team/", true),
            ("https://a.example", true),
            ("https://a.example/tea", false),
            ("https://a.example/team/mcp/more", false),
            ("https://a.example:8443/team/mcp", false),
            ("https://b.example/team/mcp", false),
            ("urn:a", false),
        ] {
            let found = Resource {
                resource: resource.into(),
                authorization_servers: Vec::new(),
                scopes_supported: None,
            };
            assert_eq!(found.check_covers(&server).is_ok(), covers, "{resource}");
        }
    }

    #[test]
    fn a_token_is_hidden_however_its_signs_are_escaped() {
        let hidden = without(
            "ab/cdefghijk+l=",
            br#"["ab/cdefghijk+l=","ab\/cdefghijk\u002Bl\u003d"]"#.into(),
        );
        assert_eq!(hidden, br#"["<hidden>","ab\/<hidden>\u002Bl\u003d"]"#);
    }

    #[test]
    fn a_record_of_version_1_opens_and_a_damaged_one_is_not_quoted() {
        let stored = r#"{"version":1,"wanted":{"scope":"b"},"grant":{"client":{"client_id":"c"},
            "token_endpoint":"https://a.example/t","resource":"r","scopes":["a"],"access_token":"hush"}}"#;
        assert_eq!(Record::read(stored.as_bytes()).unwrap().grant.unwrap().access_token, "hush");
        let error = Record::read(br#"{"version":"hush"}"#).err().unwrap();
        assert!(!error.to_string().contains("hush"));
    }
}
