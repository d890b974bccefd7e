//! The hosts' configurations of a project: guarding their servers, checking them, and restoring them.
//! Everything here blocks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use npamp_cc_doc::Mapping;
use npamp_hosts::{Config, Entry, Guard, Guarded, Host, Launch};
use npamp_mcp::Variable;
use npamp_model::versioned;
use npamp_store::{PrivateFile, read_file, write_file};
use serde::{Deserialize, Serialize};

use super::Project;
use super::adoption::{Adoption, Found};
use super::manifest::name_like;
use super::pin::{Declared, Pin, PinSource, canonical, portable};
use super::session::Session;
use crate::mappings::McpTools;
use crate::report::Failed;
use crate::{PinError, Result, Warning, secret};

/// What `init` would do. Making one runs nothing and changes nothing.
pub struct Plan {
    pub(super) servers: Vec<Planned>,
    pub(super) skills: Vec<Adoption>,
    /// The files and entries that stay as they are.
    pub(super) failures: Vec<Failed>,
    guarded: usize,
}

/// One pin, and the entries to put behind it.
pub(super) struct Planned {
    pub(super) name: String,
    declared: Declared,
    /// `None` if the project has it already.
    pub(super) new_pin: Option<Pin>,
    entries: Vec<(HostFile, Entry)>,
}

#[derive(Clone)]
struct HostFile {
    path: PathBuf,
    /// Whether colleagues share it, so that it may name nothing of this machine.
    is_in_project: bool,
    /// How messages name it.
    shown: String,
}

/// The files that `init` was given on this machine.
#[derive(Default, Deserialize, Serialize)]
struct Remembered {
    files: BTreeSet<PathBuf>,
}

impl Plan {
    /// The name of each new pin, with what capturing it would run or reach. It is a stranger's text.
    pub fn actions(&self) -> Vec<(&str, String)> {
        let new = self.servers.iter().filter(|server| server.new_pin.is_some());
        let servers = new.map(|server| (&server.name[..], server.declared.action_in_words()));
        let adopting = |it: &'_ Adoption| {
            format!("{}, and keep it in {:?}", it.declared.action_in_words(), it.declared.into)
        };
        servers.chain(self.skills.iter().map(|skill| (&skill.name[..], adopting(skill)))).collect()
    }

    /// How many entries have the guard in front already, and how many skills are pinned.
    pub fn guarded(&self) -> usize {
        self.guarded
    }

    pub(super) fn new(session: &Session, given: &[PathBuf]) -> Result<Self> {
        let given = given.iter().map(|path| canonical(path)).collect::<Result<_>>()?;
        let Found { adoptions: skills, failures, pinned } = Found::in_project(session);
        let mut plan = Self { servers: Vec::new(), skills, failures, guarded: pinned };
        for file in HostFile::all(session, given)? {
            match file.read(&session.root) {
                Ok(config) => {
                    config.entries().into_iter().for_each(|it| plan.take(session, &file, it))
                }
                Err(error) => plan.failures.push(Failed { pin: file.shown.clone(), error }),
            }
        }
        if plan.servers.is_empty()
            && plan.skills.is_empty()
            && plan.failures.is_empty()
            && plan.guarded == 0
        {
            return Err(PinError::NoServers(session.root.clone()).into());
        }
        Ok(plan)
    }

    fn take(&mut self, session: &Session, file: &HostFile, entry: Entry) {
        if entry.is_off {
            return;
        }
        let pin = name_like(&entry.name);
        if let Err(reason) = self.place(session, file, entry.clone()) {
            let place = format!("the server {:?} in {}", entry.name, file.shown);
            self.failures.push(Failed { pin, error: PinError::Untouched { place, reason }.into() });
        }
    }

    fn place(&mut self, session: &Session, file: &HostFile, entry: Entry) -> Result<(), String> {
        let lacks_its_pin = |guarded: &Guarded| {
            file.is_for(&session.root, guarded) && !session.manifest.pins.contains_key(&guarded.pin)
        };
        if entry.guarded.as_ref().is_some_and(|guarded| !lacks_its_pin(guarded)) {
            self.guarded += 1;
            return file.fault(session, &entry).map_or(Ok(()), Err);
        }
        let pin = pin_of(entry.launch.as_ref().map_err(ToString::to_string)?, &session.root)?;
        let declared = Declared::new(pin.clone(), &session.root).map_err(|it| it.to_string())?;

        // Hosts may give one name to different servers.
        let wanted =
            entry.guarded.as_ref().map_or_else(|| name_like(&entry.name), |it| it.pin.clone());
        let numbered = (2..).map(|number| format!("{wanted:.56}-{number}"));
        for name in [wanted.clone()].into_iter().chain(numbered) {
            let is_it = |other: &str| other.eq_ignore_ascii_case(&name);
            if let Some(planned) = self.servers.iter_mut().find(|it| is_it(&it.name)) {
                if planned.declared.is_server_of(&entry.words, &session.root) {
                    planned.entries.push((file.clone(), entry));
                    break;
                }
                continue;
            }
            let (name, new_pin) = match session.manifest.pins.iter().find(|(it, _)| is_it(it)) {
                Some((name, known)) if stands_for(session, name, known, &entry) => {
                    (name.clone(), None)
                }
                Some(_) => continue,
                None => check_new(&name, &pin, &declared).map(|()| (name, Some(pin)))?,
            };
            self.servers.push(Planned {
                name,
                declared,
                new_pin,
                entries: vec![(file.clone(), entry)],
            });
            break;
        }
        Ok(())
    }
}

impl Planned {
    /// Edits each of its entries, and gives their files. `program` is the path of `npamp`.
    pub(super) fn guard(&self, session: &Session, program: &Path) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for (file, entry) in self.entries.iter().filter(|(_, entry)| entry.guarded.is_none()) {
            remember(session, &file.path)?;
            let guard = if file.is_in_project {
                let project = Host::of(&file.path).workspace().map(Into::into);
                Guard { program: "npamp".into(), pin: self.name.clone(), project }
            } else {
                // Such a host may have a short PATH, and starts its servers anywhere.
                let [program, project] =
                    [program, &session.root].map(|it| it.display().to_string());
                Guard { program, pin: self.name.clone(), project: Some(project) }
            };
            file.edit(&session.root, |config| config.guard(entry, &guard))?;
            files.push(file.shown.clone());
        }
        Ok(files)
    }
}

/// Each file that cannot be read, and each server that is not guarded or not the one of its pin.
pub(super) fn faults(session: &Session) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for file in HostFile::all(session, BTreeSet::new())? {
        match file.read(&session.root) {
            Ok(config) => {
                faults.extend(config.entries().iter().filter(|it| !it.is_off).filter_map(|entry| {
                    let fault = file.fault(session, entry)?;
                    Some(format!("the server {:?} in {}: {fault}", entry.name, file.shown))
                }))
            }
            Err(error) => faults.push(error.to_string()),
        }
    }
    Ok(faults)
}

/// Takes the guard away from each server of these pins. A guard that stays would start nothing.
pub(super) fn restore(session: &Session, names: &[String]) -> Result<()> {
    for file in HostFile::all(session, BTreeSet::new())? {
        let is_ours =
            |guarded: &Guarded| names.contains(&guarded.pin) && file.is_for(&session.root, guarded);
        let outcome = file.edit(&session.root, |config| {
            let entries = config.entries();
            let mut ours = entries.iter().filter(|it| it.guarded.as_ref().is_some_and(is_ours));
            ours.try_for_each(|entry| config.restore(entry))
        });
        if let Err(error) = outcome {
            session.settings.events.warn(Warning::Unrestored(error.to_string()));
        }
    }
    Ok(())
}

impl HostFile {
    fn all(session: &Session, mut others: BTreeSet<PathBuf>) -> Result<Vec<Self>> {
        let root = &session.root;
        others.extend(remembered(session)?.files);
        let own = Host::PROJECT_FILES.map(|name| root.join(name));
        let mut seen = BTreeSet::new();
        let file = |path: PathBuf| {
            let inside = path.strip_prefix(root).ok();
            let shown = npamp_os::files::with_slashes(inside.unwrap_or(&path));
            Self { is_in_project: inside.is_some(), shown, path }
        };
        let present = own.into_iter().chain(others).filter(|path| path.symlink_metadata().is_ok());
        // Hosts may share one file through a link.
        let distinct =
            present.filter(|path| seen.insert(canonical(path).unwrap_or_else(|_| path.clone())));
        Ok(distinct.map(file).collect())
    }

    fn read(&self, root: &Path) -> Result<Config> {
        // In a clone, it may be a link to anywhere.
        if self.is_in_project && !canonical(&self.path)?.starts_with(root) {
            return Err(self.untouched("it is a link that leads out of the project").into());
        }
        let octets = read_file(&self.path, MAX_LEN)?;
        let text = str::from_utf8(&octets).map_err(|_| self.untouched("it is not UTF-8 text"))?;
        Ok(Config::parse(Host::of(&self.path), text).map_err(|error| self.untouched(error))?)
    }

    /// It reads the file anew, since a host or its user may have saved it during a capture.
    fn edit(
        &self,
        root: &Path,
        edit: impl FnOnce(&mut Config) -> Result<(), npamp_hosts::Error>,
    ) -> Result<()> {
        let mut config = self.read(root)?;
        let before = config.to_string();
        edit(&mut config).map_err(|error| self.untouched(error))?;
        let after = config.to_string();
        if after == before { Ok(()) } else { Ok(write_file(&self.path, after.as_bytes())?) }
    }

    /// Whether a guard takes its pin from the project at `root`.
    fn is_for(&self, root: &Path, guarded: &Guarded) -> bool {
        self.project_of(root, guarded).is_some_and(|found| found == root)
    }

    /// The project that a guard finds. In a project's own file, a host's variable is taken to mean that project.
    fn project_of(&self, root: &Path, guarded: &Guarded) -> Option<PathBuf> {
        let Some(dir) = guarded.project.as_deref().filter(|dir| !dir.contains('$')) else {
            return self.is_in_project.then(|| root.into());
        };
        let dir = canonical(&root.join(dir)).ok()?;
        if dir == root { Some(dir) } else { Project::find(dir).ok().map(|project| project.root) }
    }

    fn fault(&self, session: &Session, entry: &Entry) -> Option<String> {
        let Some(guarded) = &entry.guarded else { return Some("it is not guarded".into()) };
        let Some(project) = self.project_of(&session.root, guarded) else {
            return Some("its --project names no project here".into());
        };
        let name = &guarded.pin;
        match session.manifest.pins.get(name) {
            // That project's own `status` cannot see this file, but its guard still holds the server to its pin.
            _ if project != session.root => None,
            None => Some(format!("there is no pin {name:?}")),
            Some(pin) if stands_for(session, name, pin, entry) => None,
            Some(_) => Some(format!(
                "its command or URL is not that of the pin {name}; if it is right, put it into npamp.toml too, and run `npamp update --allow-command`"
            )),
        }
    }

    fn untouched(&self, reason: impl ToString) -> PinError {
        PinError::Untouched { place: self.shown.clone(), reason: reason.to_string() }
    }
}

/// A published catalog says nothing of how its server is started.
fn stands_for(session: &Session, name: &str, pin: &Declared, entry: &Entry) -> bool {
    if pin.is_captured() {
        return pin.is_server_of(&entry.words, &session.root);
    }
    session.lock.pins.get(name).is_some_and(|approved| approved.mapping == McpTools.name())
}

/// Why a pin cannot be made of an entry unasked, if it cannot.
fn check_new(name: &str, pin: &Pin, declared: &Declared) -> Result<(), String> {
    declared.check_no_secret(name, false).map_err(|it| it.to_string())?;
    if declared.origin_in_words().split(' ').any(secret::may_hold_one) {
        return Err(
            "its command or URL seems to hold a secret, and npamp.toml is meant for git".into()
        );
    }
    let inherited = pin.variables.iter().filter(|it| it.value().is_none()).map(Variable::name);
    let unset: Vec<_> = inherited.filter(|name| std::env::var_os(name).is_none()).collect();
    if unset.is_empty() {
        return Ok(());
    }
    Err(format!(
        "export {} first: a pin takes what may be a secret from the environment",
        unset.join(" and ")
    ))
}

/// A value that may be a secret stays where it is, and the pin takes that variable from the environment.
fn pin_of(launch: &Launch, root: &Path) -> Result<Pin, String> {
    let reason = |error: npamp_mcp::Error| error.to_string();
    match launch {
        Launch::Command { argv, variables } => {
            let mut pin = Pin::from(PinSource::McpCommand(
                argv.iter().map(|word| portable(word, root)).collect(),
            ));
            for variable in variables {
                let value = variable
                    .value
                    .as_ref()
                    .map(|it| portable(it, root))
                    .filter(|it| secret::is_harmless(&variable.name, it));
                let written =
                    value.map_or(variable.name.clone(), |it| format!("{}={it}", variable.name));
                pin.variables.push(written.parse().map_err(reason)?);
            }
            Ok(pin)
        }
        Launch::Url { url, headers } => {
            let headers = headers.iter().map(|header| header.to_string().parse().map_err(reason));
            let url = url.parse().map_err(|error| format!("its URL: {error}"))?;
            Ok(PinSource::McpUrl(url, headers.collect::<Result<_, _>>()?).into())
        }
    }
}

fn record(session: &Session) -> Result<PrivateFile> {
    Ok(session.settings.state()?.project_file(&session.root, "hosts.json"))
}

fn remembered(session: &Session) -> Result<Remembered> {
    // With no home, `init` has been given no file.
    let Ok(file) = record(session) else { return Ok(Remembered::default()) };
    let Some(json) = file.read()? else { return Ok(Remembered::default()) };
    let malformed = |error: versioned::Error| PinError::Malformed {
        file: file.path().into(),
        reason: error.to_string(),
    };
    Ok(versioned::read(&json, VERSION).map_err(malformed)?)
}

fn remember(session: &Session, path: &Path) -> Result<()> {
    if Host::PROJECT_FILES.iter().any(|name| session.root.join(name) == path) {
        return Ok(());
    }
    let file = record(session)?;
    let _turn = file.lock()?;
    let mut all = remembered(session)?;
    all.files.extend(path.to_str().map(PathBuf::from));
    Ok(file.write(&versioned::write(&all, VERSION))?)
}

const VERSION: u32 = 1;
const MAX_LEN: u64 = 64 << 20;
