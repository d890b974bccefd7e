//! Stands in for `ml_dsa` in a build without it: no such key can be made or read.

use zeroize::Zeroizing;

use crate::Error;

pub(crate) enum KeyPair {}

impl KeyPair {
    pub(crate) fn from_seed(_: &[u8; 32]) -> Result<Self, Error> {
        Err(Error::NoMlDsa)
    }

    pub(crate) fn from_pkcs8(_: &[u8]) -> Result<Self, Error> {
        Err(Error::NoMlDsa)
    }

    pub(crate) fn to_pkcs8(&self) -> Option<Zeroizing<Vec<u8>>> {
        match *self {}
    }

    pub(crate) fn public_key(&self) -> &[u8] {
        match *self {}
    }

    pub(crate) fn sign_document(&self, _: &[u8]) -> Option<Vec<u8>> {
        match *self {}
    }

    pub(crate) fn sign_protocol(&self, _: &[u8]) -> Option<Vec<u8>> {
        match *self {}
    }
}

pub(crate) fn check_public_key(_: &[u8]) -> Result<(), Error> {
    Err(Error::NoMlDsa)
}

pub(crate) fn verify(_: &[u8], _: &[u8], _: &[u8]) -> bool {
    false
}
