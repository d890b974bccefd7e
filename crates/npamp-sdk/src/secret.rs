//! The usual ways in which a secret gets into a project. It goes by names, so it is a guess.

use npamp_mcp::{Header, Variable};
use npamp_web::Url;

/// A variable of this process, with a value that must not be written.
pub(crate) struct Secret {
    pub(crate) variable: String,
    pub(crate) value: String,
}

impl Secret {
    /// The variable `name`, unless it is unset or so short that any text may hold its value.
    fn of(name: &str) -> Option<Self> {
        let value = std::env::var(name).ok()?;
        // In `Bearer abc`, the last word is the secret.
        let value = value.split_whitespace().next_back()?.to_owned();
        (value.len() >= MIN_SECRET_LEN).then(|| Self { variable: name.into(), value })
    }

    /// Those among what an origin is given.
    pub(crate) fn given(headers: &[Header], variables: &[Variable]) -> Vec<Self> {
        // Not every header is a credential: one may name a version that the document names too.
        let is_credential =
            |header: &&Header| [header.name(), header.variable()].into_iter().any(is_secret_name);
        let sent =
            headers.iter().filter(is_credential).filter_map(|header| Self::of(header.variable()));
        let inherited =
            variables.iter().filter(|variable| variable.value().is_none()).map(Variable::name);
        let of_variable =
            |name| if is_secret_name(name) { Self::of(name) } else { Self::password_in(name) };
        sent.chain(inherited.filter_map(of_variable)).collect()
    }

    /// The password of the URL in the variable `name`, with what stands around it.
    fn password_in(name: &str) -> Option<Self> {
        let url = Url::parse(&std::env::var(name).ok()?).ok()?;
        Some(Self { variable: name.into(), value: format!(":{}@", url.password()?) })
    }

    /// Each variable whose name says that it is one.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter(|name| is_secret_name(name)).filter_map(|name| Self::of(&name))
    }

    /// Those among what a program with our whole environment is given.
    pub(crate) fn inherited() -> impl Iterator<Item = Self> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        Self::all().chain(names.filter_map(|name| Self::password_in(&name)))
    }

    pub(crate) fn is_in(&self, octets: &[u8]) -> bool {
        String::from_utf8_lossy(octets).contains(&self.value)
    }
}

/// What seems to hold a secret. It never repeats the secret.
pub(crate) fn in_command(command: &[String]) -> Option<String> {
    for pair in command.windows(2) {
        let [flag, value] = pair else { continue };
        if flag.starts_with("--") && !value.starts_with('-') && is_secret(flag, value) {
            return Some(flag.clone());
        }
    }
    // A word may be a script.
    command.iter().find_map(|word| in_header(word).or_else(|| word.split(' ').find_map(in_word)))
}

/// `NAME=VALUE`, also after a flag or in a query; or a URL with a password.
pub(crate) fn in_word(word: &str) -> Option<String> {
    if word.split_once("Bearer ").is_some_and(|(_, token)| !token.contains('$')) {
        return Some("a bearer token".into());
    }
    for part in word.split(['?', '&']) {
        let pieces: Vec<&str> = part.split('=').collect();
        if let Some(pair) = pieces.windows(2).find(|pair| is_secret(pair[0], pair[1])) {
            return Some(pair[0].into());
        }
        if pieces.iter().any(|piece| Url::parse(piece).is_ok_and(|url| url.password().is_some())) {
            return Some("a URL's password".into());
        }
    }
    None
}

/// Whether a variable's value may be copied to another file. Nobody has chosen that, so any doubt says no.
pub(crate) fn is_harmless(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_hinted = HINTS.iter().any(|hint| name.contains(hint)) || name.ends_with("pat");
    let is_plain = value.chars().all(|it| it.is_ascii_alphanumeric() || "_./+-,:".contains(it));
    !is_hinted && is_plain && !may_hold_one(value)
}

/// Whether an argument or a URL has what looks like a token, or gives a value to what sounds like one.
pub(crate) fn may_hold_one(word: &str) -> bool {
    // The digest of an image.
    let word = word.split("@sha256:").next().unwrap_or_default();
    let is_random = |run: &str| {
        let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
        run.len() >= 12 && (capitals > 3 || run.bytes().any(|it| it.is_ascii_digit()))
    };
    let lower = word.to_ascii_lowercase();
    let mut names =
        lower.split(['=', ':']).rev().skip(1).map(|it| it.trim_end_matches(['"', '\'', ' ']));
    word.split(|it: char| !it.is_ascii_alphanumeric()).any(is_random)
        || names.any(|name| HINTS.iter().chain(&["password"]).any(|hint| name.ends_with(hint)))
}

/// `Name: value`, as a proxy for a remote server takes it.
fn in_header(word: &str) -> Option<String> {
    let (name, value) = word.trim_start_matches("--header=").split_once(':')?;
    let is_capitalised = name.starts_with(|first: char| first.is_ascii_uppercase());
    (is_capitalised && is_secret(name, value)).then(|| name.into())
}

fn is_secret(name: &str, value: &str) -> bool {
    // With a `$`, something expands it later.
    is_secret_name(name) && !value.is_empty() && !value.contains('$')
}

fn is_secret_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let last_part = name.rsplit(['-', '_']).next().unwrap_or_default();
    let last_hump = last_part.rfind(char::is_uppercase).map_or(last_part, |at| &last_part[at..]);
    let says_so = |word: &str| LAST_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    name.chars().all(is_plain) && (says_so(last_part) || says_so(last_hump))
}

const MIN_SECRET_LEN: usize = 8;

const HINTS: [&str; 10] =
    ["auth", "cookie", "cred", "key", "pass", "pw", "pwd", "secret", "session", "token"];

const LAST_WORDS: [&str; 9] =
    ["token", "secret", "password", "passwd", "key", "apikey", "authorization", "signature", "sig"];

#[cfg(test)]
mod tests {
    use super::*;

    fn carrier(command: &[&str]) -> Option<String> {
        in_command(&command.iter().map(|&word| word.into()).collect::<Vec<_>>())
    }

    #[test]
    fn the_carrier_is_named_without_its_value() {
        for (command, expected) in [
            (&["env", "API_TOKEN=s3"][..], "API_TOKEN"),
            (&["docker", "run", "--env=DB_PASSWORD=s3"], "DB_PASSWORD"),
            (&["sh", "-c", "A=1 MY_KEY=s3 server"], "MY_KEY"),
            (&["server", "--api-key", "s3"], "--api-key"),
            (&["server", "--api-key=s3"], "--api-key"),
            (&["proxy", "--header", "Authorization: Bearer s3"], "Authorization"),
            (&["proxy", "https://example.com/mcp?a=1&apiKey=s3"], "apiKey"),
            (&["server", "postgresql://me:s3@example.com/db"], "a URL's password"),
        ] {
            assert_eq!(carrier(command).as_deref(), Some(expected));
        }
    }

    #[test]
    fn only_what_is_plainly_no_secret_is_copied() {
        for (name, value) in [
            ("DB", "Server=db;Password=a"),
            ("DB_PW", "a"),
            ("H", r#"{"k":"a"}"#),
            ("ID", "a1b2c3d4e5f6"),
        ] {
            assert!(!is_harmless(name, value), "{name}");
        }
        assert!(
            is_harmless("LOGS", "/var/log/applications")
                && is_harmless("API", "http://a.example:80/v1")
        );
        for word in [
            "ghp_A1b2C3d4E5f6",
            r#"{"apiKey": "a"}"#,
            "Id=a;Password=b",
            "https://a.example/s/0123456789ab/mcp",
        ] {
            assert!(may_hold_one(word), "{word}");
        }
        for word in [
            "@modelcontextprotocol/server-everything@2026.8.31",
            "a@sha256:0123456789ab",
            "--max-tokens=5",
        ] {
            assert!(!may_hold_one(word), "{word}");
        }
    }

    #[test]
    fn a_name_without_its_value_is_no_secret() {
        for command in [
            &["docker", "run", "-e", "API_TOKEN", "example/secret:1"][..],
            &["docker", "run", "my-secret:1"],
            &["sh", "-c", "API_TOKEN=$MINE server"],
            &["proxy", "--header", "Authorization:${AUTH}"],
            &["server", "--key-file", "k.pem", "--max-tokens=5", "--no-token", "--monkey=1"],
            &["server", "postgresql://me@example.com/db"],
        ] {
            assert_eq!(carrier(command), None, "{command:?}");
        }
    }
}
