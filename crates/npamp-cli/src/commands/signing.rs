//! The commands that sign documents.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use npamp_os::files::with_slashes;
use npamp_sdk::mappings::Files;
use npamp_sdk::report::{Published, Subject};
use npamp_sdk::{Draft, Mapping, Publisher};

use crate::failure::Result;
use crate::options::{Covering, Documents, Signers, Trust, values};
use crate::output;

#[derive(Args)]
#[command(after_help = "To add a second signer, use `npamp countersign`.")]
pub(crate) struct Publish {
    /// The folder, or the main document in it
    dir: PathBuf,
    /// The name that consumers pass to --release
    #[arg(long)]
    name: String,
    /// A private key: its file, env:VARIABLE, or - for standard input
    #[arg(long, required_unless_present_any = ["signer", "no_key"])]
    key: Vec<PathBuf>,
    /// Write the release without a signature, for `cosign sign-blob` to sign
    #[arg(long, conflicts_with_all = ["key", "signer", "upload"])]
    no_key: bool,
    /// Make every warning a failure, and then sign nothing
    #[arg(long)]
    strict: bool,
    /// When the release stops verifying: a time from now such as 30d, or RFC 3339 [default: 90d]
    #[arg(long, value_name = "WHEN", value_parser = values::expiry)]
    expires: Option<SystemTime>,
    /// The serial, above the last one [default: the Unix time, so that it rises in a fresh checkout too]
    #[arg(long, value_name = "N")]
    serial: Option<u64>,
    /// Then upload it to s3://bucket/prefix, unless a later release is there
    #[arg(long, value_name = "URL")]
    upload: Option<String>,
    /// Upload the sources that are only for allowed peers too; the bucket must not be public
    #[arg(long, requires = "upload")]
    with_restricted: bool,
    /// Print a report as JSON, instead of the release's file
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    signers: Signers,
}

impl Publish {
    pub(crate) async fn run(self) -> Result {
        let publisher = if self.no_key {
            Publisher::keyless()
        } else {
            Publisher::new(self.signers.with_keys(&self.key)?)
        };
        let publisher = publisher.with_settings(self.covering.apply(self.documents.settings()));
        let mut draft = Draft::from(&self.name[..]);
        draft.serial = self.serial;
        draft.expires = self.expires;
        draft.strict = self.strict;
        draft.upload = self.upload.clone();
        draft.uploads_restricted = self.with_restricted;
        let published = publisher.publish(&self.dir, draft).await?;
        log(&published);
        if published.is_keyless {
            let file = published.file.display();
            tracing::info!(
                "nobody has signed it yet; run `cosign sign-blob --bundle {file}.sigstore.json {file}`"
            );
        }
        if let Some(url) = self.upload {
            tracing::info!("uploaded to {url}");
        }
        if self.json {
            output::json(&published)?;
        } else {
            output::line(with_slashes(&published.file))?;
        }
        log_add_command(&published);
        Ok(())
    }
}

pub(super) fn log_add_command(published: &Published) {
    for root in published.trust.iter().filter(|key| !published.signers.contains(key)) {
        tracing::info!("by a binding in the folder, the root is {root}; `npamp id` prints yours");
    }
    tracing::info!("consumers pin it with its URL or locator: {}", published.add_command());
}

pub(super) fn log(published: &Published) {
    let Published { release, joined, subjects, tree_files, removed_bundle, .. } = published;
    if let Some(bundle) = removed_bundle {
        tracing::info!("removed {}, which covered the last release", bundle.display());
    }
    for Subject { role, file, digest, .. } in subjects {
        tracing::info!("{role} is {file}, {digest}");
    }
    if release.format() == Files.file_name() {
        let count =
            if *tree_files == 1 { "one file".into() } else { format!("{tree_files} files") };
        tracing::info!("its mapping is `files`, and its listing has {count}");
    } else if *tree_files > 0 {
        tracing::info!("its references reach a tree of {tree_files} files");
    }
    let until = humantime::format_rfc3339_seconds(published.valid_until);
    let cause =
        if published.valid_until < release.expires() { " when a key binding ends" } else { "" };
    let release = format!(
        "release {:?} serial {}, valid until {until}{cause}",
        release.name(),
        release.serial()
    );
    if joined.is_empty() {
        return tracing::info!(
            "{} {release}",
            if published.is_keyless { "wrote" } else { "signed" }
        );
    }
    let signers: Vec<_> = joined.iter().map(ToString::to_string).collect();
    tracing::info!("added a signature to {release}, signed before by {}", signers.join(" and "));
}

#[derive(Args)]
#[command(after_help = "To see what you would sign, run `npamp inspect DIR` first.")]
pub(crate) struct Countersign {
    /// The folder, or the main document in it
    dir: PathBuf,
    /// A private key: its file, env:VARIABLE, or - for standard input
    #[arg(long, required_unless_present = "signer")]
    key: Vec<PathBuf>,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    trust: Trust,
    #[command(flatten)]
    signers: Signers,
}

impl Countersign {
    pub(crate) async fn run(self) -> Result {
        let policy = self.trust.requirement().policy()?;
        let publisher = Publisher::new(self.signers.with_keys(&self.key)?)
            .with_settings(self.covering.apply(self.documents.settings()));
        let published = publisher.countersign(&self.dir, policy).await?;
        super::signing::log(&published);
        output::line(with_slashes(&published.file))?;
        super::signing::log_add_command(&published);
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Sign {
    /// The file to sign, or a folder for its document and every source
    path: PathBuf,
    /// A private key: its file, env:VARIABLE, or - for standard input
    #[arg(long, required_unless_present = "signer")]
    key: Vec<PathBuf>,
    #[command(flatten)]
    covering: Covering,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    signers: Signers,
}

impl Sign {
    pub(crate) async fn run(self) -> Result {
        let publisher = Publisher::new(self.signers.with_keys(&self.key)?)
            .with_settings(self.covering.apply(self.documents.settings()));
        for file in publisher.sign(&self.path).await? {
            output::line(with_slashes(&file))?;
        }
        Ok(())
    }
}
