//! Sees a new release, and is then refused an older one: `refuse_a_rollback OLD NEW SCRATCH`.

use std::path::Path;

use npamp_sdk::{Consumer, KeyAlg, Policy, Publisher, Result, Role, Service, Settings, SigningKey};

pub(crate) fn run(old: &Path, new: &Path, scratch: &Path) -> Result<()> {
    let settings = Settings::at_home(scratch.join("home"));
    let key = SigningKey::generate(KeyAlg::Ed25519)?;
    let policy = Policy::signed_by([key.public_key().clone()]).release("resend");
    let publisher = Publisher::new([key]).blocking();
    let consumer = Consumer::new(policy).with_settings(settings.clone()).blocking();

    for (folder, serial) in [(new, 2), (old, 1)] {
        publisher.publish(folder, npamp_sdk::Draft::from("resend").with_serial(serial))?;
        let server = Service::new(folder).with_settings(settings.clone()).blocking().start()?;
        println!("{}", consumer.get(server.locator(), Role::Main)?.document);
    }
    Ok(())
}

fn main() {
    let argument = |index| std::env::args().nth(index).expect("give OLD, NEW and SCRATCH");
    if let Err(error) = run(argument(1).as_ref(), argument(2).as_ref(), argument(3).as_ref()) {
        println!("{error}");
    }
}
