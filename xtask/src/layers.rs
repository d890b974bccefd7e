//! Dependencies point down only.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::cargo::{cargo, output};

/// The crates of ours that each may depend on. A name that ends in `-` is a prefix.
const LAYERS: &[(&str, &str)] = &[
    ("wire", ""),
    ("crypto", ""),
    ("session", "wire crypto"),
    ("disc", "wire"),
    ("bridge", "wire"),
    ("cc-doc", "wire crypto bridge"),
    ("sigstore", ""),
    ("model", "cc-doc"),
    ("oms", ""),
    ("trust", "crypto cc-doc model oms"),
    ("value", ""),
    ("openapi", "cc-doc model value"),
    ("diff", "crypto cc-doc model value"),
    ("map-", "cc-doc model value openapi"),
    ("link", "wire crypto session disc bridge cc-doc"),
    ("os", ""),
    ("http", ""),
    ("git", "os"),
    ("hosts", "value"),
    ("store", "os wire crypto cc-doc model trust"),
    ("catalog", "os wire crypto cc-doc model trust store"),
    ("origin", "crypto cc-doc model trust"),
    ("net", "os wire crypto session disc bridge cc-doc model trust link store catalog origin"),
    ("web", "http wire crypto cc-doc model trust store origin"),
    ("mcp", "os http wire value"),
    (
        "sdk",
        "os wire crypto session disc cc-doc model trust store origin net web mcp git hosts diff sigstore map-",
    ),
    ("cli", "os sdk"),
    ("py", "os sdk cli"),
];

pub(crate) fn run() -> Result<()> {
    let metadata: Value =
        serde_json::from_str(&output(&mut cargo("metadata --format-version 1 --no-deps"))?)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let mut faults = Vec::new();
    // The binding is published as a wheel, not as a crate.
    let is_shipped =
        |package: &&Value| package["publish"].is_null() || package["name"] == "npamp-py";
    for package in packages.filter(is_shipped) {
        let name = package["name"].as_str().unwrap_or_default();
        let direct = package["dependencies"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|found| found["kind"] != "dev");
        faults.extend(direct.filter_map(|found| upward(name, found["name"].as_str()?)));

        let banned: &[&str] = match name {
            "npamp-http" | "npamp-net" | "npamp-web" | "npamp-mcp" | "npamp-sdk" | "npamp-cli"
            | "npamp-py" => {
                continue;
            }
            "npamp-catalog" | "npamp-origin" | "npamp-os" => &["rustls"],
            "npamp-wire" => &["tokio", "rustls", "cc"],
            _ => &["tokio", "rustls"],
        };
        let tree = output(
            cargo("tree --edges normal,build --prefix none --all-features --package").arg(name),
        )?;
        let found = banned
            .iter()
            .filter(|banned| tree.lines().any(|line| line.split(' ').next() == Some(banned)));
        faults.extend(found.map(|banned| format!("{name} pulls in {banned}")));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("every dependency points down");
    Ok(())
}

fn upward(name: &str, dependency: &str) -> Option<String> {
    let is = |name: &str, layer: &str| {
        name.strip_prefix("npamp-")
            .is_some_and(|name| name == layer || layer.ends_with('-') && name.starts_with(layer))
    };
    let below = LAYERS.iter().find(|(layer, _)| is(name, layer)).map_or("", |(_, below)| below);
    let allowed =
        !dependency.starts_with("npamp-") || below.split(' ').any(|layer| is(dependency, layer));
    (!allowed).then(|| format!("{name} must not depend on {dependency}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_listed_edges_pass() {
        let allowed = |name, dependency| super::upward(name, dependency).is_none();
        assert!(
            allowed("npamp-map-new", "npamp-cc-doc")
                && allowed("npamp-sdk", "npamp-map-new")
                && allowed("npamp-wire", "nom")
        );
        assert!(
            !allowed("npamp-wire", "npamp-crypto")
                && !allowed("npamp-net", "npamp-map-oasf")
                && !allowed("npamp-cli", "npamp-trust")
                && !allowed("npamp-new", "npamp-wire")
        );
    }
}
