use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Bundle, DocumentSet, Limits, Mapping, Proof, Role};
use npamp_crypto::{DigestAlg, Registry, SigningKey};

use crate::locate::Tree;
use crate::proofs::Proofs;
use crate::{Error, Files, Folder, Loaded, layout};

/// Reads a main document, its sources and their proofs. It never fetches a URL.
#[derive(Clone)]
#[non_exhaustive]
pub struct Loader {
    /// The document format.
    pub mapping: Arc<dyn Mapping>,
    /// The known digests.
    pub registry: Registry,
    /// The digest that each set declares.
    pub digest: DigestAlg,
    /// Adds a standalone content digest of this kind to each set.
    pub content_digest: Option<DigestAlg>,
    /// Keys that sign each document as it is loaded.
    pub signers: Vec<SigningKey>,
    /// Further proofs of the main document.
    pub proofs: Vec<Proof>,
    /// By source id, a path to use without searching: absolute, or relative to the folder.
    pub source_files: BTreeMap<String, String>,
    /// The most octets in one document and its proofs.
    pub max_size: u64,
}

impl Loader {
    /// SHA-256, and only the proofs that are in the folder.
    pub fn new(mapping: impl Mapping) -> Self {
        Self::shared(Arc::new(mapping))
    }

    /// As [`new`](Self::new), for a mapping chosen at run time.
    pub fn shared(mapping: Arc<dyn Mapping>) -> Self {
        Self {
            mapping,
            registry: Registry::default(),
            digest: DigestAlg::SHA256,
            content_digest: None,
            signers: Vec::new(),
            proofs: Vec::new(),
            source_files: BTreeMap::new(),
            max_size: Limits::default().set_size,
        }
    }

    /// Loads a main document, or the folder that holds one.
    pub fn load_path(&self, path: &Path) -> Result<Loaded, Error> {
        let (folder, main) = Folder::holding(path)?;
        let load = || self.load(&mut Folder::new(folder.root()), main.as_deref());
        // A write to some other file in the folder is usually over at once.
        load().or_else(|error| if let Error::Unstable(_) = error { load() } else { Err(error) })
    }

    /// Loads the file `main` at the top of `files`, or the one with the mapping's file name.
    pub fn load(&self, files: &mut dyn Files, main: Option<&str>) -> Result<Loaded, Error> {
        let named = self.source_files.values().map(String::as_str).chain(main).collect();
        let loaded =
            self.read(&mut Tree::new(files, named), main.unwrap_or(self.mapping.file_name()));
        files.check_unchanged().and(loaded)
    }

    fn read(&self, tree: &mut Tree<'_>, name: &str) -> Result<Loaded, Error> {
        let absent = Error::NoDocument { folder: tree.files.show(""), name: name.to_owned() };
        let main = tree.find(name)?.ok_or(absent)?;
        let (mut proofs, shown) = (Proofs::read(tree, &main)?, tree.files.show(&main));
        let mut bundle = Bundle::new(self.read_set(tree, &mut proofs, &Role::Main, &main)?);
        let (mut files, mut missing, mut rivals) = (BTreeMap::new(), Vec::new(), Vec::new());

        let sources = self.mapping.sources(bundle.main.octets()).unwrap_or_else(|reason| {
            proofs.warnings.push(format!("{shown} names no sources, since {reason}"));
            Vec::new()
        });
        if sources.len() > Bundle::MAX_SOURCES {
            let reason = format!("it passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(Error::invalid(shown, reason));
        }
        if let Some(id) =
            self.source_files.keys().find(|id| !sources.iter().any(|source| source.id == **id))
        {
            return Err(Error::invalid(shown, format!("it names no source {id:?}")));
        }
        for source in sources {
            let role = Role::Source(source.id.clone());
            if source.id.is_empty()
                || self.mapping.doc_id(&role).len() > 255
                || files.contains_key(&role)
            {
                proofs.warnings.push(format!(
                    "{shown}: {role} is skipped: its id is empty, too long or repeated"
                ));
                continue;
            }
            let named = self.source_files.get(&source.id);
            let paths = named
                .map_or_else(|| tree.find_source(&source, &main), |path| Ok(vec![path.clone()]))?;
            if let Some((path, others)) = paths.split_first() {
                let set = self.read_set(tree, &mut proofs, &role, path)?;
                let differs = |other: &&String| {
                    tree.read(other, self.max_size).ok().as_ref() != Some(set.octets())
                };
                rivals.extend(
                    others.iter().filter(differs).map(|other| (role.clone(), other.clone())),
                );
                bundle.sources.insert(source.id, set.into());
                files.insert(role, path.clone());
            } else if !source.optional {
                proofs.warnings.push(format!(
                    "{shown}: {role} was not found inside the folder, and is left out; put it in sources/, named by its id"
                ));
                missing.push(source.id);
            }
        }
        files.insert(Role::Main, main);
        rivals.retain(|(_, other)| !files.values().any(|chosen| chosen == other));
        let describe = |(role, other): &(Role, String)| {
            let [path, other] = [&files[role], other].map(|path| tree.files.show(path));
            format!("{role} is {path}, but {other} could be taken for it, and differs")
        };
        let rivals: Vec<_> = rivals.iter().map(describe).collect();

        let Proofs { release, mut stale, mut warnings, .. } = proofs;
        warnings.extend_from_slice(&rivals);
        if let Some(release) = release.as_ref().filter(|_| stale.is_empty())
            && let Err(refusal) = release.unverified().check_bundle(&*self.mapping, &bundle)
        {
            stale.push(format!("{shown}: {refusal}"));
        }
        Ok(Loaded { bundle, files, release, warnings, stale, rivals, missing })
    }

    fn read_set(
        &self,
        tree: &mut Tree<'_>,
        proofs: &mut Proofs,
        role: &Role,
        path: &str,
    ) -> Result<DocumentSet, Error> {
        let (octets, shown) = (tree.read(path, self.max_size)?, tree.files.show(path));
        let is_main = *role == Role::Main;
        let media_type = layout::media_type(if is_main { self.mapping.file_name() } else { path });
        let invalid = |error| Error::invalid(&shown, error);
        let set = DocumentSet::new(
            &self.mapping.doc_id(role),
            media_type,
            octets,
            self.digest,
            &self.registry,
        );
        let set = set.map_err(invalid)?;

        let mut found = proofs.gather(tree, (role, path, &set), &self.signers, self.max_size)?;
        let digest = self.content_digest.and_then(|alg| self.registry.digest(alg, set.octets()));
        found.extend(digest.as_ref().map(Proof::content_digest));
        found.extend(self.proofs.iter().filter(|_| is_main).cloned());
        set.with_proofs(found).map_err(invalid)
    }
}
