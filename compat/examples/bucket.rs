//! A bucket whose objects are kept as files. It is built against the released crates too.
//!
//! `bucket upload FOLDER OBJECTS` uploads a folder as the entry `api`, and
//! `bucket download OBJECTS FOLDER` stores what a replica serves as that entry.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use futures_util::TryStreamExt;
use npamp_map_agents_json::AgentsJson;
use npamp_net::{Bucket, Provider};
use npamp_store::{Destination, Loader};
use object_store::memory::InMemory;
use object_store::{ObjectStore, ObjectStoreExt};

type Outcome = Result<(), Box<dyn Error>>;

#[tokio::main]
async fn main() -> Outcome {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [verb, from, to] if verb == "upload" => upload(from.as_ref(), to.as_ref()).await,
        [verb, from, to] if verb == "download" => download(from.as_ref(), to.as_ref()).await,
        _ => Err("use `upload FOLDER OBJECTS` or `download OBJECTS FOLDER`".into()),
    }
}

async fn upload(folder: &Path, objects: &Path) -> Outcome {
    let store = Arc::new(InMemory::new());
    let bundle = Loader::new(AgentsJson).load_path(folder)?.bundle;
    let bucket = Bucket::new(store.clone(), "root/api".into(), Loader::new(AgentsJson), 0);
    bucket.upload(&bundle).await?;

    fs::create_dir(objects)?;
    for object in store.list(None).try_collect::<Vec<_>>().await? {
        let file = objects.join(object.location.as_ref().replace('/', SLASH));
        fs::write(file, store.get(&object.location).await?.bytes().await?)?;
    }
    Ok(())
}

async fn download(objects: &Path, folder: &Path) -> Outcome {
    let store = Arc::new(InMemory::new());
    for file in fs::read_dir(objects)? {
        let file = file?;
        let name = file.file_name().to_string_lossy().replace(SLASH, "/");
        store.put(&object_store::path::Path::parse(name)?, fs::read(file.path())?.into()).await?;
    }

    let bucket = Bucket::new(store, "root".into(), Loader::new(AgentsJson), 1 << 20);
    bucket.refresh().await?;
    let bundle = bucket.bundle(Some("api")).await?;
    Ok(Destination::new(folder, &AgentsJson).replace(&bundle)?)
}

/// Stands for `/` in a file's name.
const SLASH: &str = "|";
