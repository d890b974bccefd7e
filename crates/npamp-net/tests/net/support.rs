use std::sync::Arc;
use std::time::{Duration, SystemTime};

use npamp_cc_doc::{Agreement, BindingTag, Bundle, DocumentSet, ProtocolId, Route};
use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_net::*;
use npamp_trust::Release;

pub(crate) const ID: ProtocolId = ProtocolId(0x42);

pub(crate) fn keys(seed: u8) -> [SigningKey; 2] {
    [KeyAlg::Ed25519, KeyAlg::MlDsa87].map(|alg| SigningKey::from_seed(alg, &[seed; 32]).unwrap())
}

pub(crate) fn config(seed: u8) -> Config {
    let mut config = Config::new(keys(seed)[0].clone());
    config.session.identities = keys(seed).into();
    config
}

pub(crate) fn route() -> Route {
    let agreement = Agreement { binding_tag: BindingTag::new(0x1D0C).unwrap(), protocol_id: ID };
    Route::new(Arc::new(AgentsJson), agreement).unwrap()
}

pub(crate) fn set(doc_id: &str, octets: impl Into<Vec<u8>>) -> DocumentSet {
    DocumentSet::new(
        doc_id,
        "application/json",
        octets.into().into(),
        DigestAlg::SHA256,
        &Registry::default(),
    )
    .unwrap()
}

pub(crate) fn single(octets: impl Into<Vec<u8>>) -> Catalog {
    Catalog::single(Bundle::new(set("agents.json", octets)))
}

/// A main document and two sources that all hold `serial`, under a release that [`policy`] takes.
pub(crate) fn released(serial: u64) -> Bundle {
    let bundle = |proofs: &[_]| {
        let with = |id, text: String| Arc::new(set(id, text).with_proofs(proofs.to_vec()).unwrap());
        let mut bundle = Bundle::new(with(
            "agents.json",
            format!(r#"{{"sources":[{{"id":"a"}},{{"id":"b c"}}],"v":{serial}}}"#),
        ));
        bundle.sources.insert("a".into(), with("source/a", format!("[1,{serial}]")));
        bundle.sources.insert("b c".into(), with("source/b c", format!("[2,{serial}]")));
        bundle
    };
    let expires = SystemTime::UNIX_EPOCH + Duration::from_secs((1 << 35) + serial);
    let mut release = Release::draft(&AgentsJson, &bundle(&[]), "api", serial, expires).unwrap();
    release.sign(&keys(9)[0]).unwrap();
    bundle(&[release.to_proof()])
}

pub(crate) fn policy() -> Policy {
    Policy::signed_by([keys(9)[0].public_key().clone()]).release("api")
}

/// Listens on TCP and QUIC. A free TCP port may be taken for UDP.
pub(crate) async fn bind(config: Config) -> Server {
    if cfg!(windows) {
        // Wine cannot run QUIC, and the tests that need it are ignored.
        return Server::bind("127.0.0.1:0", config).await.unwrap();
    }
    for _ in 0..10 {
        if let Ok(server) = Server::bind("127.0.0.1:0", config.clone()).await.unwrap().with_quic() {
            return server;
        }
    }
    panic!("no port is free for both");
}

/// Runs `server` until the test ends, and returns its first locator, for TCP.
pub(crate) fn start(server: Server) -> Locator {
    let mut locator = server.locators().remove(0);
    locator.transport = Transport::Tcp;
    tokio::spawn(server.run());
    locator
}

pub(crate) async fn serve(provider: impl Provider) -> Locator {
    start(bind(config(1).serve(route(), provider)).await)
}

pub(crate) fn client() -> Client {
    Client::new(config(2), AgentsJson)
}

pub(crate) async fn bounded<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work).await.expect("it hangs")
}
