use std::path::PathBuf;

use npamp_sdk::report::Outcome;
use npamp_sdk::{Commands, PinSource, Project};
use pyo3::Py;

use crate::arguments::{Arguments, Read};
use crate::failure::Result;
use crate::options::{self, Fetching, Named, Reaching, external};
use crate::reports::{Pinned, Plain};
use crate::worker::{Work, blocking, within};

/// Where to look for the project, and how to reach its origins.
struct Place {
    start: PathBuf,
    reaching: Reaching,
}

pub(super) fn add(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let name = arguments.required("name", Arguments::text)?;
    let origin = Named::new(arguments)?;
    let requirement = options::requirement(arguments)?;
    let fetching = Fetching::new(arguments)?;
    let external = external(arguments)?;
    let keep_query = arguments.flag("keep_query")?;
    let ignore = arguments.texts("ignore")?;
    let into = arguments.paths("into")?.unwrap_or_default();
    Ok(Work::once(async move {
        let origin = within(place.reaching.timeout(), move || origin.read()).await?;
        let mut pin = npamp_sdk::Pin::from(PinSource::From(origin));
        pin.requirement = requirement;
        pin.mapping = fetching.mapping;
        pin.within = fetching.within;
        pin.allowed_origins = fetching.allowed_origins;
        pin.headers = fetching.headers;
        pin.external = external;
        pin.keep_query = keep_query;
        pin.ignore = ignore;
        pin.into = into.iter().map(|path| place.start.join(path)).collect();
        pin.tls_ca = fetching.tls_ca;
        pin.any_peer = fetching.any_peer;
        pin.max_size = fetching.max_size;
        let project = place.open(Project::find_or_new).await?;
        Ok(Plain::from(project.add(&name, pin).await?))
    }))
}

pub(super) fn load(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let name = arguments.required("name", Arguments::text)?;
    Ok(Work::once(
        async move { Ok(Plain::from(place.open(Project::find).await?.load(&name).await?)) },
    ))
}

pub(super) fn openapi(arguments: &Arguments<'_>) -> Read<Work> {
    let held: Py<Pinned> =
        arguments.required("pinned", |arguments, name| arguments.value(name, "a pin"))?;
    let pinned = held.get().0.clone();
    let source = arguments.text("source")?;
    let external = external(arguments)?;
    Ok(Work::once(blocking(move || Ok(pinned.openapi(source.as_deref(), external)?))))
}

pub(super) fn sync(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let names = arguments.texts("names")?;
    let is_offline = arguments.flag("offline")?;
    let commands = commands(arguments)?;
    Ok(Work::once(async move {
        let project = place.open(Project::find).await?;
        let synced = match is_offline {
            true => project.check_pins(&names).await?,
            false => project.sync_pins(&names, commands).await?,
        };
        Ok(Plain::failing(synced.failures).with("pins", Plain::each(synced.done)))
    }))
}

pub(super) fn diff(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let names = arguments.texts("names")?;
    let commands = commands(arguments)?;
    Ok(Work::once(async move {
        let review = place.open(Project::find).await?.review(&names, commands).await?;
        Ok(Plain::from(review.keep().await?))
    }))
}

pub(super) fn diff_base(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let base = arguments.required("base", Arguments::text)?;
    let names = arguments.texts("names")?;
    Ok(Work::once(async move {
        Ok(Plain::from(place.open(Project::find).await?.diff_base(&base, &names).await?))
    }))
}

pub(super) fn status(arguments: &Arguments<'_>) -> Read<Work> {
    let Place { start, reaching } = Place::new(arguments)?;
    let timeout = reaching.timeout();
    Ok(Work::once(within(timeout, move || {
        Ok(Plain::from(npamp_sdk::status(start, &reaching.read()?)?))
    })))
}

pub(super) fn remove(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let names = arguments.texts("names")?;
    Ok(Work::once(async move {
        Ok(Plain::each(place.open(Project::find).await?.remove(&names).await?))
    }))
}

pub(super) fn compare(arguments: &Arguments<'_>) -> Read<Work> {
    let old = arguments.required("old", Arguments::path)?;
    let new = arguments.required("new", Arguments::path)?;
    let settings = options::folder(arguments)?;
    let timeout = settings.timeout;
    let compare = move || Ok(Plain::from(Outcome::from(npamp_sdk::compare(old, new, &settings)?)));
    Ok(Work::once(within(timeout, compare)))
}

pub(super) fn approve(arguments: &Arguments<'_>) -> Read<Work> {
    let place = Place::new(arguments)?;
    let choices = arguments.texts("choices")?;
    let mut part = npamp_sdk::Part::default();
    part.only = arguments.texts("only")?;
    part.replace = arguments.flag("replace")?;
    Ok(Work::once(async move {
        let pins = place.open(Project::find).await?.approve_part(&choices, &part).await?;
        Ok(Plain::each(pins))
    }))
}

impl Place {
    fn new(arguments: &Arguments<'_>) -> Read<Self> {
        Ok(Self {
            start: options::absolute(&arguments.path("project")?.unwrap_or_else(|| ".".into()))?,
            reaching: Reaching::new(arguments)?,
        })
    }

    async fn open(self, find: fn(PathBuf) -> npamp_sdk::Result<Project>) -> Result<Project> {
        let Self { start, reaching } = self;
        within(reaching.timeout(), move || Ok(find(start)?.with_settings(reaching.read()?))).await
    }
}

fn commands(arguments: &Arguments<'_>) -> Read<Commands> {
    Ok(if arguments.flag("allow_command")? { Commands::Allow } else { Commands::AllowedBefore })
}
