//! npamp beside nginx, curl and minisign, and beside its primitives: `cargo xtask bench`.

mod baseline;
mod floor;
mod guard;
mod library;
mod memory;
mod table;

use npamp_testkit::process::sandbox;

use self::table::Row;

fn main() {
    if std::env::args().nth(1).as_deref() == Some(guard::SERVE) {
        return guard::serve();
    }
    let sandbox = sandbox();
    let mut rows: Vec<Row<'_>> = baseline::rows(&sandbox);
    rows.extend(library::rows());
    let only = std::env::args().nth(2).unwrap_or_default();
    rows.retain(|row| row.work.contains(&only));
    let results = table::measure(rows);
    print!("{}", table::markdown(&results));
    if guard::WORK.contains(&only) {
        guard::report(&sandbox);
    }
    if only.is_empty() {
        memory::report(&sandbox);
        std::fs::write("target/performance.svg", table::chart(&results)).unwrap();
    }
}
