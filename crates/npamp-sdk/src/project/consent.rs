//! What a pin would do that needs this machine's consent, since a cloned project may say anything.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use npamp_mcp::Server;
use npamp_web::{Url, is_private_host, shown};

use super::pin::{Declared, PinOrigin};
use super::session::Session;
use super::state::State;
use crate::{Origin, PinError, Result};

/// Whether a pin may do what this machine has not allowed yet: run a command, send variables, read a
/// path outside the project, or reach a private address.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Commands {
    /// Only those that were allowed for this project before. Any other is [`PinError::Consent`].
    #[default]
    AllowedBefore,
    /// Those in `npamp.toml` now, which are then remembered as allowed.
    Allow,
}

/// One thing to consent to.
struct Action {
    /// What is recorded. It has the whole URL, and must stay as it is for the record to count.
    record: String,
    /// What a person is told. It has no URL's query.
    words: String,
}

/// All that one pin needs.
#[derive(Default)]
pub(super) struct Needs {
    actions: Vec<Action>,
    /// Whether it names a private address. If not, no redirect or reference may lead to one.
    pub(super) is_private: bool,
}

/// What `pin` needs, if that was allowed before or `commands` allows it now.
pub(super) fn obtain(
    name: &str,
    pin: &Declared,
    commands: Commands,
    session: &Session,
    state: &State,
) -> Result<Needs> {
    let needs = Needs::of(pin, &session.root).map_err(PinError::invalid(name))?;
    for Action { record, .. } in &needs.actions {
        if commands == Commands::Allow {
            state.allow(record.clone())?;
        } else if !state.allows(record)? {
            return Err(PinError::Consent { actions: unallowed(session, state)? }.into());
        }
    }
    Ok(needs)
}

/// Each pin's action that needs consent. One consent covers all, so whoever gives it must see all.
fn unallowed(session: &Session, state: &State) -> Result<BTreeMap<String, String>> {
    let mut actions = BTreeMap::new();
    for (name, pin) in &session.manifest.pins {
        let mut words = Vec::new();
        for action in Needs::of(pin, &session.root).map_err(PinError::invalid(name))?.actions {
            if !state.allows(&action.record)? {
                words.push(action.words);
            }
        }
        if !words.is_empty() {
            actions.insert(name.clone(), words.join(" and "));
        }
    }
    Ok(actions)
}

impl Needs {
    /// It blocks, to resolve links and host names. `root` is canonical.
    fn of(pin: &Declared, root: &Path) -> Result<Self, String> {
        let mut needs = Self::default();
        match pin.origin(root)? {
            PinOrigin::Mcp(Server::Command { argv, .. }) if pin.env.is_empty() => {
                needs.add(format!("run {argv:?}"))
            }
            PinOrigin::Mcp(Server::Command { argv, .. }) => {
                needs.add(format!("run {argv:?} with the variables {:?}", pin.env));
            }
            PinOrigin::Mcp(Server::Url { url, .. }) | PinOrigin::Documents(Origin::Web(url)) => {
                needs.add_url(pin, &url)
            }
            PinOrigin::Documents(Origin::Server(locator)) if is_private_host(&locator.host) => {
                needs.add(format!(
                    "reach the private address {:?}",
                    format!("{}:{}", locator.host, locator.port)
                ));
            }
            // A repository's own settings can have git run a program, so one inside the project counts too.
            PinOrigin::Documents(Origin::Git(address)) if address.url().scheme() == "file" => {
                needs.add(format!("read the repository {:?}", address.url().as_str()));
            }
            PinOrigin::Documents(Origin::Git(address)) if is_private(address.url()) => {
                needs.add(format!("reach the private address {:?}", address.url().as_str()));
            }
            PinOrigin::Documents(Origin::Folder(_)) => needs.add_path(pin.from.as_deref(), root),
            _ => {}
        }
        for origin in pin.origins()?.iter().filter(|origin| is_private(origin)) {
            needs.is_private = true;
            needs.add(format!("reach the private address {:?}", shown(origin)));
        }
        needs.add_path(pin.within.as_deref(), root);
        needs.add_path(pin.tls_ca.as_deref(), root);
        needs.add_path(pin.sigstore_root.as_deref(), root);
        Ok(needs)
    }

    fn add(&mut self, action: String) {
        self.actions.push(Action { record: action.clone(), words: action });
    }

    fn add_url(&mut self, pin: &Declared, url: &Url) {
        self.is_private = is_private(url);
        let verb = match &pin.header[..] {
            [] if self.is_private => "reach the private address".into(),
            [] => return,
            headers => format!("send the variables of {headers:?} to"),
        };
        let written = pin.url().unwrap_or_default();
        self.actions.push(Action {
            record: format!("{verb} {written:?}"),
            words: format!("{verb} {:?}", shown(url)),
        });
    }

    /// A hidden file, such as `.env` or one in `.git`, is this machine's and not the clone's.
    fn add_path(&mut self, path: Option<&str>, root: &Path) {
        let Some(path) = path else { return };
        let joined = root.join(path);
        let target = npamp_os::files::real_path(&joined).unwrap_or(joined);
        let is_plain = |part: Component<'_>| match part {
            Component::Normal(name) => {
                name == ".well-known" || !name.as_encoded_bytes().starts_with(b".")
            }
            _ => false,
        };
        if !target.strip_prefix(root).is_ok_and(|inside| inside.components().all(is_plain)) {
            self.add(format!("read {target:?}"));
        }
    }
}

fn is_private(url: &Url) -> bool {
    url.host_str().is_some_and(is_private_host)
}
