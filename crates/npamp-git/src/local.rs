//! The repository that a project is in. Nothing here uses the network.
use std::path::PathBuf;
use std::process::{Command, Output};

use crate::Error;
use crate::store::{cause, input};

/// A repository, as seen from one folder of its work tree. Paths are relative to that. Its methods block.
#[derive(Clone, Debug)]
pub struct Repository {
    dir: PathBuf,
}

/// A commit's full id.
#[derive(Clone, Debug)]
pub struct Commit(String);

/// A regular file of a commit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// With `/` between its names.
    pub path: String,
    /// In octets.
    pub size: u64,
    id: String,
}

/// A path that `git add` would leave out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ignored {
    /// As it was given.
    pub path: String,
    /// Such as `.gitignore:3:build/`.
    pub rule: String,
}

impl Repository {
    /// The one that `dir` is in. Nothing checks yet that there is one.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// The commit that a branch, a tag or any other revision names. It is never taken for an option.
    pub fn commit(&self, revision: &str) -> Result<Commit, Error> {
        let peeled = format!("{revision}^{{commit}}");
        let output =
            self.run(&["rev-parse", "--quiet", "--verify", "--end-of-options", &peeled], "")?;
        let id = String::from_utf8_lossy(output.stdout.trim_ascii()).into_owned();
        if id.is_empty() || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::UnknownCommit(revision.into()));
        }
        Ok(Commit(id))
    }

    /// The regular files at or below `paths`. Links and submodules are left out.
    pub fn files(&self, commit: &Commit, paths: &[&str]) -> Result<Vec<File>, Error> {
        let arguments = [&["ls-tree", "-r", "-l", "-z", &commit.0, "--"], paths].concat();
        let listing = self.run(&arguments, "")?.stdout;
        let mut files = Vec::new();
        for line in String::from_utf8_lossy(&listing).split_terminator('\0') {
            let (fields, path) = line.split_once('\t').unwrap_or_default();
            if let ["100644" | "100755", _, id, size] =
                fields.split_whitespace().collect::<Vec<_>>()[..]
            {
                let size = size.parse().map_err(|_| Error::Missing(path.into()))?;
                files.push(File { path: path.into(), size, id: id.into() });
            }
        }
        Ok(files)
    }

    /// The content of each file, in order. The caller has checked their sizes.
    pub fn read(&self, files: &[File]) -> Result<Vec<Vec<u8>>, Error> {
        let ids = String::from_iter(files.iter().map(|file| format!("{}\n", file.id)));
        let output = self.run(&["cat-file", "--batch"], &ids)?.stdout;
        let mut rest = &output[..];
        let mut contents = Vec::new();
        for File { path, size, id } in files {
            let body = rest.strip_prefix(format!("{id} blob {size}\n").as_bytes());
            let parts = body.and_then(|body| body.split_at_checked((*size).try_into().ok()?));
            let Some((content, [b'\n', after @ ..])) = parts else {
                return Err(Error::Missing(path.clone()));
            };
            contents.push(content.to_vec());
            rest = after;
        }
        Ok(contents)
    }

    /// The paths at or below `path` that are in the index, links included.
    pub fn tracked(&self, path: &str) -> Result<Vec<String>, Error> {
        let listing = self.run(&["ls-files", "-z", "--", path], "")?.stdout;
        Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(Into::into).collect())
    }

    /// Those of `paths` that are ignored, and not tracked all the same.
    pub fn ignored(&self, paths: impl IntoIterator<Item = String>) -> Result<Vec<Ignored>, Error> {
        let input = String::from_iter(paths.into_iter().map(|path| path + "\0"));
        let output = self.run(&["check-ignore", "--verbose", "-z", "--stdin"], &input)?.stdout;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<_> = output.split_terminator('\0').collect();
        let matches = fields.as_chunks().0.iter();
        let ignored = matches.filter(|[_, _, pattern, _]| !pattern.starts_with('!'));
        Ok(ignored
            .map(|[file, line, pattern, path]| Ignored {
                path: (*path).into(),
                rule: format!("{file}:{line}:{pattern}"),
            })
            .collect())
    }

    /// The status 1 is an answer: nothing matched.
    fn run(&self, arguments: &[&str], given: &str) -> Result<Output, Error> {
        let mut git = Command::new("git");
        git.current_dir(&self.dir)
            // A committed folder can pose as a bare repository, whose configuration names commands.
            .args(["-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false"])
            .args(arguments)
            .stdin(input(given)?);
        // In a hook these would make `dir` pass for the top of the work tree.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        let output = git
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .output()
            .map_err(Error::Start)?;
        if matches!(output.status.code(), Some(0 | 1)) {
            return Ok(output);
        }
        Err(Error::Failed(cause(&String::from_utf8_lossy(&output.stderr))))
    }
}
