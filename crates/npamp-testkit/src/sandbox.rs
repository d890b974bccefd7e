//! Running the `npamp` command in a scratch folder. Every failure is a panic.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

#[cfg(unix)]
pub use rustix::process::Signal;
use tempfile::{NamedTempFile, TempDir};

/// The flags that sign with the sandbox's keys.
pub const SIGN: &str = "--sign ed.key.pem --sign ml.key.pem";
/// The flags that publish with them.
pub const KEYS: &str = "--key ed.key.pem --key ml.key.pem";
/// The flags that require them.
pub const TRUST: &str = "--trust ed.pub.pem --trust ml.pub.pem";

/// Windows has none to send. This lets a test that sends one show as ignored there.
#[cfg(windows)]
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are the names of POSIX")]
pub enum Signal {
    HUP,
    INT,
    KILL,
    TERM,
}

/// A scratch folder, which is the working directory and holds the state in `home`.
pub struct Sandbox {
    binary: PathBuf,
    dir: TempDir,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    /// The exit status.
    pub status: Option<i32>,
    /// The standard output.
    pub stdout: String,
    /// The standard error.
    pub stderr: String,
}

/// A running program, which is killed on drop.
pub struct Daemon {
    /// The process.
    pub child: Child,
    /// A server's first line.
    pub locator: String,
    log: NamedTempFile,
}

impl Sandbox {
    /// An empty folder in which to run `binary`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self { binary: binary.into(), dir: tempfile::tempdir().unwrap() }
    }

    /// The program that it runs as `npamp`.
    pub fn binary(&self) -> &Path {
        &self.binary
    }

    /// Makes the key pairs `ed` and `ml`.
    pub fn with_keys(self) -> Self {
        self.ok("keygen --alg ed25519 --out ed");
        self.ok("keygen --alg ml-dsa-87 --out ml");
        self
    }

    /// Any program, with no setting from outside. S3 points at a closed loopback port.
    pub fn program(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        let path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .collect::<Vec<_>>();
        let path =
            std::env::join_paths(self.binary.parent().map(Path::to_owned).into_iter().chain(path));
        command
            .env_clear()
            .env("PATH", path.unwrap())
            .env("NPAMP_HOME", self.path("home"))
            .env("HOME", self.path(""));
        // No program of Windows's starts without these.
        for name in ["SYSTEMROOT", "TEMP"].into_iter().filter(|_| cfg!(windows)) {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.envs([
            ("AWS_ENDPOINT", "http://127.0.0.1:1"),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
        ]);
        command.current_dir(self.dir.path()).stdin(Stdio::null()).args(line.split_whitespace());
        command
    }

    /// `npamp`, with arguments that have spaces between.
    pub fn command(&self, line: &str) -> Command {
        self.program(&self.binary, line)
    }

    /// Runs `npamp`, which must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.exits(0, "", line)
    }

    /// Runs `npamp`, which must end with `status` and say `message`.
    #[track_caller]
    pub fn exits(&self, status: i32, message: &str, line: &str) -> Run {
        Run::of(&mut self.command(line)).expect(status, message)
    }

    /// Starts a server, and waits for its locator.
    #[track_caller]
    pub fn serve(&self, line: &str) -> Daemon {
        Daemon::server(&mut self.command(line))
    }

    /// Runs `npamp serve SERVED` during `line`, which has `@` for the locator and must succeed.
    #[track_caller]
    pub fn against(&self, served: &str, line: &str) -> Run {
        let server = self.serve(&format!("serve {served}"));
        self.ok(&line.replace('@', &server.locator))
    }

    /// Starts a server that [`raw`](crate::raw) peers can talk to.
    #[track_caller]
    pub fn serve_raw(&self, line: &str) -> Daemon {
        let [certificate, key] = crate::raw::certificate();
        self.write("tls.pem", certificate);
        self.write("tls.key", key);
        self.serve(&format!(
            "{line} --binding-tag 0x1d0c --protocol-id 0x42 --tls-cert tls.pem --tls-key tls.key"
        ))
    }

    /// The absolute form of `path`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    /// A text file's content, or nothing if it is absent.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// Writes a file, and any folder that it needs.
    pub fn write(&self, path: &str, octets: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), octets).unwrap();
    }

    /// Copies a folder's content into `to`, writable.
    pub fn copy(&self, from: impl AsRef<Path>, to: &str) {
        // Under Wine, a path of the checkout has no drive, and must not get the sandbox's.
        let from = from.as_ref();
        let from = if from.has_root() { from.into() } else { self.dir.path().join(from) };
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let target = format!("{to}/{}", entry.file_name().display());
            match entry.path() {
                path if path.is_dir() => self.copy(path, &target),
                path => self.write(&target, fs::read(path).unwrap()),
            }
        }
    }
}

impl Run {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output =
            command.output().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|octets| String::from_utf8(octets).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// Asserts the status, and that standard error has `message`.
    #[track_caller]
    pub fn expect(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "wanted {status} and {message:?}, found {:?}: {}",
            self.status,
            self.stderr
        );
        self
    }

    /// The standard output as JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Daemon {
    /// Starts a program, and keeps its standard error.
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stderr(File::options().append(true).open(log.path()).unwrap()).spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program())),
            locator: String::new(),
            log,
        }
    }

    /// Starts a server, and waits for its locator.
    #[track_caller]
    pub fn server(command: &mut Command) -> Self {
        let mut daemon = Self::start(command.stdout(Stdio::piped()));
        let line = BufReader::new(daemon.child.stdout.take().unwrap()).lines().next();
        daemon.locator = line.and_then(Result::ok).unwrap_or_default();
        assert!(daemon.locator.starts_with("npamp://"), "{}", daemon.log());
        daemon
    }

    /// Where the server listens.
    pub fn address(&self) -> SocketAddr {
        self.locator.split('/').nth(2).unwrap().parse().unwrap()
    }

    /// The locator of a catalog's entry.
    pub fn entry(&self, name: &str) -> String {
        self.locator.replace('?', &format!("/{name}?"))
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Waits until it has said `message`.
    #[track_caller]
    pub fn await_log(&self, message: &str) {
        assert!(soon(|| self.log().contains(message)), "no {message:?} in {}", self.log());
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        #[cfg(windows)]
        panic!("this test needs signals, such as {signal:?}");
        #[cfg(unix)]
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let ended = self.child.try_wait();
        let _ = self.child.kill().and_then(|()| self.child.wait());
        // A test that waited in vain has nothing else to show.
        if std::thread::panicking() {
            let log = fs::read_to_string(self.log.path()).unwrap_or_default();
            eprintln!("a daemon with the status {ended:?} said:\n{log}");
        }
    }
}

/// Whether `condition` comes true within 30 seconds.
#[must_use]
pub fn soon(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(30) {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    false
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A GET request's whole response, or nothing if it fails.
pub fn http(address: &str, path: &str) -> String {
    let ask = || {
        let mut socket = std::net::TcpStream::connect(address)?;
        socket.set_read_timeout(Some(std::time::Duration::from_secs(10)))?;
        write!(socket, "GET {path} HTTP/1.0\r\n\r\n")?;
        std::io::read_to_string(socket)
    };
    ask().unwrap_or_default()
}
