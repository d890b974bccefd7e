use clap::Args;
use npamp_disc::{Body, Filter, Record};
use npamp_net::{Locator, Remote};
use npamp_wire::Channel;
use serde_json::{Value, json};

use crate::failure::Result;
use crate::options::Target;
use crate::{output, report};

#[derive(Args)]
pub(crate) struct Ls {
    /// The line that `npamp serve` printed, in quotes
    locator: String,
    /// Print the records as JSON, with a locator for each entry
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    target: Target,
}

impl Ls {
    pub(crate) async fn run(self) -> Result {
        let dial = self.target.dial(&self.locator)?;
        let list = async |remote: &Remote| remote.association().list(Filter::default()).await;
        dial.run(list, |remote, records| {
            let mut protocols: Vec<_> = records.iter().filter_map(protocol).collect();
            let mut entries: Vec<_> =
                records.iter().filter_map(|record| entry(record, &dial.locator)).collect();
            protocols.sort_by_cached_key(|found| text(&found["protocol_id"]));
            entries.sort_by_cached_key(|found| text(&found["path"]));
            if self.json {
                let listed = json!({ "protocols": protocols, "entries": entries });
                return output::json(&report::merge(
                    report::association(remote.association()),
                    listed,
                ));
            }
            for found in &protocols {
                let fields = ["protocol_id", "label", "class", "channels", "methods"]
                    .map(|name| text(&found[name]));
                output::row(["protocol".into(), fields.join("  ")])?;
            }
            entries.iter().try_for_each(|found| {
                output::row(["entry".into(), text(&found["path"]), text(&found["label"])])
            })
        })
        .await
    }
}

fn protocol(record: &Record) -> Option<Value> {
    let Body::Protocol { protocol_id, carriage_class, channels, methods, .. } = &record.body else {
        return None;
    };
    let channels: Vec<_> = channels.iter().flatten().map(|&id| Channel(id).to_string()).collect();
    Some(json!({
        "protocol_id": format!("{protocol_id:#04x}"),
        "label": record.label,
        "class": carriage_class.to_string(),
        "channels": channels,
        "methods": methods,
    }))
}

fn entry(record: &Record, base: &Locator) -> Option<Value> {
    let Body::Tool { name: path, protocol_id, schema_ref, .. } = &record.body else { return None };
    let (mapping, name) =
        path.split_once('/').map_or((&path[..], None), |(mapping, name)| (mapping, Some(name)));
    let mut locator = base.clone();
    (locator.mapping, locator.entry) = (mapping.into(), name.map(String::from));
    locator.protocol_id = Some(npamp_cc_doc::ProtocolId(*protocol_id));
    Some(
        json!({ "name": name, "path": format!("/{path}"), "label": record.label, "version": schema_ref, "locator": locator.to_string() }),
    )
}

fn text(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        _ => value.as_str().unwrap_or_default().to_owned(),
    }
}
