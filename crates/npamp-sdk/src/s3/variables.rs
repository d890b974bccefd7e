//! The `AWS_*` variables. object_store panics on a value that no URL or header can hold.

use std::ffi::OsString;

use hyper::Uri;
use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use crate::Misuse;

/// As [`AmazonS3Builder::from_env`], with each value checked. No message has a value in it.
pub(super) fn read(
    variables: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<AmazonS3Builder, Misuse> {
    let mut builder = AmazonS3Builder::new();
    for (name, value) in variables {
        let Some(name) = name.to_str().filter(|name| name.starts_with("AWS_")) else { continue };
        let Ok(key) = name.to_ascii_lowercase().parse::<Key>() else { continue };
        let refused = |fault| Misuse::BucketVariable { name: name.into(), fault };
        let value = value.to_str().ok_or_else(|| refused("is not UTF-8"))?;
        check(key, value).map_err(refused)?;
        builder = builder.with_config(key, value);
    }
    Ok(builder)
}

/// Without them a [`Bucket`](super::Bucket) would write only the plain copies.
pub(super) fn require_conditional_writes(builder: &AmazonS3Builder) -> Result<(), Misuse> {
    let setting = builder.get_config_value(&Key::ConditionalPut).unwrap_or_default();
    if setting.trim() == "disabled" {
        let fault = "turns conditional writes off, and an upload needs them";
        return Err(Misuse::BucketVariable { name: "AWS_CONDITIONAL_PUT".into(), fault });
    }
    Ok(())
}

/// Whether `name`, a bucket's or a region's, can stand in a host name.
pub(super) fn is_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    (1..=MAX_NAME_LEN).contains(&name.len())
        && name.chars().all(is_plain)
        && url::Host::parse(&format!("{name}.example")).is_ok()
}

fn check(key: Key, value: &str) -> Result<(), &'static str> {
    if key == Key::Client(ClientConfigKey::ProxyCaCertificate) {
        return Ok(());
    }
    if value.contains(char::is_control) {
        return Err("has a line break or another control character in it");
    }
    match key {
        Key::Endpoint
        | Key::S3Endpoint
        | Key::StsEndpoint
        | Key::MetadataEndpoint
        | Key::ContainerCredentialsFullUri
            if !is_url(value) =>
        {
            Err("is not a URL of the form https://HOST[:PORT] or http://HOST[:PORT]")
        }
        Key::ContainerCredentialsRelativeUri if !is_path(value) => Err("is not a URL's path"),
        Key::Region | Key::DefaultRegion if !value.is_empty() && !is_name(value) => {
            Err("is not a region's name, such as us-east-1")
        }
        Key::AccessKeyId | Key::SecretAccessKey | Key::Token if value.starts_with('\u{feff}') => {
            Err("starts with a byte order mark")
        }
        Key::AccessKeyId | Key::Token if !value.is_ascii() => Err("is not ASCII"),
        Key::ContainerAuthorizationTokenFile if has_control_character(value) => {
            Err("names a file that has a line break or another control character in it")
        }
        _ => Ok(()),
    }
}

/// The library parses it with both of these crates.
fn is_url(value: &str) -> bool {
    let (Ok(uri), Ok(url)) = (value.parse::<Uri>(), url::Url::parse(value)) else { return false };
    let has_user = !url.username().is_empty() || url.password().is_some();
    matches!(uri.scheme_str(), Some("http" | "https")) && !has_user && url.fragment().is_none()
}

fn is_path(value: &str) -> bool {
    value.starts_with('/') && value.parse::<Uri>().is_ok()
}

/// The library reports a file that cannot be read.
fn has_control_character(file: &str) -> bool {
    std::fs::read_to_string(file).is_ok_and(|token| token.contains(char::is_control))
}

const MAX_NAME_LEN: usize = 255;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_no_request_can_hold_is_refused_by_name() {
        let token = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(token.path(), "token\n").unwrap();
        let read = |name: &str, value: &str| read([(name.into(), value.into())]).map(drop);
        for (name, value) in [
            ("AWS_ENDPOINT", "localhost:9000"),
            ("AWS_ENDPOINT", "127.0.0.1"),
            ("AWS_ENDPOINT", ""),
            ("AWS_ENDPOINT", "http://127.0.0.1:99999"),
            ("AWS_ENDPOINT", "http://user:secret@127.0.0.1"),
            ("AWS_ENDPOINT_URL", " http://127.0.0.1"),
            ("AWS_ENDPOINT_URL_S3", "http://127.0.0.1/a b"),
            ("AWS_ENDPOINT_URL_STS", "localhost"),
            ("AWS_METADATA_ENDPOINT", "localhost"),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "localhost"),
            ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/a b"),
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token.path().to_str().unwrap()),
            ("AWS_ACCESS_KEY_ID", "secret\n"),
            ("AWS_ACCESS_KEY_ID", "sécret"),
            ("AWS_SECRET_ACCESS_KEY", "secret\r"),
            ("AWS_SECRET_ACCESS_KEY", "\u{feff}secret"),
            ("AWS_SESSION_TOKEN", "secret\r\n"),
            ("AWS_REGION", "us east"),
            ("AWS_DEFAULT_CONTENT_TYPE", "a/b\n"),
        ] {
            let message = read(name, value).expect_err(value).to_string();
            assert!(message.starts_with(name) && !message.contains("secret"), "{message}");
        }
        for (name, value) in [
            ("AWS_ENDPOINT", "http://[::1]:9000/s3/"),
            ("AWS_SESSION_TOKEN", ""),
            ("AWS_PROXY_CA_CERTIFICATE", "two\nlines"),
            ("AWS_PAGER", "\n"),
        ] {
            read(name, value).unwrap();
        }
    }
}
