//! The AUTH frames (handshake binding §6), which both roles make and check alike.

use npamp_crypto::{PublicKey, SigningKey};
use npamp_wire::{Channel, Frame, FrameType, Generation, Tag};

use super::{CLIENT_AUTH, SERVER_AUTH};
use crate::established::Established;
use crate::protection::TrafficKey;
use crate::schedule::{Secret, Side, Transcript};
use crate::suite::signature_scheme;
use crate::tlvs::{encode_tlvs, exact_tlvs};
use crate::{Aead, Config, Error, Negotiated, Profile};

/// What the hellos settled.
pub(crate) struct Mode {
    pub(crate) side: Side,
    pub(crate) generation: Generation,
    pub(crate) profile: Profile,
    pub(crate) aeads: Vec<Aead>,
    pub(crate) identity: SigningKey,
}

/// A peer that has handshake keys and waits for the other's AUTH frame.
pub(crate) struct Authenticating {
    pub(crate) mode: Mode,
    pub(crate) secret: Secret,
    /// Each side's handshake traffic secret.
    pub(crate) traffic: [Secret; 2],
    transcript: Transcript,
    /// The transcript hash through the latest CertVerify.
    verified_hash: Vec<u8>,
    /// Frames sealed under our handshake key.
    sealed: u64,
}

impl Authenticating {
    pub(crate) fn new(mode: Mode, shared: &[u8], transcript: Transcript) -> Box<Self> {
        let hash = mode.profile.parameters().hash;
        let secret = Secret::extract(hash, &[], shared);
        let traffic = ["c hs", "s hs"].map(|label| secret.derive(label, &transcript.hash(hash)));
        Box::new(Self { mode, secret, traffic, transcript, verified_hash: Vec::new(), sealed: 0 })
    }

    /// Checks the peer's AUTH frame and, on a client, answers it.
    pub(crate) fn on_auth(
        &mut self,
        config: &Config,
        frame: Frame,
        out: &mut Vec<u8>,
    ) -> Result<Box<Established>, Error> {
        let peer = self.verify_auth(frame)?;
        if self.mode.side == Side::Client {
            if !config.accepts(peer.handle()) {
                return Err(Error::WrongPeer(peer.handle()));
            }
            self.send_auth(out)?;
        }
        let Mode { side, generation, profile, ref aeads, .. } = self.mode;
        let negotiated = Negotiated { peer, generation, profile, aeads: aeads.clone() };
        Ok(Established::new(
            config,
            side,
            negotiated,
            self.secret.derive("master", &self.verified_hash),
        ))
    }

    pub(crate) fn send_auth(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let (side, identity) = (self.mode.side, self.mode.identity.clone());
        let key = encode_tlvs(&[(Tag::IDENTITY_KEY, identity.public_key().raw())]);
        let signature = identity.sign_protocol(&self.add_identity(side, &key))?;
        let verify = encode_tlvs(&[(Tag::CERT_VERIFY, &[&self.scheme()[..], &signature].concat())]);
        let mac = self.add_cert_verify(side, &verify).mac(&self.verified_hash);
        let finished = encode_tlvs(&[(Tag::FINISHED, &mac)]);
        self.transcript.add_tlvs(&finished);
        self.seal(out, auth_type(side), &[&key, &verify, &finished]);
        Ok(())
    }

    pub(crate) fn seal(&mut self, out: &mut Vec<u8>, frame_type: FrameType, parts: &[&[u8]]) {
        self.key(self.mode.side).seal(out, Channel::CONTROL, frame_type, self.sealed, parts);
        self.sealed += 1;
    }

    fn verify_auth(&mut self, frame: Frame) -> Result<PublicKey, Error> {
        let (side, header) = (self.mode.side.other(), frame.header);
        let known = [auth_type(side), FrameType::ERROR].contains(&header.frame_type);
        if !known || header.channel != Channel::CONTROL || header.sequence != 0 {
            return Err(Error::Unexpected(header.frame_type, header.channel));
        }
        let payload = self.key(side).open(frame).ok_or(Error::Decrypt)?.payload;
        if header.flags.intersects(self.mode.generation.rules().refused_flags) {
            return Err(Error::Flags);
        }
        if header.frame_type == FrameType::ERROR {
            return Err(Error::from_body(&payload));
        }
        let [key, verify, finished] =
            exact_tlvs(payload, [Tag::IDENTITY_KEY, Tag::CERT_VERIFY, Tag::FINISHED])?;

        let peer = PublicKey::from_raw(self.mode.identity.alg(), &key)
            .map_err(|_| Error::Field(Tag::IDENTITY_KEY))?;
        let input = self.add_identity(side, &encode_tlvs(&[(Tag::IDENTITY_KEY, &key)]));
        if !verify
            .strip_prefix(&self.scheme())
            .is_some_and(|signature| peer.verify(&input, signature))
        {
            return Err(Error::CertVerify);
        }
        let finished_key = self.add_cert_verify(side, &encode_tlvs(&[(Tag::CERT_VERIFY, &verify)]));
        if !finished_key.verify_mac(&self.verified_hash, &finished) {
            return Err(Error::Finished);
        }
        self.transcript.add_tlvs(&encode_tlvs(&[(Tag::FINISHED, &finished)]));
        Ok(peer)
    }

    /// Absorbs the IdentityKey TLV, and returns what `side` signs.
    fn add_identity(&mut self, side: Side, tlv: &[u8]) -> Vec<u8> {
        self.transcript.add_frame(auth_type(side), tlv);
        signing_input(self.mode.generation, side, &self.transcript.hash(self.secret.hash))
    }

    /// Absorbs the CertVerify TLV, and returns the Finished key of `side`.
    fn add_cert_verify(&mut self, side: Side, tlv: &[u8]) -> Secret {
        self.transcript.add_tlvs(tlv);
        self.verified_hash = self.transcript.hash(self.secret.hash);
        self.traffic[side as usize].derive("finished", &[])
    }

    pub(crate) fn key(&self, side: Side) -> TrafficKey {
        self.traffic[side as usize].traffic_key(side, 0, self.mode.aeads[0], Channel::CONTROL)
    }

    fn scheme(&self) -> [u8; 2] {
        signature_scheme(self.mode.identity.alg(), self.mode.generation).to_be_bytes()
    }
}

pub(crate) fn signing_input(generation: Generation, side: Side, transcript_hash: &[u8]) -> Vec<u8> {
    let role = if side == Side::Client { "client" } else { "server" };
    let context =
        format!("{:64}{}, {role} CertificateVerify\0", "", generation.rules().cert_verify_prefix);
    [context.as_bytes(), transcript_hash].concat()
}

fn auth_type(side: Side) -> FrameType {
    if side == Side::Client { CLIENT_AUTH } else { SERVER_AUTH }
}
