//! A shell command that signs.

use std::io::{self, Read, Seek, Write};
use std::process::{Child, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use npamp_crypto::{KeyAlg, PublicKey, SignerError, SigningKey};
use npamp_os::process::Group;

/// A key that signs by running `script` in `sh`, once for each signature. This is the way to an HSM.
///
/// The script gets the message on its input, and prints a raw signature, which is verified with
/// `public`. It shares our standard error, and gets none of the [secret
/// variables](super::secret_variables). All that it started is killed when it ends, or after
/// `limit`. No error quotes it or its output, since it may hold a PIN.
pub fn from_command(script: impl Into<String>, public: PublicKey, limit: Duration) -> SigningKey {
    let signer = Signer { script: script.into(), alg: public.alg(), limit };
    SigningKey::outside(public, move |message| signer.sign(message))
}

struct Signer {
    script: String,
    alg: KeyAlg,
    limit: Duration,
}

impl Signer {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SignerError> {
        let started = Instant::now();
        let len = self.alg.signature_len();
        let mut run = Run::start(&self.script, message).map_err(failed)?;
        let output = run.shell.stdout.take().expect("it is piped");
        let output = read_in_background(output, len + 1).map_err(failed)?;

        let Ok(signature) = output.recv_timeout(self.limit) else {
            return Err(SignerError::TimedOut(self.limit));
        };
        let signature = signature.map_err(failed)?;
        if signature.len() > len {
            return Err(SignerError::TooLong(self.alg));
        }
        let status = self.wait(&mut run.shell, started)?;
        if !status.success() {
            return Err(SignerError::Failed(format!("it ended with {status}")));
        }
        Ok(signature)
    }

    fn wait(&self, shell: &mut Child, started: Instant) -> Result<ExitStatus, SignerError> {
        loop {
            if let Some(status) = shell.try_wait().map_err(failed)? {
                return Ok(status);
            }
            if started.elapsed() >= self.limit {
                return Err(SignerError::TimedOut(self.limit));
            }
            thread::sleep(POLL);
        }
    }
}

/// One run of the script. Dropping it ends all that the script started.
struct Run {
    shell: Child,
    _group: Group,
}

impl Run {
    fn start(script: &str, message: &[u8]) -> io::Result<Self> {
        // Not a pipe, since tools such as `openssl pkeyutl` ask for their input's size.
        let mut input = tempfile::tempfile()?;
        input.write_all(message)?;
        input.rewind()?;

        let group = Group::new()?;
        let mut command = super::shell_without_secrets(script);
        let shell = group.spawn(command.stdin(input).stdout(Stdio::piped()))?;
        Ok(Self { shell, _group: group })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.shell.kill().and_then(|()| self.shell.wait());
    }
}

fn read_in_background(
    output: ChildStdout,
    most: usize,
) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut octets = Vec::new();
        let outcome = output.take(most as u64).read_to_end(&mut octets);
        let _ = sender.send(outcome.map(|_| octets));
    })?;
    Ok(receiver)
}

fn failed(cause: io::Error) -> SignerError {
    SignerError::Failed(format!("it could not be run: {cause}"))
}

const POLL: Duration = Duration::from_millis(2);
