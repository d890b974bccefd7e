//! The keys and documents that targets and seeds share.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, UNIX_EPOCH};

use npamp_bridge::{Envelope, MessageKind};
use npamp_cc_doc::{Agreement, BindingTag, Bundle, DocumentSet, Proof, ProtocolId, Route};
use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_session::{Config, Profile};
use npamp_trust::{Release, Signed};
use npamp_wire::Generation;

pub(crate) const ID: ProtocolId = ProtocolId(0x42);
pub(crate) const DOCUMENT: &[u8] = br#"{"sources":[]}"#;

pub(crate) static KEYS: LazyLock<[SigningKey; 2]> = LazyLock::new(|| {
    [KeyAlg::Ed25519, KeyAlg::MlDsa87].map(|alg| SigningKey::from_seed(alg, &[1; 32]).unwrap())
});

pub(crate) static RELEASE: LazyLock<Signed<Release>> = LazyLock::new(|| {
    let expires = UNIX_EPOCH + Duration::from_secs(60);
    let mut release = Release::draft(&AgentsJson, &Bundle::new(set([])), "n", 1, expires).unwrap();
    release.sign(&KEYS[0]).unwrap();
    release
});

pub(crate) fn tag() -> BindingTag {
    BindingTag::new(0x1D0C).unwrap()
}

pub(crate) fn route() -> Route {
    Route::new(Arc::new(AgentsJson), Agreement { binding_tag: tag(), protocol_id: ID }).unwrap()
}

pub(crate) fn set(proofs: impl IntoIterator<Item = Proof>) -> Arc<DocumentSet> {
    let set = DocumentSet::new(
        "agents.json",
        "application/json",
        DOCUMENT.into(),
        DigestAlg::SHA256,
        &Registry::default(),
    );
    Arc::new(set.unwrap().with_proofs(proofs).unwrap())
}

pub(crate) fn request(id: u8, method: &str) -> Envelope {
    Envelope::new(ID, MessageKind::Request, [id; 16].into(), method)
}

/// The generation and settings that an input's first octet selects.
pub(crate) fn mode(selector: u8) -> (Generation, Arc<Config>) {
    let mut config = Config::new(KEYS[0].clone());
    config.identities = KEYS.to_vec();
    config.min_profile = [Profile::Standard, Profile::Standard, Profile::High, Profile::Sovereign]
        [usize::from(selector % 4)];
    (if selector.is_multiple_of(4) { Generation::V2 } else { Generation::V3 }, Arc::new(config))
}
