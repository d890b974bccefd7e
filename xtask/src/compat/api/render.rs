//! Types as text that is equal when the types are. An unknown form stays as its JSON.

use serde_json::Value;

use super::crates::{Definition, Names, list, tagged, text};

#[derive(Clone, Copy)]
pub(super) struct Renderer<'a> {
    pub(super) krate: &'a Value,
    pub(super) names: &'a Names,
    /// What `Self` stands for.
    pub(super) own_type: &'a str,
}

impl Renderer<'_> {
    /// A type, a bound, or a generic argument.
    pub(super) fn render(self, value: &Value) -> String {
        let (tag, inner) = tagged(value);
        let mutable = if inner["is_mutable"] == true { "mut " } else { "" };
        match tag {
            _ if value.is_null() => "()".to_owned(),
            "generic" if inner == "Self" => self.own_type.to_owned(),
            "generic" | "primitive" | "lifetime" | "outlives" => text(inner).to_owned(),
            "type" | "equality" => self.render(inner),
            "resolved_path" => self.path(inner),
            "tuple" => format!("({})", self.join(inner, ", ")),
            "slice" => format!("[{}]", self.render(inner)),
            "array" => format!("[{}; {}]", self.render(&inner["type"]), text(&inner["len"])),
            "impl_trait" => format!("impl {}", self.bounds(inner)),
            "borrowed_ref" => {
                let lifetime = inner["lifetime"].as_str().map(|name| format!("{name} "));
                format!("&{}{mutable}{}", lifetime.unwrap_or_default(), self.render(&inner["type"]))
            }
            "trait_bound" => {
                let maybe = if inner["modifier"] == "maybe" { "?" } else { "" };
                format!("{maybe}{}", self.path(&inner["trait"]))
            }
            "dyn_trait" => {
                let traits = list(&inner["traits"]).iter().map(|bound| self.path(&bound["trait"]));
                let lifetime = inner["lifetime"].as_str().map(String::from);
                format!("dyn {}", traits.chain(lifetime).collect::<Vec<_>>().join(" + "))
            }
            "qualified_path" => {
                format!("{}::{}", self.render(&inner["self_type"]), text(&inner["name"]))
            }
            "function_pointer" => {
                let inputs = self.inputs(&inner["sig"]).join(", ");
                format!("fn({inputs}) -> {}", self.render(&inner["sig"]["output"]))
            }
            "parenthesized" => {
                format!(
                    "({}) -> {}",
                    self.join(&inner["inputs"], ", "),
                    self.render(&inner["output"])
                )
            }
            "angle_bracketed" => self.arguments(inner),
            _ => value.to_string(),
        }
    }

    /// A named type or trait, with its arguments.
    pub(super) fn path(self, path: &Value) -> String {
        let name = match Definition::of(self.krate, &path["id"]) {
            Some(definition) => self.name(&definition),
            None => text(&path["path"]).to_owned(),
        };
        if path["args"].is_null() { name } else { name + &self.render(&path["args"]) }
    }

    pub(super) fn name(self, definition: &Definition) -> String {
        self.names.get(definition).unwrap_or(&definition.path).clone()
    }

    /// The types of a signature's parameters.
    pub(super) fn inputs(self, signature: &Value) -> Vec<String> {
        list(&signature["inputs"]).iter().map(|input| self.render(&input[1])).collect()
    }

    pub(super) fn bounds(self, bounds: &Value) -> String {
        let mut bounds: Vec<_> = list(bounds).iter().map(|bound| self.render(bound)).collect();
        bounds.sort();
        bounds.join(" + ")
    }

    /// Parameters and their bounds, the same whether these are written in place or after `where`.
    pub(super) fn generics(self, generics: &Value) -> String {
        let mut parameters = Vec::new();
        let mut bounds = Vec::new();
        for parameter in list(&generics["params"]) {
            let name = text(&parameter["name"]);
            let (_, details) = tagged(&parameter["kind"]);
            // An `impl Trait` parameter shows in the signature.
            if details["is_synthetic"] == true {
                continue;
            }
            parameters.push(match &details["default"] {
                Value::Null => name.to_owned(),
                default => format!("{name} = {}", self.render(default)),
            });
            bounds.extend(self.each_bound(name, &details["bounds"]));
            bounds
                .extend(list(&details["outlives"]).iter().map(|other| format!("{name}: {other}")));
        }
        for predicate in list(&generics["where_predicates"]) {
            match predicate.get("bound_predicate") {
                Some(on) => {
                    bounds.extend(self.each_bound(&self.render(&on["type"]), &on["bounds"]))
                }
                None => bounds.push(predicate.to_string()),
            }
        }
        bounds.sort();
        angled([parameters, bounds].concat())
    }

    fn each_bound(self, subject: &str, bounds: &Value) -> Vec<String> {
        list(bounds).iter().map(|bound| format!("{subject}: {}", self.render(bound))).collect()
    }

    fn arguments(self, arguments: &Value) -> String {
        let plain = list(&arguments["args"]).iter().map(|argument| self.render(argument));
        let constraints = list(&arguments["constraints"]).iter().map(|constraint| {
            let name = text(&constraint["name"]);
            match constraint["binding"].get("constraint") {
                Some(bounds) => format!("{name}: {}", self.bounds(bounds)),
                None => format!("{name} = {}", self.render(&constraint["binding"])),
            }
        });
        angled(plain.chain(constraints).collect())
    }

    fn join(self, values: &Value, separator: &str) -> String {
        list(values).iter().map(|value| self.render(value)).collect::<Vec<_>>().join(separator)
    }
}

fn angled(parts: Vec<String>) -> String {
    if parts.is_empty() { String::new() } else { format!("<{}>", parts.join(", ")) }
}
