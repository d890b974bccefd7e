//! What was checked, for people and as JSON.

use data_encoding::BASE64;
use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::ProofAlg;
use npamp_net::Association;
use npamp_trust::{Assurance, Verdict, Verified};
use serde_json::{Value, json};

/// One line that claims no more than was established of a document that a peer sent.
pub(crate) fn summary(document: &Verified) -> String {
    let checked = checked(document);
    let checked =
        checked.as_deref().unwrap_or("peer and digest alone; pass --trust to check a signature");
    format!("{}: checked {checked}", name(document.set()))
}

pub(crate) fn name(set: &DocumentSet) -> String {
    format!(
        "{} ({} octets, {})",
        String::from_utf8_lossy(set.doc_id()),
        set.octets().len(),
        set.digest()
    )
}

/// Who vouches for it, and for what, if anyone was asked to.
pub(crate) fn checked(document: &Verified) -> Option<String> {
    let keys =
        document.vouched_by().iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
    Some(match document.assurance() {
        Assurance::Release(release) => format!(
            "release {:?} serial {}, valid until {}, signed by {keys}",
            release.name(),
            release.serial(),
            humantime::format_rfc3339_seconds(release.expires())
        ),
        Assurance::Signature => {
            format!("signature by {keys}, which proves neither its name nor that it is current")
        }
        _ => return None,
    })
}

pub(crate) fn log(document: &Verified) {
    warn_unsupported(document);
    tracing::info!("{}", summary(document));
}

pub(crate) fn warn_unsupported(document: &Verified) {
    for (index, proof, _) in
        proofs(document).filter(|(.., verdict)| *verdict == Verdict::Unsupported)
    {
        tracing::warn!(
            "ProofUnsupported: proof {index} has proof_alg {}, which cannot be checked here",
            proof.alg
        );
    }
}

pub(crate) fn association(association: &Association) -> Value {
    let negotiated = association.negotiated();
    json!({
        "ok": true,
        "peer": negotiated.peer.handle().to_string(),
        "generation": negotiated.generation.to_string(),
        "profile": negotiated.profile.to_string(),
        "transport": association.transport().to_string(),
    })
}

pub(crate) fn document(role: &Role, document: &Verified) -> Value {
    let set = document.set();
    let proof = |(index, proof, verdict): (usize, &Proof, Verdict)| {
        let mut described = json!({ "index": index, "proof_alg": proof.alg.to_string(), "kind": kind(proof), "size": proof.octets.len() });
        described["verdict"] = match verdict {
            Verdict::Valid => "valid",
            Verdict::Unsupported => "ProofUnsupported",
            _ => "unchecked",
        }
        .into();
        if verdict == Verdict::Unsupported {
            described["base64"] = BASE64.encode(&proof.octets).into();
        }
        described
    };
    let release = document.release().map(|release| {
        let expires = humantime::format_rfc3339_seconds(release.expires()).to_string();
        json!({ "name": release.name(), "serial": release.serial(), "expires": expires })
    });
    json!({
        "doc_id": String::from_utf8_lossy(set.doc_id()),
        "source": if let Role::Source(id) = role { Some(id) } else { None },
        "media_type": set.media_type(),
        "size": set.octets().len(),
        "digest": set.digest().to_string(),
        "checked": match document.assurance() {
            Assurance::Release(_) => "release",
            Assurance::Signature => "signature",
            _ => "digest",
        },
        "vouched_by": document.vouched_by().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "release": release,
        "proofs": proofs(document).map(proof).collect::<Vec<_>>(),
    })
}

/// Adds the fields of one JSON object to another.
pub(crate) fn merge(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

fn proofs(document: &Verified) -> impl Iterator<Item = (usize, &Proof, Verdict)> {
    let proofs = document.set().proofs().iter().zip(document.verdicts()).enumerate();
    proofs.map(|(index, (proof, verdict))| (index, proof, *verdict))
}

fn kind(proof: &Proof) -> String {
    match proof.alg {
        alg if let Some(key) = alg.key_alg(proof.octets.len()) => key.to_string(),
        ProofAlg::RELEASE => "release".into(),
        ProofAlg::KEY_BINDING => "key-binding".into(),
        ProofAlg::PUBLIC_KEY => "public-key".into(),
        ProofAlg::CONTENT_DIGEST => "content-digest".into(),
        _ => "other".into(),
    }
}
