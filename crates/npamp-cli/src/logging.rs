//! Everything that goes to standard error.

use std::fmt;

use clap::{Args, ValueEnum};
use npamp_sdk::net::ACCESS_LOG;
use npamp_sdk::wire::Printable;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

#[derive(Args)]
#[command(next_help_heading = "Logging")]
pub(crate) struct Logging {
    /// How much to say on standard error: error, warn, info or debug
    #[arg(long, global = true, env = "NPAMP_LOG", value_name = "LEVEL", default_value = "info")]
    log: Level,
    /// The form of those messages
    #[arg(
        long,
        global = true,
        env = "NPAMP_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    log_format: Format,
    /// Print each frame, decoded
    #[arg(long, global = true)]
    trace: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    /// For a command that runs both ends, and says itself what the server would log.
    pub(crate) fn quietened(self) -> Self {
        Self { log: if self.log == Level::INFO { Level::WARN } else { self.log }, ..self }
    }

    pub(crate) fn start(self) {
        let frames = if self.trace { LevelFilter::TRACE } else { LevelFilter::OFF };
        let targets = Targets::new()
            .with_target("npamp", self.log)
            .with_target("npamp::frames", frames)
            .with_target(ACCESS_LOG, Level::INFO);
        let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let layer = match self.log_format {
            Format::Text => layer.event_format(Plain).boxed(),
            Format::Json => layer.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(layer).with(targets).init();
    }
}

/// One line for each event, whatever its fields hold. A journal adds the time.
struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let label = match *event.metadata().level() {
            _ if event.metadata().target() == HINT => "  next: ",
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        writeln!(out, "{label}{}", Printable(text))
    }
}

/// The target of a failure's next step.
pub(crate) const HINT: &str = "npamp::hint";
