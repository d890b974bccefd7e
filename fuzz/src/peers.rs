//! A whole peer, facing a stranger or an authenticated peer that sends anything.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use npamp_cc_doc::Event as Documents;
use npamp_link::{Config, Link, LinkEvent};
use npamp_session::{Error, Event, Session};
use npamp_wire::{Channel, Flags, FrameType, HEADER_LEN, Header};

use crate::fixtures::{self, KEYS};
use crate::parsers::assert_text;

/// A selector, then a SERVER_HELLO's payload, or a mask over the real server's flight.
pub fn handshake_client(input: &[u8]) {
    handshake(input, 1);
}

/// A selector, then a CLIENT_HELLO's payload, or a mask over one of the real client's flights.
pub fn handshake_server(input: &[u8]) {
    handshake(input, if input.first().is_some_and(|selector| selector & 8 != 0) { 2 } else { 0 });
}

/// The server is established exactly when no flight was changed.
fn handshake(input: &[u8], changed_flight: usize) {
    let Some((&selector, octets)) = input.split_first() else { return };
    let ((generation, config), now) = (fixtures::mode(selector), Instant::now());
    let mut from = Session::client(config.clone(), generation, now).unwrap();
    let (mut to, mut intact) = (Session::server(config, generation, now), true);

    for index in 0..3 {
        let sent = from.poll_transmit().unwrap_or_default();
        let mut flight = sent.clone();
        if index == changed_flight && selector & 4 == 0 {
            flight.iter_mut().rev().zip(octets).for_each(|(octet, mask)| *octet ^= mask);
        } else if index == changed_flight {
            let real = Header::decode(sent.first_chunk().unwrap()).unwrap();
            let flags = if index == 2 { Flags::ENC } else { Flags::NONE };
            let header =
                Header::new(flags, real.frame_type, Channel::CONTROL, 0, octets.len() as u32);
            flight = [&header.encode(), octets, &sent[HEADER_LEN + real.payload_len as usize..]]
                .concat();
        }
        intact &= flight == sent;
        if let Err(error) = to.handle_input(&mut BytesMut::from(&flight[..]), now) {
            assert_text(&error.to_string());
        }
        assert_eq!(to.negotiated().is_some(), intact && index > 0);
        std::mem::swap(&mut from, &mut to);
    }
}

/// A selector, then frames of `channel u8, type u8, length u16, payload`, sealed by a real client.
/// Whatever they are, the server's own frames stay valid and the association ends once idle.
pub fn association(input: &[u8]) {
    let Some((selector, mut frames)) = input.split_first() else { return };
    let ((generation, session), mut now) = (fixtures::mode(selector % 2), Instant::now());
    let mut config = Config::new(KEYS[0].clone());
    Arc::make_mut(&mut config.carriage).routes.push(fixtures::route().serving().receiving());
    let mut server = Link::server(config, generation, now);
    let mut client = Session::client(session, generation, now).unwrap();

    let mut is_open = round_trip(&mut client, &mut server, now);
    while is_open
        && let Some((&[channel, low, high_len, low_len], rest)) = frames.split_first_chunk()
    {
        let payload;
        (payload, frames) =
            rest.split_at(rest.len().min(u16::from_be_bytes([high_len, low_len]).into()));
        let channel =
            [Channel::CONTROL, Channel::BRIDGE, Channel::DISCOVERY][usize::from(channel % 3)];
        // After a real re-key the client would need keys that it never asked for.
        if (channel, low) == (Channel::CONTROL, 6)
            || client.send(channel, FrameType(0x0100 + u16::from(low)), &[payload], now).is_err()
        {
            return;
        }
        is_open = round_trip(&mut client, &mut server, now);
    }
    now += Duration::from_mins(2);
    server.handle_timeout(now);
    assert_eq!(server.poll_timeout(), None);
}

/// Tells whether the association goes on.
fn round_trip(client: &mut Session, server: &mut Link, now: Instant) -> bool {
    server.handle_input(&mut BytesMut::from(&client.poll_transmit().unwrap_or_default()[..]), now);
    while let Some(event) = server.poll_event() {
        match event {
            LinkEvent::Documents(Documents::Requested(exchange, ..)) => {
                server.documents().unwrap().serve(exchange, Ok(fixtures::set([])));
            }
            LinkEvent::Documents(Documents::Pushed(exchange, ..)) => {
                server.settle(exchange, Ok(()))
            }
            LinkEvent::Ended(ending) => {
                assert_text(&ending.to_string());
                return false;
            }
            _ => {}
        }
    }
    let mut output = BytesMut::from(&server.poll_transmit(now).unwrap_or_default()[..]);
    loop {
        match client.handle_input(&mut output, now) {
            Ok(Some(event)) => assert_ne!(event, Event::Closed),
            Ok(None) => break,
            // The acknowledgement of a ratchet step that the client's session never took.
            Err(Error::Unexpected(FrameType(0x0105), Channel::CONTROL)) => return false,
            Err(error) => panic!("the server sent a bad frame: {error}"),
        }
    }
    assert_eq!(client.dropped_frames(), 0, "the server sent a bad frame");
    true
}
