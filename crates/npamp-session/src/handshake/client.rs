//! The client's offer, and its check of the server's selection.

use npamp_crypto::KeyAlg;
use npamp_wire::{Frame, Generation, Tag};

use super::auth::{Authenticating, Mode};
use super::{
    CLIENT_HELLO, OFFERS, SELECTIONS, SERVER_HELLO, decode_list, encode_list, read_hello,
    send_hello,
};
use crate::kem::KemSecret;
use crate::schedule::{Side, Transcript};
use crate::suite::signature_scheme;
use crate::{Config, Error, Profile};

/// A client that has sent CLIENT_HELLO.
pub(crate) struct Offered {
    generation: Generation,
    profiles: Vec<Profile>,
    signatures: Vec<KeyAlg>,
    secret: KemSecret,
    transcript: Transcript,
}

impl Offered {
    pub(crate) fn start(
        config: &Config,
        generation: Generation,
        (secret, share): (KemSecret, Vec<u8>),
        out: &mut Vec<u8>,
    ) -> Result<Box<Self>, Error> {
        // One KEMShare is sent, so only the profiles that use its KEM can be offered.
        let lowest = config.min_profile.parameters();
        let signatures: Vec<_> = lowest
            .signatures
            .iter()
            .copied()
            .filter(|&alg| config.identity(alg).is_some())
            .collect();
        let usable = |profile: &Profile| {
            *profile >= config.min_profile
                && profile.is_offered_on(generation)
                && profile.parameters().kem == lowest.kem
                && profile.identity_algs().iter().any(|alg| signatures.contains(alg))
        };
        let profiles: Vec<_> = Profile::ALL.iter().copied().filter(usable).collect();
        if profiles.is_empty() {
            return Err(Error::NoProfile(config.min_profile));
        }
        let values = [
            profiles.iter().map(|&profile| profile as u8).collect(),
            encode_list([lowest.kem as u16]),
            encode_list(signatures.iter().map(|&alg| signature_scheme(alg, generation))),
            encode_list(config.aeads.iter().map(|&aead| aead as u16)),
            share,
        ];
        let mut transcript = Transcript::default();
        let tlvs: Vec<_> = OFFERS.into_iter().zip(values.iter().map(Vec::as_slice)).collect();
        send_hello(out, &mut transcript, CLIENT_HELLO, &tlvs);
        Ok(Box::new(Self { generation, profiles, signatures, secret, transcript }))
    }

    pub(crate) fn on_server_hello(
        &mut self,
        config: &Config,
        frame: Frame,
    ) -> Result<Box<Authenticating>, Error> {
        let [profile, kem, signature, aeads, ciphertext] =
            read_hello(frame, &mut self.transcript, SERVER_HELLO, SELECTIONS)?;
        let offered = self.profiles.iter().find(|&&offered| profile[..] == [offered as u8]);
        let profile = *offered.ok_or(Error::Downgrade(Tag::PROFILE_SELECT))?;
        let parameters = profile.parameters();
        if kem[..] != (parameters.kem as u16).to_be_bytes() {
            return Err(Error::Downgrade(Tag::KEM_SELECT));
        }
        let selected = |alg: &&KeyAlg| {
            self.signatures.contains(alg)
                && signature[..] == signature_scheme(**alg, self.generation).to_be_bytes()
        };
        let identity =
            parameters.signatures.iter().find(selected).and_then(|&alg| config.identity(alg));
        let identity = identity.ok_or(Error::Downgrade(Tag::SIG_SELECT))?.clone();

        let offered = |code: &u16| config.aeads.iter().copied().find(|&aead| aead as u16 == *code);
        let aeads: Option<Vec<_>> =
            decode_list(&aeads, Tag::AEAD_SELECT)?.iter().map(offered).collect();
        let aeads = aeads
            .filter(|aeads| aeads.len() == parameters.aead_count && !aeads[1..].contains(&aeads[0]))
            .ok_or(Error::Downgrade(Tag::AEAD_SELECT))?;

        let shared = self.secret.decapsulate(&ciphertext)?;
        let mode =
            Mode { side: Side::Client, generation: self.generation, profile, aeads, identity };
        Ok(Authenticating::new(mode, &shared, std::mem::take(&mut self.transcript)))
    }
}
