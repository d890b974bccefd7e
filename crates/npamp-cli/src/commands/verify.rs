use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::Args;
use npamp_cc_doc::Role;
use npamp_store::{Folder, Loaded, Loader};
use npamp_trust::{Context, Policy, Refusal, TrustedKey, Verified, explain_resave};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::options::{Documents, Trust};
use crate::{output, report};

#[derive(Args)]
pub(crate) struct Verify {
    /// One file, or a folder for its document and every source
    path: PathBuf,
    /// Print a report as JSON
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    trust: Trust,
}

impl Verify {
    pub(crate) fn run(self) -> Result {
        let (policy, loader) = (self.trust.policy()?, self.documents.loader());
        let (loaded, only) = load(&loader, &self.path)?;
        let context = Context::new(&*loader.mapping, &loader.registry, SystemTime::now());
        let outcome: std::result::Result<Vec<(Role, Verified)>, _> = match only {
            Some(role) => policy
                .verify(loaded.bundle.get(Some(&role))?.clone(), &role, &context)
                .map(|document| vec![(role, document)]),
            None => {
                if !loaded.rivals.is_empty() {
                    return Err(Failure::not_trusted(loaded.rivals.join("; "))
                        .hint("remove the file that was not signed"));
                }
                super::warn_all(&loaded.warnings);
                let all = policy.verify_bundle(loaded.bundle.clone(), &context);
                all.map(|all| {
                    all.documents()
                        .map(|(role, document)| (role.clone(), document.clone()))
                        .collect()
                })
            }
        };
        let documents = outcome.map_err(|refusal| explain(refusal, &loaded, &policy))?;
        if policy.keys().is_empty() && !loaded.stale.is_empty() {
            return Err(Failure::not_trusted(loaded.stale.join("; ")));
        }
        super::warn_all(&loaded.stale);
        if self.json {
            let documents: Vec<_> =
                documents.iter().map(|(role, document)| report::document(role, document)).collect();
            return output::json(&json!({ "ok": true, "documents": documents }));
        }
        documents.iter().try_for_each(|(role, document)| {
            report::warn_unsupported(document);
            let checked = report::checked(document);
            let checked = checked.as_deref().unwrap_or(
                "only that the files agree with each other; pass --trust to check who signed",
            );
            output::line(format!("{}: checked {checked}", loaded.files[role]))
        })
    }
}

/// The folder, and the one role to check if `path` is a file. A source is checked as a source.
fn load(loader: &Loader, path: &Path) -> Result<(Loaded, Option<Role>)> {
    let (_, Some(_)) = Folder::holding(path)? else { return Ok((loader.load_path(path)?, None)) };
    let file = std::path::absolute(path).map_err(Failure::local)?;
    for root in file.ancestors().skip(1).take(3) {
        let Ok(loaded) = loader.load_path(root) else { continue };
        let role = loaded
            .files
            .iter()
            .find(|(_, found)| root.join(found) == file)
            .map(|(role, _)| role.clone());
        if role.is_some() {
            return Ok((loaded, role));
        }
    }
    Ok((loader.load_path(path)?, Some(Role::Main)))
}

/// Adds which file changed, and whether saving it again accounts for that.
fn explain(refusal: Refusal, loaded: &Loaded, policy: &Policy) -> Failure {
    let mut causes = loaded.stale.clone();
    let keys = policy
        .keys()
        .iter()
        .filter_map(|key| if let TrustedKey::Key(key) = key { Some(key) } else { None });
    for (role, set) in loaded.bundle.sets().filter(|_| loaded.stale.is_empty()) {
        let signatures = || {
            set.proofs()
                .iter()
                .filter(|proof| proof.alg.key_alg(proof.octets.len()).is_some())
                .take(8)
        };
        let was_signed = |old: &[u8]| {
            keys.clone().any(|key| signatures().any(|proof| key.verify(old, &proof.octets)))
        };
        let cause = explain_resave(set.octets(), was_signed);
        causes.extend(
            cause.map(|cause| format!("since {} was signed, {cause}", loaded.files[&role])),
        );
    }
    if causes.is_empty() {
        return refusal.into();
    }
    Failure::not_trusted(format!("{refusal}; {}", causes.join("; ")))
        .hint("restore the file that was signed, or have it signed again")
}
