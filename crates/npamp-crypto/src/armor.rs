//! PEM blocks, read by RFC 7468's lax grammar, which the PEM library lacks.

use data_encoding::BASE64;
use zeroize::Zeroizing;

use crate::Error;

/// One block. It has no `Debug`, since its body may be a secret.
pub(crate) struct Block<'a> {
    label: &'a str,
    body: &'a str,
}

impl<'a> Block<'a> {
    /// Every block of `text`, of which there is at least one.
    ///
    /// Text around the blocks does not matter. Half a block is an error, as it may have been a key.
    pub(crate) fn all(text: &'a str) -> Result<Vec<Self>, Error> {
        let blocks: Vec<_> =
            text.split(BEGIN).skip(1).map(Self::after_begin).collect::<Result<_, _>>()?;
        if blocks.is_empty() || text.matches(END).count() != blocks.len() {
            return Err(Error::NotPem);
        }
        Ok(blocks)
    }

    /// The first block of `text`, which must not hold several keys.
    pub(crate) fn of_one_key(text: &'a str) -> Result<Self, Error> {
        let blocks = Self::all(text)?;
        let keys = blocks.iter().filter(|block| block.label.contains("KEY")).count();
        if keys > 1 {
            return Err(Error::SeveralKeys(keys));
        }
        blocks.into_iter().next().ok_or(Error::NotPem)
    }

    /// The block's octets, if its label is `wanted`.
    pub(crate) fn decode(&self, wanted: &str) -> Result<Zeroizing<Vec<u8>>, Error> {
        if self.label != wanted {
            return Err(self.wrong_label(wanted));
        }
        let body = Zeroizing::new(self.body.split_whitespace().collect::<String>());
        BASE64.decode(body.as_bytes()).map(Zeroizing::new).map_err(|_| Error::Malformed)
    }

    fn after_begin(text: &'a str) -> Result<Self, Error> {
        let (label, rest) = text.split_once("-----").ok_or(Error::NotPem)?;
        let (body, _) = rest.split_once(END).ok_or(Error::NotPem)?;
        Ok(Self { label, body })
    }

    fn wrong_label(&self, wanted: &str) -> Error {
        match self.label {
            PRIVATE if wanted == ENCRYPTED => Error::NotEncrypted,
            PRIVATE => Error::WantedPublic,
            PUBLIC => Error::WantedPrivate,
            ENCRYPTED if wanted == PUBLIC => Error::WantedPublic,
            ENCRYPTED => Error::Encrypted,
            label if is_label(label) => Error::Label(label.to_owned()),
            // A damaged first line would put key material in the message.
            _ => Error::NotPem,
        }
    }
}

/// Labels in use are a few words in capitals, which base64 is not.
fn is_label(text: &str) -> bool {
    let allowed = |octet| matches!(octet, b'A'..=b'Z' | b'0'..=b'9' | b' ');
    text.len() <= 40 && text.bytes().all(allowed)
}

pub(crate) const PUBLIC: &str = "PUBLIC KEY";
pub(crate) const PRIVATE: &str = "PRIVATE KEY";
pub(crate) const ENCRYPTED: &str = "ENCRYPTED PRIVATE KEY";
const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
