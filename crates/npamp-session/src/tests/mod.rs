//! Two peers in memory, with access to their keys so that either can misbehave.

mod established;
mod handshake;
mod upstream;

use std::sync::Arc;
use std::time::Instant;

use bytes::BytesMut;
use npamp_crypto::{KeyAlg, SigningKey};
use npamp_wire::{Channel, FrameType, Generation};

use crate::established::Established;
use crate::session::State;
use crate::{Config, Error, Event, Profile, Session};

const DATA: FrameType = FrameType(0x0100);

fn config(seed: u8, min_profile: Profile) -> Config {
    let key = |alg| SigningKey::from_seed(alg, &[seed; 32]).unwrap();
    Config {
        identities: vec![key(KeyAlg::Ed25519), key(KeyAlg::MlDsa87)],
        min_profile,
        ..Config::new(key(KeyAlg::Ed25519))
    }
}

fn feed(to: &mut Session, octets: &[u8]) -> Result<Vec<Event>, Error> {
    let mut input = BytesMut::from(octets);
    std::iter::from_fn(|| to.handle_input(&mut input, Instant::now()).transpose()).collect()
}

fn open(session: &mut Session) -> (&mut Established, &mut Vec<u8>) {
    let State::Established(open) = &mut session.state else { panic!("not established") };
    (open, &mut session.output)
}

struct Pair {
    client: Session,
    server: Session,
}

impl Pair {
    fn new(generation: Generation, client: Config, server: Config) -> Result<Self, Error> {
        let client = Session::client(Arc::new(client), generation, Instant::now())?;
        Ok(Self { client, server: Session::server(Arc::new(server), generation, Instant::now()) })
    }

    fn handshake(mut self) -> Result<Self, Error> {
        self.up()?;
        assert_eq!(self.down()?, [Event::Established]);
        assert_eq!(self.up()?, [Event::Established]);
        Ok(self)
    }

    fn established(generation: Generation, profile: Profile) -> Self {
        Self::new(generation, config(1, profile), config(2, profile)).unwrap().handshake().unwrap()
    }

    /// Delivers the client's output.
    fn up(&mut self) -> Result<Vec<Event>, Error> {
        feed(&mut self.server, &self.client.poll_transmit().unwrap_or_default())
    }

    /// Delivers the server's output.
    fn down(&mut self) -> Result<Vec<Event>, Error> {
        feed(&mut self.client, &self.server.poll_transmit().unwrap_or_default())
    }

    /// Has the client seal any frame, and delivers it.
    fn inject(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        payload: &[u8],
    ) -> Result<Vec<Event>, Error> {
        let (open, out) = open(&mut self.client);
        open.sending.seal(
            out,
            npamp_wire::Flags::ENC,
            channel,
            frame_type,
            &[payload],
            Instant::now(),
        );
        self.up()
    }

    /// Asserts that a frame gets through in each direction.
    fn assert_works(&mut self) {
        self.client.send(Channel::BRIDGE, DATA, &[b"u", b"p"], Instant::now()).unwrap();
        assert!(matches!(&self.up().unwrap()[..], [Event::Frame(frame)] if frame.payload == "up"));
        self.server.send(Channel::BRIDGE, DATA, &[b"down"], Instant::now()).unwrap();
        assert!(
            matches!(&self.down().unwrap()[..], [Event::Frame(frame)] if frame.payload == "down")
        );
    }
}
