use std::fs;
use std::time::Duration;

use npamp_map_agents_json::AgentsJson;
use npamp_net::Folders;
use npamp_store::Loader;

#[test]
fn a_large_catalog_hears_of_a_change_before_its_sweep_gets_there() {
    let root = tempfile::tempdir().unwrap();
    let document = |entry: &str| root.path().join(entry).join("agents.json");
    for entry in (1000..2000).map(|number| number.to_string()) {
        fs::create_dir(root.path().join(&entry)).unwrap();
        fs::write(document(&entry), "{}").unwrap();
    }
    let mut folders = Folders::open(Loader::new(AgentsJson), root.path()).unwrap();
    folders.refresh(false);

    // One refresh finds it, and the next finds that it has settled. Each sweeps for under 1 ms.
    fs::write(document("1999"), r#"{"v":2}"#).unwrap();
    folders.refresh(false);
    std::thread::sleep(Duration::from_millis(300));
    folders.refresh(false);
    assert_eq!(folders.catalog().get(Some("1999")).unwrap().main.octets(), r#"{"v":2}"#);
}
