use std::collections::BTreeMap;
use std::path::Path;

use npamp_sdk::trust::{KeyBinding, Release, parse_time};
pub(crate) use npamp_testkit::sandbox::*;

/// Each public folder's sources, with their files.
pub(crate) const PUBLIC: [(&str, &[(&str, &str)]); 5] = [
    (
        "alpaca",
        &[
            ("alpacatrading", "trading_openapi.yaml"),
            ("alpacamarketdata", "marketdata_openapi.yaml"),
        ],
    ),
    ("linkup", &[("linkup", "openapi.yaml")]),
    ("resend", &[("resend", "openapi.yaml")]),
    ("slack", &[("slack", "openapi.yaml")]),
    ("stripe", &[]),
];

/// A sandbox with the keys `ed` and `ml`, and version 1 of the folder `api`.
pub(crate) fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_npamp")).with_keys();
    write_api(&sandbox, "api", 1);
    sandbox
}

/// A sandbox that also has the public folders in `data`.
pub(crate) fn public_sandbox() -> Sandbox {
    let sandbox = sandbox();
    sandbox.copy(npamp_testkit::data("agents-json"), "data");
    sandbox
}

pub(crate) fn manifest(version: u32) -> String {
    format!(
        r#"{{"v":{version},"sources":[{{"id":"a","path":"a.yaml"}},{{"id":"b","path":"b.yaml"}}],"required":false,"skills":[]}}"#
    )
}

pub(crate) fn write_api(sandbox: &Sandbox, dir: &str, version: u32) {
    sandbox.write(&format!("{dir}/agents.json"), manifest(version));
    ["a", "b"]
        .iter()
        .for_each(|id| sandbox.write(&format!("{dir}/{id}.yaml"), format!("{id}: {version}\n")));
}

pub(crate) fn publish(sandbox: &Sandbox, dir: &str, version: u32) {
    write_api(sandbox, dir, version);
    sandbox.ok(&format!("publish {dir} --name api {KEYS} --serial {version}"));
}

/// Writes a release of `dir` that expired in 2020, which `publish` would refuse to sign.
pub(crate) fn publish_expired(it: &Sandbox, dir: &str, serial: u64, keys: &[&str]) {
    let mapping = npamp_sdk::mappings::AgentsJson;
    let loaded = npamp_sdk::store::Loader::new(mapping).load_path(&it.path(dir)).unwrap();
    let expires = parse_time("2020-01-01T00:00:00Z").unwrap();
    let mut release = Release::draft(&mapping, &loaded.bundle, "api", serial, expires).unwrap();
    keys.iter().for_each(|key| release.sign(&private_key(it, key)).unwrap());
    it.write(&format!("{dir}/agents.json.release.json"), release.to_json());
}

/// Writes a binding of `key` by `root` that expired in 2020, which `bind` would refuse to sign.
pub(crate) fn bind_expired(it: &Sandbox, dir: &str, root: &str, key: &str) {
    let [start, end] =
        ["2019", "2020"].map(|year| parse_time(&format!("{year}-01-01T00:00:00Z")).unwrap());
    let mut binding =
        KeyBinding::draft(private_key(it, key).public_key(), start..end, None).unwrap();
    binding.sign(&private_key(it, root)).unwrap();
    it.write(&format!("{dir}/expired.binding.json"), binding.to_json());
}

fn private_key(it: &Sandbox, stem: &str) -> npamp_sdk::SigningKey {
    npamp_sdk::keys::read_private(it.path(&format!("{stem}.key.pem"))).unwrap()
}

/// The flag that a public folder needs if it lacks its source.
pub(crate) fn covering(public: &str) -> &'static str {
    if public == "stripe" { "--keep-external" } else { "" }
}

/// Every file under `dir`, with its octets.
pub(crate) fn snapshot(dir: &Path) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                snapshot(&path)
            } else {
                // A writer may have removed it since, or it is a link to nothing.
                std::fs::read(&path).map(|octets| (path, octets)).into_iter().collect()
            }
        })
        .collect()
}

/// Whether the process whose number is in `file` has ended. Its parent may never reap it.
pub(crate) fn has_ended(it: &Sandbox, file: &str) -> bool {
    let id: u32 = it.read(file).trim().parse().unwrap();
    let probe = Run::of(it.program("sh", "-c").arg(format!("kill -0 {id}")));
    probe.status != Some(0) || it.read(&format!("/proc/{id}/stat")).contains(") Z ")
}

/// The absolute form of `path`, with slashes and without a drive.
pub(crate) fn rooted(it: &Sandbox, path: &str) -> String {
    let whole = npamp_os::files::with_slashes(&it.path(path));
    whole[whole.find('/').unwrap()..].into()
}

pub(crate) fn id(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.ok(&format!("id {arguments}")).stdout.trim().to_owned()
}

/// Validates a description, and prints each operation with its responses' statuses.
const LOADER: &str = "
import pathlib, sys
from jsonschema_path import SchemaPath
from openapi_spec_validator import validate
from openapi_spec_validator.readers import read_from_filename

spec, base = read_from_filename(str(pathlib.Path(sys.argv[1]).resolve()))
validate(spec, base_uri=base)
root = SchemaPath.from_dict(spec, base_uri=base)
for section in ('paths', 'webhooks'):
    for name, item in (root / section).items() if section in spec else ():
        for method, operation in item.items():
            if method in ('get', 'put', 'post', 'delete', 'patch', 'head', 'options', 'trace'):
                with operation.open() as found:
                    print(section, name, method, found['operationId'], *sorted(found['responses']))";

/// What openapi-spec-validator finds in `file`.
pub(crate) fn loaded_operations(it: &Sandbox, file: &str) -> std::collections::BTreeSet<String> {
    let run = Run::of(it.program("python3", "-c").args([LOADER, file])).expect(0, "");
    run.stdout.lines().map(String::from).collect()
}
