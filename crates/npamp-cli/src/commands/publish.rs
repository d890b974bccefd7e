use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use clap::Args;
use npamp_cc_doc::{Mapping, Role};
use npamp_crypto::SigningKey;
use npamp_store::{Folder, Loaded, layout, write_file};
use npamp_trust::{Release, Signed};

use crate::failure::{Failure, Result};
use crate::options::{Documents, signing_keys, values};
use crate::output;

#[derive(Args)]
#[command(
    after_help = "To add a second signer, run it again on the unchanged folder with only that signer's key."
)]
pub(crate) struct Publish {
    /// The folder, or the main document in it
    dir: PathBuf,
    /// The name that consumers pass to --release
    #[arg(long)]
    name: String,
    /// A private key
    #[arg(long, required = true)]
    key: Vec<PathBuf>,
    /// When the release stops verifying: a time from now, or RFC 3339 [default: 90d]
    #[arg(long, value_name = "WHEN", value_parser = values::expiry)]
    expires: Option<SystemTime>,
    /// The serial, above the last one [default: the Unix time, so that it rises in a fresh checkout too]
    #[arg(long, value_name = "N")]
    serial: Option<u64>,
    /// Then copy the documents and proofs to s3://bucket/prefix, the release last
    #[cfg(feature = "s3")]
    #[arg(long, value_name = "URL")]
    upload: Option<String>,
    #[command(flatten)]
    documents: Documents,
}

impl Publish {
    pub(crate) fn run(self) -> Result {
        let (keys, loader) = (signing_keys(&self.key, &[])?, self.documents.loader());
        #[cfg(feature = "s3")]
        let bucket = self
            .upload
            .as_ref()
            .map(|url| crate::s3::bucket(url, loader.clone(), 0))
            .transpose()?;
        let (folder, _) = Folder::holding(&self.dir)?;
        let _lock = folder.lock()?;
        let loaded = loader.load_path(&self.dir)?;
        let main = &loaded.files[&Role::Main];
        let path = folder.root().join(layout::release_name(main));
        if let Err(error) = Release::carried_by(&loaded.bundle.main) {
            let failure = Failure::local(format!("{}: {error}", path.display()));
            return Err(
                failure.hint("its serial is unknown; restore it, or delete it to start again")
            );
        }
        review(&*loader.mapping, &loaded, &folder.root().join(main).display().to_string())?;

        let joined = self.joinable(&*loader.mapping, &loaded, &keys);
        let mut release =
            joined.clone().map_or_else(|| self.draft(&*loader.mapping, &loaded), Ok)?;
        keys.iter().try_for_each(|key| release.sign(key)).map_err(Failure::local)?;
        write_file(&path, &release.to_json())?;
        describe(&release, &loaded, joined.is_some());

        let published = loader.load_path(&self.dir)?;
        super::warn_all(&published.stale);
        #[cfg(feature = "s3")]
        if let Some(bucket) = bucket {
            let bundle = published.fresh()?.bundle;
            crate::daemon::run_client(async {
                bucket.upload(&bundle).await.map_err(crate::s3::failed)
            })?;
            tracing::info!("uploaded to {}", self.upload.unwrap_or_default());
        }
        output::line(path.display())
    }

    /// The folder's release, if it still holds and these keys would only be joining it.
    fn joinable(
        &self,
        mapping: &dyn Mapping,
        loaded: &Loaded,
        keys: &[SigningKey],
    ) -> Option<Signed<Release>> {
        loaded.release.clone().filter(|signed| {
            let release = signed.unverified();
            (self.expires, self.serial) == (None, None)
                && signed.claimed_keys().all(|key| signed.is_signed_by(key))
            && release.name() == self.name
                && release.expires() > SystemTime::now()
                && release.check_bundle(mapping, &loaded.bundle).is_ok()
                // A signer vouches only for documents that it has.
                && release.source_ids().count() == loaded.bundle.sources.len()
                && !keys.iter().any(|key| signed.is_signed_by(key.public_key()))
        })
    }

    fn draft(&self, mapping: &dyn Mapping, loaded: &Loaded) -> Result<Signed<Release>> {
        let now = SystemTime::now();
        let last = loaded.release.as_ref().map(|signed| signed.unverified().serial());
        let clock = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let serial = self.serial.unwrap_or(clock.max(last.unwrap_or(0).saturating_add(1)));
        if let Some(last) = last.filter(|&last| serial <= last) {
            return Err(Failure::usage(format!("the serial must be above the last one, {last}")));
        }
        let expires = self.expires.unwrap_or(now + Duration::from_hours(90 * 24));
        Release::draft(mapping, &loaded.bundle, &self.name, serial, expires).map_err(Failure::usage)
    }
}

fn review(mapping: &dyn Mapping, loaded: &Loaded, shown: &str) -> Result {
    let sources: Vec<_> = loaded.bundle.sources.iter().map(|(id, set)| (&id[..], &**set)).collect();
    let warnings = mapping.review(loaded.bundle.main.octets(), &sources);
    let warnings = warnings.map_err(|error| {
        Failure::local(format!("{shown}: {error}")).hint("correct it; nothing was signed")
    })?;
    super::warn_all(&loaded.warnings);
    warnings.iter().for_each(|warning| tracing::warn!("{shown}: {warning}"));
    Ok(())
}

fn describe(signed: &Signed<Release>, loaded: &Loaded, joined: bool) {
    let release = signed.unverified();
    for (role, set) in loaded.bundle.sets() {
        tracing::info!("{role} is {}, {}", loaded.files[&role], set.sha256());
    }
    let earlier = loaded.release.iter().flat_map(Signed::claimed_keys);
    for key in earlier.filter(|key| !signed.claimed_keys().any(|signer| signer == *key)) {
        tracing::warn!("{} signed the last release, but has not signed this one", key.handle());
    }
    if release.expires() <= SystemTime::now() {
        tracing::warn!("this release has already expired");
    }
    tracing::info!(
        "{} release {:?} serial {}, valid until {}",
        if joined { "added a signature to" } else { "signed" },
        release.name(),
        release.serial(),
        humantime::format_rfc3339_seconds(release.expires())
    );
}
