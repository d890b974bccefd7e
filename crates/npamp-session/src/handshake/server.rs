//! The server's selection.

use npamp_wire::{Frame, Generation, Tag};

use super::auth::{Authenticating, Mode};
use super::{
    CLIENT_HELLO, OFFERS, SELECTIONS, SERVER_HELLO, decode_list, encode_list, read_hello,
    send_hello,
};
use crate::kem::{Encapsulated, Kem};
use crate::schedule::{Side, Transcript};
use crate::suite::signature_scheme;
use crate::{Config, Error, Profile};

/// Answers CLIENT_HELLO with SERVER_HELLO and SERVER_AUTH.
pub(crate) fn on_client_hello(
    config: &Config,
    generation: Generation,
    frame: Frame,
    encapsulate: impl FnOnce(Kem, &[u8]) -> Result<Encapsulated, Error>,
    out: &mut Vec<u8>,
) -> Result<Box<Authenticating>, Error> {
    let mut transcript = Transcript::default();
    let [profiles, kems, signatures, aeads, share] =
        read_hello(frame, &mut transcript, CLIENT_HELLO, OFFERS)?;
    let kems = decode_list(&kems, Tag::KEM_OFFER)?;
    let signatures = decode_list(&signatures, Tag::SIG_OFFER)?;
    let aeads = decode_list(&aeads, Tag::AEAD_OFFER)?;

    let select = |code: &u8| {
        let profile = *Profile::ALL.iter().find(|&&profile| profile as u8 == *code)?;
        let parameters = profile.parameters();
        let allowed = profile >= config.min_profile && profile.is_offered_on(generation);
        if !allowed
            || !kems.contains(&(parameters.kem as u16))
            || share.len() != parameters.kem.share_len()
        {
            return None;
        }
        let mut offered = parameters
            .signatures
            .iter()
            .filter(|&&alg| signatures.contains(&signature_scheme(alg, generation)));
        let identity = offered.find_map(|&alg| config.identity(alg))?.clone();
        let shared = config.aeads.iter().copied().filter(|&aead| aeads.contains(&(aead as u16)));
        let aeads: Vec<_> = shared.take(parameters.aead_count).collect();
        (aeads.len() == parameters.aead_count).then_some(Mode {
            side: Side::Server,
            generation,
            profile,
            aeads,
            identity,
        })
    };
    let mode = profiles.iter().find_map(select).ok_or(Error::NoProfile(config.min_profile))?;

    let kem = mode.profile.parameters().kem;
    let Encapsulated { ciphertext, secret } = encapsulate(kem, &share)?;
    let values = [
        vec![mode.profile as u8],
        encode_list([kem as u16]),
        encode_list([signature_scheme(mode.identity.alg(), generation)]),
        encode_list(mode.aeads.iter().map(|&aead| aead as u16)),
        ciphertext,
    ];
    let tlvs: Vec<_> = SELECTIONS.into_iter().zip(values.iter().map(Vec::as_slice)).collect();
    send_hello(out, &mut transcript, SERVER_HELLO, &tlvs);
    let mut state = Authenticating::new(mode, &secret, transcript);
    state.send_auth(out)?;
    Ok(state)
}
