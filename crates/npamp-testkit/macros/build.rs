//! Decides whether the tests that need the public data are ignored.

const DATA: &str = "../../../../shared/data";

fn main() {
    // While this path is missing, Cargo runs the script on every build. Nothing cheaper notices
    // data that arrives with old modification times.
    println!("cargo::rerun-if-changed={DATA}");
    println!("cargo::rustc-check-cfg=cfg(ignore_data_tests)");

    let present = std::path::Path::new(DATA).is_dir();
    let required = std::env::var("CI").as_deref() == Ok("true");
    if !present && !required {
        println!("cargo::rustc-cfg=ignore_data_tests");
    }
}
