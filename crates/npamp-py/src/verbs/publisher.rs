use std::time::{Duration, SystemTime, UNIX_EPOCH};

use npamp_sdk::{Draft, Earlier, KeyAlg, Publisher, keys};

use crate::arguments::{Arguments, Read, invalid};
use crate::failure::Result;
use crate::options::{self, private_key};
use crate::reports::Plain;
use crate::worker::{Work, blocking, within};

pub(super) fn keygen(arguments: &Arguments<'_>) -> Read<Work> {
    let alg: KeyAlg = arguments.required("alg", Arguments::parsed)?;
    let out = options::anchored(arguments, "out")?;
    let passphrase = options::passphrase(arguments)?;
    Ok(Work::once(blocking(move || {
        let pair = match passphrase {
            Some(passphrase) => keys::generate_encrypted(alg, out, &passphrase)?,
            None => keys::generate(alg, out)?,
        };
        Ok(Plain::from(pair))
    })))
}

pub(super) fn publish(arguments: &Arguments<'_>) -> Read<Work> {
    let dir = options::anchored(arguments, "dir")?;
    let mut draft = Draft::from(&arguments.required("name", Arguments::text)?[..]);
    draft.serial = arguments.count("serial")?;
    draft.expires = expiry(arguments)?;
    draft.strict = arguments.flag("strict")?;
    draft.upload = arguments.text("upload")?;
    draft.uploads_restricted = arguments.flag("with_restricted")?;
    let names = arguments.required("key", Arguments::paths)?;
    let passphrase = options::passphrase(arguments)?;
    let mut settings = options::folder(arguments)?;
    settings.external = options::external(arguments)?;
    Ok(Work::once(async move {
        let read = move || {
            let keys = names.iter().map(|name| private_key(name, passphrase.as_ref()));
            keys.collect::<Result<Vec<_>>>()
        };
        let publisher = Publisher::new(within(settings.timeout, read).await?);
        Ok(Plain::from(publisher.with_settings(settings).publish(dir, draft).await?))
    }))
}

pub(super) fn export(arguments: &Arguments<'_>) -> Read<Work> {
    let dir = options::anchored(arguments, "dir")?;
    let out = arguments.required("out", Arguments::path)?;
    let is_bucket = out.to_str().is_some_and(|out| out.starts_with("s3://"));
    let out = if is_bucket { out } else { options::absolute(&out)? };
    let earlier = if arguments.flag("prune")? { Earlier::Prune } else { Earlier::Keep };
    let publisher = Publisher::new([]).with_settings(options::folder(arguments)?);
    let publisher = if arguments.flag("force")? { publisher.forced() } else { publisher };
    Ok(Work::once(async move { Ok(Plain::from(publisher.export(dir, out, earlier).await?)) }))
}

fn expiry(arguments: &Arguments<'_>) -> Read<Option<SystemTime>> {
    let Some(unix_time) = arguments.value("expires", "a datetime or a timedelta")? else {
        return Ok(None);
    };
    match Duration::try_from_secs_f64(unix_time) {
        Ok(time) if time < YEAR_10000 => Ok(Some(UNIX_EPOCH + time)),
        _ => Err(invalid("expires", "use a time from 1970 to 9999")),
    }
}

const YEAR_10000: Duration = Duration::from_secs(253_402_300_800);
