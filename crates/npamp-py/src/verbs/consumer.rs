use npamp_sdk::{Consumer, Origin, Requirement, Role};

use crate::arguments::{Arguments, Read};
use crate::failure::Result;
use crate::options::{self, Fetching, Named, Reaching, absolute, external};
use crate::reports::{self, Plain};
use crate::worker::{Work, within};

/// What every verb that fetches is told.
struct Request {
    origin: Named,
    requirement: Requirement,
    fetching: Fetching,
    reaching: Reaching,
}

/// A request whose files have been read.
struct Ready {
    consumer: Consumer,
    origin: Origin,
}

pub(super) fn get(arguments: &Arguments<'_>) -> Read<Work> {
    let request = Request::new(arguments)?;
    let role = role(arguments)?;
    Ok(Work::once(async move {
        let Ready { consumer, origin } = request.read().await?;
        Ok(Plain::from(consumer.get(origin, role).await?))
    }))
}

pub(super) fn bundle(arguments: &Arguments<'_>) -> Read<Work> {
    let request = Request::new(arguments)?;
    let role = role(arguments)?;
    let external = external(arguments)?;
    Ok(Work::once(async move {
        let Ready { consumer, origin } = request.read().await?;
        Ok(Plain::from(consumer.bundle(origin, role, external).await?))
    }))
}

pub(super) fn mirror(arguments: &Arguments<'_>) -> Read<Work> {
    let mut request = Request::new(arguments)?;
    request.reaching.settings.external = external(arguments)?;
    let dir = options::anchored(arguments, "dir")?;
    Ok(Work::once(async move {
        let Ready { consumer, origin } = request.read().await?;
        Ok(Plain::from(consumer.mirror(origin, dir).await?))
    }))
}

pub(super) fn watch(arguments: &Arguments<'_>) -> Read<Work> {
    let request = Request::to_watch(arguments)?;
    let role = role(arguments)?;
    Ok(Work::watch(async move {
        let Ready { consumer, origin } = request.read().await?;
        Ok(consumer.watch(anchored_origin(origin)?, role).await?)
    }))
}

pub(super) fn watch_mirror(arguments: &Arguments<'_>) -> Read<Work> {
    let mut request = Request::to_watch(arguments)?;
    request.reaching.settings.external = external(arguments)?;
    let dir = options::anchored(arguments, "dir")?;
    Ok(Work::watch(async move {
        let Ready { consumer, origin } = request.read().await?;
        Ok(consumer.watch_mirror(anchored_origin(origin)?, dir).await?)
    }))
}

pub(super) fn verify(arguments: &Arguments<'_>) -> Read<Work> {
    let path = arguments.required("path", Arguments::path)?;
    let requirement = options::requirement(arguments)?;
    let mut settings = options::folder(arguments)?;
    settings.external = external(arguments)?;
    let valid_for = arguments.seconds("valid_for")?.unwrap_or_default();
    Ok(Work::once(async move {
        let policy = within(settings.timeout, move || Ok(requirement.policy()?)).await?;
        Ok(Plain::from(
            Consumer::new(policy).with_settings(settings).verify_for(path, valid_for).await?,
        ))
    }))
}

pub(super) fn inspect(arguments: &Arguments<'_>) -> Read<Work> {
    let request = Request::requiring(Requirement::default(), arguments)?;
    Ok(Work::once(async move {
        let Ready { consumer, origin } = request.read().await?;
        Ok(reports::json(&consumer.inspect(origin).await?))
    }))
}

impl Request {
    fn new(arguments: &Arguments<'_>) -> Read<Self> {
        Self::requiring(options::requirement(arguments)?, arguments)
    }

    fn to_watch(arguments: &Arguments<'_>) -> Read<Self> {
        let mut request = Self::new(arguments)?;
        if let Some(poll) = arguments.seconds("poll")? {
            request.reaching.settings.poll = poll;
        }
        Ok(request)
    }

    fn requiring(requirement: Requirement, arguments: &Arguments<'_>) -> Read<Self> {
        Ok(Self {
            origin: Named::new(arguments)?,
            requirement,
            fetching: Fetching::new(arguments)?,
            reaching: Reaching::new(arguments)?,
        })
    }

    async fn read(self) -> Result<Ready> {
        let Self { origin, requirement, fetching, reaching } = self;
        within(reaching.timeout(), move || {
            let policy = requirement.policy()?;
            let mut settings = reaching.read()?;
            fetching.apply(&mut settings)?;
            let consumer = Consumer::new(policy).with_settings(settings);
            Ok(Ready { consumer, origin: origin.read()? })
        })
        .await
    }
}

fn role(arguments: &Arguments<'_>) -> Read<Role> {
    Ok(arguments.text("source")?.map_or(Role::Main, Role::Source))
}

fn anchored_origin(origin: Origin) -> Result<Origin> {
    match origin {
        Origin::Folder(path) => Ok(Origin::Folder(absolute(&path)?)),
        remote => Ok(remote),
    }
}
