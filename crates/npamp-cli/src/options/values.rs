//! Parsers for the values of options.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use npamp_sdk::Url;
use npamp_sdk::cc_doc::{BindingTag, ProtocolId};
use npamp_sdk::crypto::{DigestAlg, ProofAlg, Registry};
use npamp_sdk::wire::{Channel, Generation};

type Parsed<T> = Result<T, String>;

pub(crate) fn binding_tag(text: &str) -> Parsed<BindingTag> {
    BindingTag::new(number(text)?)
        .map_err(|error| format!("{error}; choose one from 0x1c00 to 0x1eff"))
}

pub(crate) fn protocol_id(text: &str) -> Parsed<ProtocolId> {
    number(text).map(ProtocolId)
}

pub(crate) fn generation(text: &str) -> Parsed<Generation> {
    Generation::from_alpn(format!("n-pamp/{text}").as_bytes()).ok_or("use 2 or 3".into())
}

pub(crate) fn channel(text: &str) -> Parsed<Channel> {
    let named = |channel: &Channel| channel.to_string().eq_ignore_ascii_case(text);
    [Channel::BRIDGE, Channel::DISCOVERY]
        .into_iter()
        .find(named)
        .ok_or("use bridge or discovery".into())
}

pub(crate) fn digest(text: &str) -> Parsed<DigestAlg> {
    Registry::default()
        .digest_named(text)
        .ok_or("use sha256, sha384, sha512, sha3-256, sha3-384 or sha3-512".into())
}

pub(crate) fn size(text: &str) -> Parsed<u64> {
    text.parse()
        .map(|size: bytesize::ByteSize| size.0)
        .map_err(|_| "use a size such as 64MiB".into())
}

/// Seconds, or a duration with units, up to a year.
pub(crate) fn duration(text: &str) -> Parsed<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let found = seconds.or_else(|| humantime::parse_duration(text).ok());
    found
        .filter(|found| !found.is_zero() && *found <= Duration::from_hours(366 * 24))
        .ok_or("use seconds above zero, or a time such as 2m, up to a year".into())
}

pub(crate) fn expiry(text: &str) -> Parsed<SystemTime> {
    let from_now =
        humantime::parse_duration(text).ok().and_then(|later| SystemTime::now().checked_add(later));
    // A time without an offset is in UTC.
    from_now
        .or_else(|| npamp_sdk::trust::parse_time(text).ok())
        .or_else(|| npamp_sdk::trust::parse_time(&format!("{text}Z")).ok())
        .ok_or("use a time from now such as 90d, or one such as 2030-01-31T00:00:00Z".into())
}

/// A path would suggest that it narrows what is allowed, so there may be none.
pub(crate) fn origin(text: &str) -> Parsed<Url> {
    match Url::parse(text) {
        Ok(url)
            if matches!(url.scheme(), "https" | "http")
                && url.as_str() == format!("{}/", url.origin().ascii_serialization()) =>
        {
            Ok(url)
        }
        _ => Err("use a scheme and a host with no path, such as https://cdn.example.com".into()),
    }
}

/// An empty one would succeed, and so let everything through.
pub(crate) fn script(text: &str) -> Parsed<String> {
    if text.trim().is_empty() { Err("give a shell command".into()) } else { Ok(text.into()) }
}

pub(crate) fn source_file(text: &str) -> Parsed<(String, String)> {
    let (id, file) =
        text.split_once('=').filter(|(_, file)| !file.is_empty()).ok_or("use ID=FILE")?;
    let file = std::path::absolute(file).map_err(|error| error.to_string())?;
    Ok((id.to_owned(), file.to_string_lossy().into_owned()))
}

pub(crate) fn proof(text: &str) -> Parsed<(ProofAlg, PathBuf)> {
    let (alg, file) = text.split_once(':').ok_or("use ALG:FILE, such as 0x7001:receipt.cbor")?;
    let named = alg.parse().map(|key: npamp_sdk::crypto::KeyAlg| key.proof_alg());
    Ok((named.or_else(|_| number(alg).map(ProofAlg))?, file.into()))
}

fn number(text: &str) -> Parsed<u16> {
    let text = text.to_ascii_lowercase();
    let parsed =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u16::from_str_radix(hex, 16));
    parsed.map_err(|_| "use a number up to 0xffff".into())
}
