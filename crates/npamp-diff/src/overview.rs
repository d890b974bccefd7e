//! What a comparison says of the two sides as wholes, for a summary.

use std::collections::HashSet;

use crate::hosts::Mention;
use crate::moves::{Moves, Versions};

#[derive(Debug, Default, Eq, PartialEq)]
pub(crate) struct Overview {
    pub(crate) hosts: Vec<(String, Mention)>,
    /// The new comments and invisible text, each after its file.
    pub(crate) hidden: Vec<String>,
    /// Tools and operations.
    pub(crate) callables: Turnover,
    pub(crate) files: Turnover,
}

#[derive(Debug, Default, Eq, PartialEq)]
pub(crate) struct Turnover {
    pub(crate) new: Vec<String>,
    pub(crate) gone: Vec<String>,
    /// The old name and the new.
    pub(crate) moved: Vec<[String; 2]>,
}

impl Overview {
    pub(crate) fn of(versions: Versions<'_>, moves: &Moves) -> Self {
        let hosts = versions.new.hosts().beyond(versions.old.hosts());
        let least = if versions.new.any_host_is_a_destination() {
            Mention::Destination
        } else {
            Mention::Text
        };
        Self {
            hosts: hosts.map(|(host, named)| (host.into(), named.mention.max(least))).collect(),
            hidden: versions.new.hidden().beyond(versions.old.hidden()),
            callables: callables(versions, moves),
            files: files(versions, moves),
        }
    }
}

fn callables(Versions { old, new, .. }: Versions<'_>, moves: &Moves) -> Turnover {
    let mut turnover = Turnover::default();
    let (old_routes, new_routes) = (old.routes(), new.routes());
    let mut left = HashSet::new();
    for (route, callable) in new_routes.iter().filter(|(route, _)| !old_routes.contains_key(*route))
    {
        match moves.operations.get(&callable.node).filter(|moved| moved.new_name == callable.name) {
            Some(moved) => {
                left.insert((route.description, &moved.old_name));
                turnover.moved.push([moved.old_name.to_string(), moved.new_name.to_string()]);
            }
            None => turnover.new.push(callable.name.to_string()),
        }
    }
    for (route, callable) in old_routes.iter().filter(|(route, _)| !new_routes.contains_key(*route))
    {
        if !left.contains(&(route.description, &callable.name)) {
            turnover.gone.push(callable.name.to_string());
        }
    }
    turnover
}

fn files(versions: Versions<'_>, moves: &Moves) -> Turnover {
    let Versions { old, new, .. } = versions;
    let mut turnover = Turnover::default();
    for file in new.files.ids() {
        let path = new.files[file].path.to_owned();
        match moves.old_file(versions, file).map(|earlier| &old.files[earlier]) {
            None => turnover.new.push(path),
            Some(earlier) if earlier.identity == new.files[file].identity => {}
            Some(earlier) => turnover.moved.push([earlier.path.into(), path]),
        }
    }
    let gone = old.files.ids().filter(|&file| moves.new_file(versions, file).is_none());
    turnover.gone = gone.map(|file| old.files[file].path.into()).collect();
    turnover
}
