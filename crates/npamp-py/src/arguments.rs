//! Reading a verb's arguments, so that none is overlooked and no secret is shown.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use npamp_sdk::store::looks_like_private_key;
use npamp_sdk::wire::Printable;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::failure::Failure;

pub(crate) type Read<T> = Result<T, Rejected>;

/// Why a verb was not started.
pub(crate) enum Rejected {
    Type(PyErr),
    Value(Failure),
}

/// Each argument is taken once. `None` counts as left out, except for one of [`CHECKS`].
pub(crate) struct Arguments<'py>(Bound<'py, PyDict>);

impl<'py> Arguments<'py> {
    pub(crate) fn new(arguments: Bound<'py, PyDict>) -> Self {
        Self(arguments)
    }

    /// Refuses any that the verb did not take, since a misspelt `trust` must not mean "no check".
    pub(crate) fn finish(self, verb: &str) -> Read<()> {
        let Some((name, _)) = self.0.iter().next() else { return Ok(()) };
        Err(type_error(format!("{verb}() got an unexpected keyword argument '{name}'")))
    }

    /// `kind` says what the value must be, in Python's terms.
    pub(crate) fn value<T: FromPyObjectOwned<'py>>(
        &self,
        name: &str,
        kind: &str,
    ) -> Read<Option<T>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        value.extract().map(Some).map_err(|_| type_error(format!("{name} must be {kind}")))
    }

    pub(crate) fn flag(&self, name: &str) -> Read<bool> {
        Ok(self.value(name, "True or False")?.unwrap_or(false))
    }

    pub(crate) fn count<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Read<Option<T>> {
        self.number(name, "an int that is not negative")
    }

    pub(crate) fn seconds(&self, name: &str) -> Read<Option<Duration>> {
        let Some(seconds) = self.number(name, "seconds or a timedelta")? else { return Ok(None) };
        match Duration::try_from_secs_f64(seconds) {
            Ok(time) if !time.is_zero() && time <= A_YEAR => Ok(Some(time)),
            _ => Err(invalid(name, "use seconds above zero, up to a year")),
        }
    }

    pub(crate) fn text(&self, name: &str) -> Read<Option<String>> {
        let text: Option<String> = self.value(name, "a str")?;
        text.iter().try_for_each(|text| refuse_private_key(name, text))?;
        Ok(text)
    }

    pub(crate) fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Read<Option<T>> {
        let parse = |text: String| text.parse().map_err(|error| invalid(name, error));
        self.text(name)?.map(parse).transpose()
    }

    pub(crate) fn path(&self, name: &str) -> Read<Option<PathBuf>> {
        let path = self.value(name, "a str or a path")?;
        path.map(|path| checked_path(name, path)).transpose()
    }

    /// One path, or a list of at least one.
    pub(crate) fn paths(&self, name: &str) -> Read<Option<Vec<PathBuf>>> {
        let Some(paths) = self.list::<OsString>(name, "a str or a path")? else { return Ok(None) };
        if paths.is_empty() {
            return Err(empty(name));
        }
        paths.into_iter().map(|path| checked_path(name, path)).collect::<Read<_>>().map(Some)
    }

    /// One text, or a list of any length.
    pub(crate) fn texts(&self, name: &str) -> Read<Vec<String>> {
        let texts = self.list::<String>(name, "a str")?.unwrap_or_default();
        texts.iter().try_for_each(|text| refuse_private_key(name, text))?;
        Ok(texts)
    }

    /// What `read` gives for an argument that must be there.
    pub(crate) fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Read<Option<T>>,
    ) -> Read<T> {
        read(self, name)?.ok_or_else(|| type_error(format!("{name} must not be None")))
    }

    /// To Python `True` is 1, which as a `threshold` would ask for the least.
    fn number<T: FromPyObjectOwned<'py>>(&self, name: &str, kind: &str) -> Read<Option<T>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let number = value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>());
        number.map(Some).ok_or_else(|| type_error(format!("{name} must be {kind}")))
    }

    fn list<T: FromPyObjectOwned<'py>>(&self, name: &str, kind: &str) -> Read<Option<Vec<T>>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        let items = if value.is_instance_of::<PyString>() {
            value.extract::<T>().ok().map(|item| vec![item])
        } else {
            value.extract().ok()
        };
        let wrong = || type_error(format!("each value in {name} must be {kind}"));
        items.map(Some).ok_or_else(wrong)
    }

    fn take(&self, name: &str) -> Read<Option<Bound<'py, PyAny>>> {
        let Some(value) = self.0.get_item(name).map_err(Rejected::Type)? else { return Ok(None) };
        self.0.del_item(name).map_err(Rejected::Type)?;
        if value.is_none() && CHECKS.contains(&name) {
            return Err(empty(name));
        }
        Ok((!value.is_none()).then_some(value))
    }
}

impl From<Failure> for Rejected {
    fn from(failure: Failure) -> Self {
        Self::Value(failure)
    }
}

pub(crate) fn invalid(name: &str, reason: impl Display) -> Rejected {
    Failure::usage(format!("{name}: {}", Printable(reason))).into()
}

pub(crate) fn checked_path(name: &str, path: OsString) -> Read<PathBuf> {
    if path.is_empty() {
        return Err(empty(name));
    }
    refuse_private_key(name, &path.to_string_lossy())?;
    Ok(path.into())
}

/// It is most likely a setting that a program failed to fill in.
fn empty(name: &str) -> Rejected {
    let failure = Failure::usage(format!("{name} is given, but is or holds an empty value"));
    failure.next("fill it in, or leave the argument out to do without it").into()
}

fn refuse_private_key(name: &str, text: &str) -> Read<()> {
    if !looks_like_private_key(text) {
        return Ok(());
    }
    let failure = Failure::usage(format!("{name} holds a private key, where a name belongs"));
    Err(failure.next("give the key's file, or env:VARIABLE").into())
}

fn type_error(message: String) -> Rejected {
    Rejected::Type(PyTypeError::new_err(message))
}

/// Leaving one out accepts more, and `None` is what `os.environ.get` gives for a missing setting.
const CHECKS: [&str; 6] =
    ["trust", "release", "trust_identity", "trust_issuer", "sigstore_root", "tls_ca"];

const A_YEAR: Duration = Duration::from_hours(366 * 24);
