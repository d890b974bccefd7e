//! One bare repository of ours, and running git in it.
//!
//! The URL reaches git only as a configuration value, and is never written to the repository. So git
//! fetches nothing of its own accord, whatever its version.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use npamp_os::process::{Group, is_stopped_for_terminal};
use url::Url;

use crate::{Error, Limits};

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) dir: PathBuf,
    pub(crate) url: Url,
    /// What a fetch leaves out, as `--filter` takes it.
    pub(crate) filter: &'static str,
    pub(crate) limits: Limits,
}

/// Reads objects through one `git cat-file`, which ends when this is dropped.
pub(crate) struct Objects {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

pub(crate) struct Header {
    pub(crate) id: String,
    pub(crate) size: u64,
}

impl Store {
    /// Creates it, or starts anew if a fetch was killed or it has grown untidy. The caller keeps other runs away.
    pub(crate) fn prepare(&self) -> Result<(), Error> {
        let is_untidy = self.packs().count() > MAX_PACK_FILES;
        if self.dir.join(AT_REST).exists() && !is_untidy {
            return Ok(());
        }
        if self.dir.exists() {
            fs::remove_dir_all(&self.dir).map_err(Error::Cache)?;
        }
        fs::create_dir_all(&self.dir).map_err(Error::Cache)?;
        self.output(&["init", "--quiet", "--bare", "--template=", "--object-format=sha1"])?;
        fs::write(self.dir.join(AT_REST), "").map_err(Error::Cache)
    }

    /// What git prints, without its last line break. It needs no network.
    pub(crate) fn output(&self, arguments: &[&str]) -> Result<String, Error> {
        let output =
            self.git().args(arguments).stdin(Stdio::null()).output().map_err(Error::Start)?;
        if !output.status.success() {
            return Err(Error::Failed(cause(&String::from_utf8_lossy(&output.stderr))));
        }
        Ok(String::from_utf8_lossy(output.stdout.trim_ascii_end()).into())
    }

    /// Fetches each of `wanted`, which are refspecs or objects' ids.
    pub(crate) fn fetch(&self, options: &[&str], wanted: &[String]) -> Result<(), Error> {
        let mut git = self.git();
        let url = format!("remote.{REMOTE}.url={}", self.url);
        let promisor = format!("remote.{REMOTE}.promisor=true");
        let filter = format!("remote.{REMOTE}.partialclonefilter={}", self.filter);
        for setting in [&url, &promisor, &filter] {
            git.args(["-c", setting]);
        }
        // A server leaves out what a commit that we have reaches, and we have no file of it.
        if wanted.iter().all(|it| !it.contains(':')) {
            git.args(["-c", "fetch.negotiationAlgorithm=noop"]);
        }
        git.args(FETCH).arg(format!("--filter={}", self.filter)).args(options);
        if self.url.scheme() == "file" {
            git.arg("--upload-pack=git -c uploadpack.allowFilter=true upload-pack");
        }
        let mut log = tempfile::tempfile().map_err(Error::Cache)?;
        git.arg(REMOTE).stdin(input(&wanted.join("\n"))?).stdout(Stdio::null());
        git.stderr(log.try_clone().map_err(Error::Cache)?);

        fs::remove_file(self.dir.join(AT_REST)).map_err(Error::Cache)?;
        let status = self.supervise(git).inspect_err(|_| drop(fs::remove_dir_all(&self.dir)))?;
        fs::write(self.dir.join(AT_REST), "").map_err(Error::Cache)?;
        if status.success() {
            return Ok(());
        }
        let mut said = Vec::new();
        log.rewind()
            .and_then(|()| log.take(MAX_LOG_LEN).read_to_end(&mut said))
            .map_err(Error::Cache)?;
        Err(self.failure(&String::from_utf8_lossy(&said)))
    }

    pub(crate) fn objects(&self) -> Result<Objects, Error> {
        let mut git = self.git();
        git.args(["cat-file", "--batch-command"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = git.stderr(Stdio::null()).spawn().map_err(Error::Start)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Objects { child, input, output: BufReader::new(output) })
    }

    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.dir).arg("--git-dir=.");
        for setting in SETTINGS {
            git.args(["-c", setting]);
        }
        for variable in OF_ANOTHER_REPOSITORY
            .into_iter()
            .chain(self.limits.withheld_variables.iter().map(String::as_str))
        {
            git.env_remove(variable);
        }
        // Its messages are read below.
        git.env("LC_ALL", "C").env("GIT_ALLOW_PROTOCOL", "https:ssh:file");
        git
    }

    /// Runs a fetch to its end, or stops it at a limit.
    fn supervise(&self, mut git: Command) -> Result<ExitStatus, Error> {
        // Only the terminal's own group may ask there.
        let group =
            if self.limits.may_ask { None } else { Some(Group::new().map_err(Error::Start)?) };
        let room = self.size().saturating_add(self.limits.size);
        let deadline = Instant::now().checked_add(self.limits.time);
        // Whatever git starts has this pipe too, so it closes when the last of them ends.
        git.stdout(Stdio::piped());
        let started = match &group {
            Some(group) => group.spawn(git.envs(NOBODY_TO_ASK)),
            None => git.spawn(),
        };
        let mut child = started.map_err(Error::Start)?;
        let (ended, has_ended) = mpsc::channel();
        let mut output = child.stdout.take().expect("it is piped");
        std::thread::Builder::new()
            .spawn(move || ended.send(io::copy(&mut output, &mut io::sink())))
            .map_err(Error::Start)?;
        let stop = loop {
            let status = match has_ended.recv_timeout(CHECK_INTERVAL) {
                Ok(_) => Some(child.wait().map_err(Error::Start)?),
                Err(_) => child.try_wait().map_err(Error::Start)?,
            };
            match status {
                _ if self.size() > room => break Error::TooLarge(self.limits.size),
                Some(status) => return Ok(status),
                None if is_stopped_for_terminal(child.id()) => break self.failure(ASKED),
                None if (self.limits.is_abandoned)()
                    || deadline.is_some_and(|it| it <= Instant::now()) =>
                {
                    break Error::TimedOut(self.limits.time);
                }
                None => {}
            }
        };
        let _ = child.kill().and_then(|()| child.wait());
        Err(stop)
    }

    fn failure(&self, said: &str) -> Error {
        let (url, cause) = (self.url.to_string(), cause(said));
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        match () {
            () if says(&["couldn't find remote ref", "not our ref", "unadvertised object"]) => {
                Error::NotOffered
            }
            () if says(&DENIALS) => Error::Denied { url, cause },
            () => Error::Unreachable { url, cause },
        }
    }

    fn size(&self) -> u64 {
        self.packs().filter_map(|pack| Some(pack.metadata().ok()?.len())).sum()
    }

    fn packs(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(self.dir.join("objects/pack")).into_iter().flatten().flatten()
    }
}

impl Objects {
    /// That of the object which `name` names, if it is here.
    pub(crate) fn header(&mut self, name: &str) -> Result<Option<Header>, Error> {
        self.ask("info", name).map_err(|_| Error::TooOld)
    }

    /// The content of an object whose [`header`](Self::header) the caller has seen.
    pub(crate) fn read(&mut self, id: &str) -> Result<Vec<u8>, Error> {
        let mut read = || {
            let Header { size, .. } = self.ask("contents", id)?.ok_or(io::ErrorKind::NotFound)?;
            let mut content = vec![0; usize::try_from(size).map_err(io::Error::other)?];
            self.output.read_exact(&mut content)?;
            self.output.read_exact(&mut [0]).map(|()| content)
        };
        read().map_err(Error::Cache)
    }

    fn ask(&mut self, command: &str, name: &str) -> io::Result<Option<Header>> {
        self.input.write_all(format!("{command} {name}\n").as_bytes())?;
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [id, _, size] => {
                Ok(Some(Header { id: id.into(), size: size.parse().map_err(io::Error::other)? }))
            }
            [_, "missing" | "ambiguous"] => Ok(None),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A file to be a program's input, which unlike a pipe cannot fill up.
pub(crate) fn input(text: &str) -> Result<File, Error> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(text.as_bytes())?;
        file.rewind().map(|()| file)
    };
    write().map_err(Error::Cache)
}

/// The first line of what git said that is no mere remark.
pub(crate) fn cause(said: &str) -> String {
    let is_remark =
        |line: &&str| ["warning:", "hint:"].iter().any(|it| line.to_lowercase().starts_with(it));
    let first =
        said.lines().find(|line| !line.trim().is_empty() && !is_remark(line)).unwrap_or_default();
    format!("{:.300}", first.trim().trim_start_matches("fatal: "))
}

const REMOTE: &str = "npamp";
/// A file that is there whenever no fetch is under way.
const AT_REST: &str = "npamp-at-rest";
const FETCH: [&str; 7] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--stdin",
];
const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.longPaths=true",
    "core.useReplaceRefs=false",
    "fetch.bundleURI=",
    // Everything arrives as a pack, whose size can be watched.
    "fetch.unpackLimit=1",
    "fetch.writeCommitGraph=false",
    "protocol.version=2",
];
/// A hook that runs npamp has these set.
const OF_ANOTHER_REPOSITORY: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
const NOBODY_TO_ASK: [(&str, &str); 2] =
    [("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")];
const ASKED: &str = "it asked on the terminal, where nobody is";
const DENIALS: [&str; 7] = [
    ASKED,
    "Authentication failed",
    "Host key verification failed",
    "Permission denied",
    "could not read Username",
    "could not read Password",
    "error: 403",
];
const CHECK_INTERVAL: Duration = Duration::from_millis(50);
const MAX_LOG_LEN: u64 = 64 << 10;
const MAX_PACK_FILES: usize = 2000;
