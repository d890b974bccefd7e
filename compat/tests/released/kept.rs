//! Comparisons that allow additions, and name whatever is lost or changed.

use std::fs;
use std::mem::discriminant;
use std::path::Path;

use data_encoding::BASE64;
use serde_json::Value;

/// Asserts that `today` has every member of `released`, with the same value. Of the members named
/// in `varying`, only the type is compared.
#[track_caller]
pub(crate) fn assert_json_kept(subject: &str, released: &Value, today: &Value, varying: &[&str]) {
    let faults = json_faults(&format!("{subject}: "), released, today, varying);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Asserts that the folder `today` has every file of `released`, with the same content.
#[track_caller]
pub(crate) fn assert_files_kept(released: &Path, today: &Path, varying: &[&str]) {
    let entries: Vec<_> = fs::read_dir(released).unwrap().map(Result::unwrap).collect();
    assert!(!entries.is_empty(), "{} is empty", released.display());
    for entry in entries {
        let counterpart = today.join(entry.file_name());
        let name = counterpart.display().to_string();
        assert!(counterpart.exists(), "{name} is gone");
        if entry.path().is_dir() {
            assert_files_kept(&entry.path(), &counterpart, varying);
            continue;
        }
        let old = fs::read(entry.path()).unwrap();
        let new = fs::read(&counterpart).unwrap();
        if name.ends_with(".release.json") || name.ends_with(".binding.json") {
            assert_json_kept(&name, &envelope(&old), &envelope(&new), varying);
        } else {
            assert!(old == new, "{name} changed");
        }
    }
}

/// A DSSE envelope, with its payload decoded.
pub(crate) fn envelope(octets: &[u8]) -> Value {
    let mut envelope: Value = serde_json::from_slice(octets).unwrap();
    if let Some(payload) = envelope["payload"].as_str() {
        let payload = BASE64.decode(payload.as_bytes()).unwrap();
        envelope["payload"] = serde_json::from_slice(&payload).unwrap();
    }
    envelope
}

fn json_faults(path: &str, released: &Value, today: &Value, varying: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            for (name, old) in released {
                let path = format!("{path}.{name}");
                let may_vary = varying.contains(&&name[..]);
                match today.get(name) {
                    None => faults.push(format!("{path} is gone")),
                    Some(new) if may_vary && discriminant(old) == discriminant(new) => {}
                    Some(new) => faults.extend(json_faults(&path, old, new, varying)),
                }
            }
        }
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => {
            for (index, (old, new)) in released.iter().zip(today).enumerate() {
                faults.extend(json_faults(&format!("{path}[{index}]"), old, new, varying));
            }
        }
        _ if released == today => {}
        _ => faults.push(format!("{path} was {released}, and is {today}")),
    }
    faults
}

#[test]
fn only_additions_and_varying_values_pass() {
    let released = serde_json::json!({ "a": [{ "b": null }], "c": 1, "d": [1], "v": 1, "w": 1 });
    let today = serde_json::json!({ "a": [{ "B": null }], "c": 2, "d": [], "v": 2, "w": "1" });
    assert_eq!(
        json_faults("", &released, &today, &["v", "w"]),
        [
            ".a[0].b is gone",
            ".c was 1, and is 2",
            ".d was [1], and is []",
            r#".w was 1, and is "1""#
        ]
    );
}
