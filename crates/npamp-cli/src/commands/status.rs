use std::path::Path;

use clap::Args;
use npamp_sdk::ErrorKind;
use npamp_sdk::report::{PinStatus, Status as Report, Withheld};
use npamp_sdk::wire::Printable;

use crate::failure::{Failure, Result};
use crate::options::default_settings;
use crate::{logging, output};

#[derive(Args)]
pub(crate) struct Status {
    /// Print a report as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Status {
    pub(crate) fn run(self) -> Result {
        let report = npamp_sdk::status(".", &default_settings())?;
        if self.json {
            output::json(&report)?;
        } else if report.pins.is_empty() && report.ok {
            tracing::info!("there are no pins");
        } else if !report.pins.is_empty() {
            output::octets(table(&report).as_bytes())?;
        }
        for pin in &report.pins {
            for Withheld { item, at, .. } in pin.withheld.iter().take(MAX_WITHHELD) {
                tracing::warn!(
                    "{}: the guard withheld {item:.200?} at {at}; `npamp diff` shows it",
                    name(pin)
                );
            }
            if let Some(more @ 1..) = pin.withheld.len().checked_sub(MAX_WITHHELD) {
                tracing::warn!("{}: it withheld {more} more", name(pin));
            }
        }
        if report.ok {
            return Ok(());
        }
        for pin in &report.pins {
            pin.fault.iter().for_each(|fault| tracing::error!("{}: {fault}", name(pin)));
        }
        report.faults.iter().for_each(|fault| tracing::error!("{fault}"));
        tracing::error!(target: logging::HINT, "{HINT}");
        Err(Failure::reported(ErrorKind::NotTrusted))
    }
}

fn table(report: &Report) -> String {
    let heading = ["PIN", "STATE", "VERSION", "SIGNER", "EXPIRES", "ORIGIN"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(report.pins.iter().map(row)).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |row: &[String; 6]| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}

fn row(pin: &PinStatus) -> [String; 6] {
    let digest = pin.digest.as_ref().map(|digest| format!("{digest:.12}"));
    let release =
        pin.release.as_ref().zip(pin.serial).map(|(name, serial)| format!(" ({name} {serial})"));
    let commit = pin.commit.as_ref().map(|commit| format!(" (commit {commit:.7})"));
    let short = |signer: &String| match signer.split_once(" sha256:") {
        Some((_, digest)) => format!("OMS {digest:.12}…"),
        None if signer.starts_with("bciq") => format!("{signer:.16}…"),
        None => signer.clone(),
    };
    let cells = [
        name(pin),
        pin.state.to_string(),
        digest.into_iter().chain(release).chain(commit).collect(),
        pin.signers.iter().map(short).collect::<Vec<_>>().join(" "),
        format!("{:.10}", pin.valid_until.as_deref().unwrap_or_default()),
        pin.origin.clone().unwrap_or_default(),
    ];
    cells.map(|cell| if cell.is_empty() { "-".into() } else { Printable(cell).to_string() })
}

/// With its project, unless that is the working directory or above it.
fn name(pin: &PinStatus) -> String {
    let is_own = pin.project == Path::new(".") || pin.project.starts_with("..");
    if is_own { pin.pin.clone() } else { format!("{}:{}", pin.project.display(), pin.pin) }
}

const HINT: &str = "in that project, take either side of a merge conflict; `npamp sync` restores an altered pin, `npamp update` shows what there is to approve, and `npamp init` guards a server";
const MAX_WITHHELD: usize = 10;
