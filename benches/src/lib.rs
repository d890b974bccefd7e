//! What the benchmarks and load tests share. Every failure is a panic.

use std::sync::Arc;

use npamp_cc_doc::{Agreement, Bundle, DocumentSet, Proof, Route};
use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_net::{Catalog, Client, Config, Locator, Policy, Server};
use tokio::runtime::{Builder, Runtime};

/// The length of Resend's agents.json.
pub const SMALL: usize = 43_166;
/// The length of Slack's source.
pub const LARGE: usize = 3_417_312;

/// A publisher's two keys.
pub fn signers() -> [SigningKey; 2] {
    [KeyAlg::Ed25519, KeyAlg::MlDsa87].map(|alg| SigningKey::from_seed(alg, &[1; 32]).unwrap())
}

/// Requires both [`signers`].
pub fn both_signatures() -> Policy {
    Policy::signed_by(signers().map(|key| key.public_key().clone()))
}

/// Octets that do not compress, so that a measurement moves every one of them.
pub fn noise(len: usize) -> Vec<u8> {
    let mut octets = vec![0; len];
    fastrand::Rng::with_seed(1).fill(&mut octets);
    octets
}

/// Text that compresses only to half, so that a server holds much besides it.
pub fn hexadecimal(len: usize) -> Vec<u8> {
    noise(len).into_iter().map(|octet| b"0123456789abcdef"[usize::from(octet % 16)]).collect()
}

/// A document of `len` octets of [`noise`], signed by both [`signers`].
pub fn signed(len: usize) -> Arc<DocumentSet> {
    let octets = noise(len);
    let proofs = signers().map(|key| Proof::signature(&key, &octets).unwrap());
    let set = DocumentSet::new(
        "agents.json",
        "application/json",
        octets.into(),
        DigestAlg::SHA256,
        &Registry::default(),
    );
    Arc::new(set.unwrap().with_proofs(proofs).unwrap())
}

/// A runtime on the calling thread.
pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// A client with a fresh identity.
pub fn client() -> Client {
    Client::new(Config::new(SigningKey::generate(KeyAlg::Ed25519).unwrap()), AgentsJson)
}

/// Serves [`signed`] on a thread of its own, and returns a locator that asks for QUIC.
pub fn serve(len: usize) -> Locator {
    let route = Route::new(Arc::new(AgentsJson), Agreement::random(&AgentsJson).unwrap()).unwrap();
    let config = Config::new(SigningKey::generate(KeyAlg::Ed25519).unwrap());
    let (config, runtime) =
        (config.serve(route, Catalog::single(Bundle::new(signed(len)))), runtime());
    let server =
        runtime.block_on(async { Server::bind("127.0.0.1:0", config).await?.with_quic() }).unwrap();
    let locator = server.locators().remove(0);
    std::thread::spawn(move || runtime.block_on(server.run()));
    locator
}
