//! Keeping what is in service in step with where it came from.

use std::time::Duration;

use npamp_net::Folders;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::s3::{self, Bucket};
use crate::task;

pub(super) async fn folders(mut folders: Folders, mut reload: watch::Receiver<()>) {
    let mut pause = Duration::from_millis(100);
    loop {
        let is_asked = timeout(pause, reload.changed()).await.is_ok();
        let refreshed = task::blocking(move || Ok((folders.refresh(is_asked), folders))).await;
        (pause, folders) = match refreshed {
            Ok(next) => next,
            Err(error) => return tracing::error!("nothing is reloaded from now on: {error}"),
        };
    }
}

pub(super) async fn bucket(bucket: Bucket, poll: Duration, mut reload: watch::Receiver<()>) {
    let mut was_up = true;
    loop {
        let _ = timeout(poll, reload.changed()).await;
        let outcome = s3::refresh(&bucket).await;
        match &outcome {
            Err(error) if was_up => tracing::warn!("only what is cached is served: {error}"),
            Ok(_) if !was_up => tracing::info!("the store answers again"),
            _ => {}
        }
        was_up = outcome.is_ok();
    }
}
