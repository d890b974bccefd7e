use clap::Args;
use npamp_sdk::report::{BindingClaim, Claims, DocumentClaim, ReleaseClaim, SignerClaim};
use npamp_sdk::{Consumer, Origin, Policy};

use crate::failure::Result;
use crate::options::{Fetching, Target};
use crate::output;

#[derive(Args)]
pub(crate) struct Inspect {
    /// A folder, a document, a release, binding or revocation file, an https:// URL, or a locator in quotes
    #[arg(value_name = "PATH|FROM")]
    from: String,
    /// Print the claims as JSON
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    fetching: Fetching,
    #[command(flatten)]
    target: Target,
}

impl Inspect {
    pub(crate) async fn run(self) -> Result {
        let from: Origin = self.from.parse()?;
        let mut settings = self.target.settings().await?;
        self.fetching.apply(&mut settings)?;
        let claims =
            Consumer::new(Policy::digest_only()).with_settings(settings).inspect(from).await?;
        if self.json {
            output::json(&claims)?;
        } else {
            lines(&claims).iter().try_for_each(output::line)?;
        }
        tracing::info!("these are claims, which anyone can make; only --trust checks who signed");
        Ok(())
    }
}

fn lines(claims: &Claims) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(found) = &claims.document {
        lines.push(format!("document {}", document(found)));
        lines.extend(claims.signatures.iter().map(|alg| format!("  has a raw {alg} signature")));
        lines.extend(claims.keys.iter().map(|key| format!("  carries the key {key}")));
        lines.extend(claims.sigstore.then(|| SIGSTORE.into()));
        lines.extend(claims.release.is_none().then(|| "no release".into()));
    }
    lines.extend(claims.release.iter().flat_map(release));
    lines.extend(claims.bindings.iter().flat_map(binding));
    for revocation in &claims.revocations {
        lines.push(format!("revocation of {}, with serial {}", revocation.key, revocation.serial));
        lines.extend(revocation.signers.iter().map(signer));
    }
    lines.extend(claims.problems.iter().map(|problem| format!("problem: {problem}")));
    lines
}

fn release(claim: &ReleaseClaim) -> Vec<String> {
    let until = until(&claim.expires, claim.expired);
    let mut lines = vec![format!("release {:?} serial {}, {until}", claim.name, claim.serial)];
    lines.extend(claim.documents.iter().map(|listed| format!("  lists {}", document(listed))));
    lines.extend(claim.tree.iter().map(|tree| format!("  lists a tree, sha256:{tree}")));
    lines.extend(claim.signers.iter().map(signer));
    lines.extend(claim.signers.is_empty().then(|| "  names no key".into()));
    lines.extend(claim.sigstore.then(|| SIGSTORE.into()));
    lines
}

fn binding(claim: &BindingClaim) -> Vec<String> {
    let until = until(&claim.expires, claim.expired);
    let mut lines = vec![format!("binding of {}, from {}, {until}", claim.key, claim.not_before)];
    lines.extend(
        claim.names.iter().flatten().map(|name| format!("  only for releases named {name:?}")),
    );
    lines.extend(claim.signers.iter().map(signer));
    lines
}

fn signer(SignerClaim { key, alg, holds, .. }: &SignerClaim) -> String {
    if *holds {
        return format!("  signed by {key} ({alg})");
    }
    format!("  NOT signed by {key} ({alg}), though it says so")
}

fn document(DocumentClaim { doc_id, sha256, .. }: &DocumentClaim) -> String {
    format!("{doc_id}, sha256:{sha256}")
}

fn until(expires: &str, has_passed: bool) -> String {
    format!("{} {expires}", if has_passed { "EXPIRED at" } else { "until" })
}

const SIGSTORE: &str = "  has a Sigstore bundle";
