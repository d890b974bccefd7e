//! Signing documents, and sending them.

mod delegation;
mod export;
mod portable;
mod publish;
mod push;
mod signing;
mod succession;

use std::path::{Path, PathBuf};

use npamp_crypto::{PeerHandle, PublicKey, SigningKey};
use npamp_net::Locator;
use npamp_trust::Policy;

pub use self::delegation::Grant;
pub use self::export::Earlier;
pub(crate) use self::export::Uploading;
pub use self::push::Delivery;
pub use self::succession::Draft;
use crate::report::{Bound, Exported, Published, Revoked};
use crate::{Misuse, Proving, Result, Settings, keys, s3, task};

/// Signs the documents in a folder, and never rewrites one.
#[derive(Clone)]
pub struct Publisher {
    keys: Vec<SigningKey>,
    is_keyless: bool,
    is_forced: bool,
    settings: Settings,
}

impl Publisher {
    /// Signs with each of `keys`. [`export`](Self::export) and [`push`](Self::push) need none.
    pub fn new(keys: impl IntoIterator<Item = SigningKey>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            is_keyless: false,
            is_forced: false,
            settings: Settings::default(),
        }
    }

    /// One whose releases have no signature, for `cosign sign-blob` to sign as a file.
    pub fn keyless() -> Self {
        Self { is_keyless: true, ..Self::new([]) }
    }

    /// Replaces the default settings.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Lets an export replace a later release in a folder, another export, and files that no export
    /// wrote; and lets a root revoke a key whose binding is not in the folder.
    pub fn forced(self) -> Self {
        Self { is_forced: true, ..self }
    }

    /// Signs a release of the folder at `path`, or of the main document there. A name is a [`Draft`].
    ///
    /// It refuses what consumers would refuse. To add a signer, use [`countersign`](Self::countersign).
    pub async fn publish(
        &self,
        path: impl AsRef<Path>,
        draft: impl Into<Draft>,
    ) -> Result<Published> {
        let path = path.as_ref().to_owned();
        let draft = draft.into();
        // A bad URL is refused before anything is signed.
        let bucket = match &draft.upload {
            Some(url) => Some(s3::open_for_upload(url, publish::loader(&path, &self.settings)?)?),
            None => None,
        };
        let uploading = Uploading {
            earlier: Earlier::Keep,
            is_forced: self.is_forced,
            with_restricted: draft.uploads_restricted,
        };
        let work = move |keys: &[_], settings: &_| publish::publish(&path, &draft, keys, settings);
        let signed = if self.is_keyless {
            self.with_keys(work).await?
        } else {
            self.sign_with(work).await?
        };
        if let Some(bucket) = bucket {
            s3::upload(&bucket, &signed.folder.fresh()?.bundle, uploading).await?;
        }
        Ok(signed.report)
    }

    /// Adds these keys' signatures to the folder's release, once it and every file of it meet `policy`.
    pub async fn countersign(&self, path: impl AsRef<Path>, policy: Policy) -> Result<Published> {
        let path = path.as_ref().to_owned();
        self.sign_with(move |keys, settings| publish::countersign(&path, policy, keys, settings))
            .await
    }

    /// Says, for each of this publisher's keys, that `key` no longer signs for it. **That is for good.**
    ///
    /// A higher serial that `key` signed then counts as `serial`, which by default is the Unix time.
    pub async fn revoke(
        &self,
        dir: impl AsRef<Path>,
        key: PeerHandle,
        serial: Option<u64>,
    ) -> Result<Vec<Revoked>> {
        let dir = dir.as_ref().to_owned();
        let asked = delegation::Asked { key, serial, is_forced: self.is_forced };
        self.sign_with(move |roots, settings| delegation::revoke(&dir, roots, asked, settings))
            .await
    }

    /// Writes raw signatures for one file, or for a folder's document and sources. It returns their files.
    pub async fn sign(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let path = path.as_ref().to_owned();
        self.sign_with(move |keys, settings| signing::sign_raw(&path, keys, settings)).await
    }

    /// Lets `working` sign the folder's documents for each of this publisher's keys. An expiry is a [`Grant`].
    pub async fn bind(
        &self,
        dir: impl AsRef<Path>,
        working: PublicKey,
        grant: impl Into<Grant>,
    ) -> Result<Vec<Bound>> {
        let dir = dir.as_ref().to_owned();
        let grant = grant.into();
        self.sign_with(move |roots, settings| {
            delegation::bind(&dir, roots, &working, &grant, settings)
        })
        .await
    }

    /// Checks a folder, and writes it into `out` for any web server, bucket or git repository.
    ///
    /// It keeps the revocations that `out` has, and withdraws the plain copies that it no longer lists.
    /// With the `s3` feature, `out` may be an `s3://bucket/prefix`.
    pub async fn export(
        &self,
        path: impl AsRef<Path>,
        out: impl Into<PathBuf>,
        earlier: Earlier,
    ) -> Result<Exported> {
        let path = path.as_ref().to_owned();
        let out = out.into();
        let settings = self.settings.clone();
        let how = Uploading { earlier, is_forced: self.is_forced, with_restricted: false };
        if let Some(url) = out.to_str().filter(|out| out.starts_with("s3://")) {
            return export::to_bucket(path, url, how, settings).await;
        }
        task::blocking(move || export::export(&path, &out, how, &settings)).await
    }

    /// Sends a folder's documents and proofs to an [`Inbox`](crate::Inbox), the main document last.
    ///
    /// Only the keys in `proving` sign them on the way.
    pub async fn push(
        &self,
        path: impl AsRef<Path>,
        to: &Locator,
        proving: Proving,
        delivery: Delivery,
    ) -> Result<()> {
        push::push(path.as_ref().to_owned(), to, proving, delivery, &self.settings).await
    }

    async fn sign_with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&[SigningKey], &Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if self.keys.is_empty() {
            return Err(Misuse::NoSigningKey.into());
        }
        self.with_keys(work).await
    }

    async fn with_keys<T: Send + 'static>(
        &self,
        work: impl FnOnce(&[SigningKey], &Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { keys, settings, .. } = self.clone();
        task::blocking(move || {
            keys::check_signers(&keys, &settings)?;
            work(&keys, &settings)
        })
        .await
    }
}
