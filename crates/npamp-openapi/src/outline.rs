//! The operations that a description reaches.

use std::collections::HashMap;

use npamp_model::Outline;
use npamp_value::{Value, uri};

use crate::context::{self, Context, Object};
use crate::graph::{Graph, Link, Node};
use crate::warnings::{Warnings, quoted};

struct Step {
    node: Node,
    context: Context,
    in_callback: bool,
}

pub(crate) fn of(graph: &Graph, root: Node, warnings: &mut Warnings) -> Outline {
    let mut outline = Outline::default();
    outline.version = context::version(graph.value(root)).map(str::to_owned);

    outline.is_relative = !names_a_host(graph.value(root));
    let mut visits: HashMap<(Node, Context), u8> = HashMap::new();
    let mut steps =
        vec![Step { node: root, context: Context::One(Object::Root), in_callback: false }];
    while let Some(Step { node, context, in_callback }) = steps.pop() {
        // A second visit shows that two paths share an operation. Callbacks are meant to be shared.
        let count = visits.entry((node, context)).or_default();
        if *count >= if in_callback { 1 } else { 2 } {
            continue;
        }
        *count += 1;
        let in_callback = in_callback || context == Context::Each(Object::Callback);

        let value = graph.value(node);
        if context == Context::One(Object::Operation)
            && let Some(id) = value.get("operationId")
        {
            match text_of(graph, node.at(id)) {
                None => outline.partial = true,
                Some(id) if outline.operation_ids.insert(id.into()) => {}
                Some(id) => warnings.push(format!(
                    "{} gives the operationId {} to several operations",
                    quoted(&graph[root.file].place),
                    quoted(id)
                )),
            }
        }
        outline.is_relative |= servers_of(value).any(is_relative);
        match graph.link_of(node) {
            Some(&Link::Value { node, .. }) => steps.push(Step { node, context, in_callback }),
            _ => outline.partial |= value.get("$ref").and_then(Value::as_str).is_some(),
        }
        for (key, member) in value.unique_members() {
            let context = context.member(key, member);
            if leads_to_operations(context) {
                steps.push(Step { node: node.at(member), context, in_callback });
            }
        }
    }
    outline
}

fn names_a_host(root: Value<'_>) -> bool {
    servers_of(root).next().is_some() || root.get("host").is_some() && root.get("schemes").is_some()
}

fn servers_of(object: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    object.get("servers").into_iter().flat_map(Value::items)
}

fn is_relative(server: Value<'_>) -> bool {
    !server.get("url").and_then(Value::as_str).is_some_and(uri::is_absolute)
}

fn text_of(graph: &Graph, node: Node) -> Option<&str> {
    match graph.link_of(node) {
        Some(&Link::Value { node, .. }) => graph.value(node).text(),
        _ => graph.value(node).text(),
    }
}

fn leads_to_operations(context: Context) -> bool {
    let (Context::One(object) | Context::Each(object)) = context else { return false };
    matches!(object, Object::Paths | Object::PathItem | Object::Operation | Object::Callback)
}
