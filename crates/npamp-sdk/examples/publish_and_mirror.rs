//! Publishes a folder, serves it, and mirrors it verified: `publish_and_mirror FOLDER SCRATCH`.

use std::path::Path;

use npamp_sdk::{Consumer, KeyAlg, Policy, Publisher, Result, Service, Settings, SigningKey};

pub(crate) fn run(folder: &Path, scratch: &Path) -> Result<()> {
    let settings = Settings::at_home(scratch.join("home"));
    let key = SigningKey::generate(KeyAlg::MlDsa87)?;
    let policy = Policy::signed_by([key.public_key().clone()]).release("resend");

    Publisher::new([key]).blocking().publish(folder, "resend")?;
    let server = Service::new(folder).with_settings(settings.clone()).blocking().start()?;
    let consumer = Consumer::new(policy).with_settings(settings).blocking();
    for stored in consumer.mirror(server.locator(), scratch.join("copy"))?.documents {
        println!("{}", stored.document);
    }
    Ok(())
}

fn main() -> Result<()> {
    let argument = |index| std::env::args().nth(index).expect("give FOLDER and SCRATCH");
    run(argument(1).as_ref(), argument(2).as_ref())
}
