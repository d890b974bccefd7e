//! Progress on a terminal. CC-DOC declares no length, so it shows octets and a rate.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use npamp_net::Association;

/// Awaits `transfer`. A short one shows nothing.
pub(crate) async fn show<T>(association: &Association, transfer: impl Future<Output = T>) -> T {
    let draw = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        let style = ProgressStyle::with_template("{spinner} {bytes} at {bytes_per_sec}, {elapsed}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        let bar = bar.with_finish(ProgressFinish::AndClear);
        loop {
            bar.set_position(association.transferred());
            bar.tick();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        outcome = transfer => outcome,
        never = draw, if std::io::stderr().is_terminal() => never,
    }
}
