use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use npamp_cc_doc::{Emitter, ErrorCode, Role, Tree};
use npamp_net::{Locator, Remote};
use npamp_store::Loaded;

use crate::dial::{Call, Caller};
use crate::{Event, Events, Misuse, Proving, Result, Settings, Warning, task};

/// How a push travels.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Delivery {
    /// With its proofs. The receiver confirms that it stored each document.
    #[default]
    Confirmed,
    /// Each document as one notification, without proofs. Nothing confirms it.
    Notification,
}

pub(super) async fn push(
    path: PathBuf,
    to: &Locator,
    proving: Proving,
    delivery: Delivery,
    settings: &Settings,
) -> Result<()> {
    if to.entry.is_some() || to.opaque {
        return Err(Misuse::PushTarget.into());
    }
    let loader = settings.loader(settings.mapping_named(&to.mapping)?);
    let owned = settings.clone();
    let load = move || Ok(proving.apply(loader, &owned)?.load_path(&path)?.fresh()?);
    let loaded: Loaded = task::blocking_within(settings.timeout, load).await?;
    settings.events.warn_of_folder(&loaded.remarks());
    if delivery == Delivery::Notification {
        check_fits_notifications(&loaded)?;
        if loaded.bundle.tree.is_some() {
            settings.events.warn(Warning::TreeNotNotified);
        }
    }
    let call = Call::open(to, settings, Caller::Known).await?;
    call.run(send(&call.remote, &loaded, delivery, &settings.events)).await
}

fn check_fits_notifications(loaded: &Loaded) -> Result<(), Misuse> {
    for (role, set) in loaded.bundle.sets() {
        if !set.proofs().is_empty() || set.octets().len() > Emitter::MAX_NOTIFY_LEN {
            return Err(Misuse::Notification(loaded.files[&role].clone()));
        }
    }
    Ok(())
}

async fn send(remote: &Remote, loaded: &Loaded, delivery: Delivery, events: &Events) -> Result<()> {
    let mut sets: Vec<_> = loaded.bundle.sets().collect();
    // The main document goes last, so that a failure leaves none that lacks its sources.
    sets.rotate_left(1);
    if delivery == Delivery::Notification {
        for (_, set) in sets {
            remote.notify(set.clone()).await?;
        }
        // A refusal of the association shows only here.
        return Ok(remote.association().close().await?);
    }
    for (role, set) in sets {
        let mut sent = set.clone();
        if role == Role::Main
            && let Some(tree) = &loaded.bundle.tree
            && send_files(remote, tree, events).await?
        {
            sent = Arc::new(tree.attach_to(set)?);
        }
        remote.push(sent).await?;
        events
            .emit(Event::Pushed { file: loaded.files[&role].clone(), proofs: set.proofs().len() });
    }
    Ok(())
}

/// Sends the files of `tree`, and tells whether the receiver takes trees.
async fn send_files(remote: &Remote, tree: &Tree, events: &Events) -> Result<bool> {
    let mut files: Vec<_> = tree.files().cloned().collect();
    let Some(first) = files.pop() else { return Ok(true) };
    match remote.push_file(first).await {
        Err(npamp_net::Error::Carriage(error)) if error.code() == ErrorCode::METHOD_UNSUPPORTED => {
            events.warn(Warning::TreeNotTaken);
            return Ok(false);
        }
        outcome => outcome?,
    }
    let (small, large): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.octets().len() <= SMALL_FILE_LEN);
    stream::iter(small)
        .map(Ok)
        .try_for_each_concurrent(SMALL_FILES_AT_ONCE, |file| remote.push_file(file))
        .await?;
    for file in large {
        remote.push_file(file).await?;
    }
    Ok(true)
}

const SMALL_FILE_LEN: usize = 1 << 20;
const SMALL_FILES_AT_ONCE: usize = 16;
