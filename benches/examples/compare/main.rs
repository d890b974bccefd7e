//! npamp beside nginx, curl and minisign, and beside its primitives: `cargo xtask bench`.

mod baseline;
mod daily;
#[path = "../trees/description.rs"]
#[expect(dead_code, reason = "no file changes here")]
mod description;
mod floor;
mod guard;
mod library;
mod link;
mod memory;
mod nginx;
mod table;

use npamp_testkit::process::sandbox;

use self::table::Row;

fn main() {
    if std::env::args().nth(1).as_deref() == Some(guard::SERVE) {
        return guard::serve();
    }
    let only = std::env::args().nth(2).unwrap_or_default();
    match only.as_str() {
        "" => {
            loopback("");
            link::report(&sandbox(), "");
            guard::report(&sandbox());
            daily::report(&sandbox());
            daily::report_redocly(&sandbox());
        }
        "daily" => daily::report(&sandbox()),
        "redocly" => daily::report_redocly(&sandbox()),
        "guard" => guard::report(&sandbox()),
        "loopback" => loopback(""),
        _ => match only.strip_prefix("link") {
            Some(rest) => link::report(&sandbox(), rest.trim_start_matches(':')),
            None => loopback(&only),
        },
    }
}

fn loopback(only: &str) {
    let sandbox = sandbox();
    let mut rows: Vec<Row<'_>> = baseline::rows(&sandbox);
    rows.extend(library::rows());
    rows.retain(|row| row.work.contains(only));
    assert!(!rows.is_empty(), "no row has {only:?}");
    let results = table::measure(rows, ROUNDS);
    print!("{}", table::markdown(&results));
    if only.is_empty() {
        memory::report(&sandbox);
        std::fs::write("target/performance.svg", table::chart(&results)).unwrap();
    }
}

const ROUNDS: usize = 41;
