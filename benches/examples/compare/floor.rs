//! The least that a fetch can cost: its primitives and its loopback traffic, each measured alone.

use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey, X25519};
use aws_lc_rs::kem::{DecapsulationKey, ML_KEM_768};
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair};
use npamp_benches::{signed, signers};
use npamp_cc_doc::DocumentSet;
use npamp_crypto::Digest;

use crate::library::{Work, cpu_each};

pub(crate) struct Floor {
    work: Work,
    set: Arc<DocumentSet>,
    server: SocketAddr,
    buffer: Vec<u8>,
}

impl Floor {
    /// Starts a plain TCP server, which answers a length with that many octets.
    pub(crate) fn new(work: Work) -> Self {
        let (set, listener) = (signed(work.len), TcpListener::bind("127.0.0.1:0").unwrap());
        let (server, buffer) = (listener.local_addr().unwrap(), vec![1; set.size() as usize]);
        let reply = buffer.clone();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().map(Result::unwrap) {
                let mut len = [0; size_of::<usize>()];
                socket.set_nodelay(true).unwrap();
                while socket.read_exact(&mut len).is_ok() {
                    socket.write_all(&reply[..usize::from_be_bytes(len)]).unwrap();
                }
            }
        });
        Self { work, set, server, buffer }
    }

    pub(crate) fn measure(&mut self, count: u32) -> f64 {
        let mut total = self.loopback(count) + self.encryption(count);
        total += cpu_each(count, || drop(black_box(Digest::sha256(self.set.octets()))));
        for (key, proof) in signers().iter().zip(self.set.proofs()).filter(|_| self.work.signatures)
        {
            total += cpu_each(count, || {
                assert!(key.public_key().verify(self.set.octets(), &proof.octets))
            });
        }
        if self.work.cold { total + handshakes(count) } else { total }
    }

    /// A cold fetch also connects, and makes a round trip for TLS and one for N-PAMP.
    fn loopback(&mut self, count: u32) -> f64 {
        let (size, server) = (self.buffer.len(), self.server);
        let mut ask = |socket: &mut TcpStream, len: usize| {
            socket.write_all(&len.to_be_bytes()).unwrap();
            socket.read_exact(&mut self.buffer[..len]).unwrap();
        };
        if self.work.cold {
            return cpu_each(count, || {
                let mut socket = TcpStream::connect(server).unwrap();
                [600, 1400, size].into_iter().for_each(|len| ask(&mut socket, len));
            });
        }
        let mut socket = TcpStream::connect(server).unwrap();
        ask(&mut socket, size);
        cpu_each(count, || ask(&mut socket, size))
    }

    /// Sealing and opening, for each of the two layers.
    fn encryption(&mut self, count: u32) -> f64 {
        let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &[1; 32]).unwrap());
        let nonce = || Nonce::assume_unique_for_key([0; 12]);
        2.0 * cpu_each(count, || {
            let tag =
                key.seal_in_place_separate_tag(nonce(), Aad::empty(), &mut self.buffer).unwrap();
            key.open_in_place_separate_tag(nonce(), Aad::empty(), tag.as_ref(), &mut self.buffer)
                .unwrap();
        })
    }
}

/// Both ends of TLS and of N-PAMP: four X25519 halves, one ML-KEM-768 exchange, three signatures.
fn handshakes(count: u32) -> f64 {
    let x25519 = cpu_each(count, || {
        let private = PrivateKey::from_private_key(&X25519, &[1; 32]).unwrap();
        let public = private.compute_public_key().unwrap();
        agreement::agree(&private, UnparsedPublicKey::new(&X25519, public), (), |_| Ok(()))
            .unwrap();
    });
    let ml_kem = cpu_each(count, || {
        let key = DecapsulationKey::generate(&ML_KEM_768).unwrap();
        key.decapsulate(key.encapsulation_key().unwrap().encapsulate().unwrap().0).unwrap();
    });
    let key = Ed25519KeyPair::from_seed_unchecked(&[1; 32]).unwrap();
    let public = aws_lc_rs::signature::UnparsedPublicKey::new(&ED25519, key.public_key());
    let ed25519 =
        cpu_each(count, || public.verify(&[0; 130], key.sign(&[0; 130]).as_ref()).unwrap());
    4.0 * x25519 + ml_kem + 3.0 * ed25519
}
