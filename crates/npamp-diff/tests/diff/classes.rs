//! A table for each mapping: an edit, the classes that it gives, and the label of its first entry.

use npamp_map_a2a_card::A2aCard;
use npamp_map_oasf::Oasf;
use npamp_model::Format;

use crate::support::*;

type Row<'a> = (&'a str, &'a str, &'a [Class], &'a str);

fn check(mapping: &dyn Format, old: &Tree, path: &str, rows: &[Row<'_>]) {
    let mut faults = Vec::new();
    for &(from, to, expected, label) in rows {
        let changes = old.to(mapping, &old.edit(path, from, to));
        if classes(&changes) != expected || changes[0].label != label {
            faults.push(format!("{from} to {to} gives {:?}", labels(&changes)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

const OPENAPI: &str = "
openapi: 3.1.0
info: {title: Tides, version: '1', contact: {name: Ann, url: 'https://contact.example'}}
servers: [{url: 'https://api.example', description: Live, variables: {description: {default: eu}}}]
security: [{key: []}]
tags: [{name: sea, description: Salty}]
x-build: 7
paths:
  /tides:
    summary: All tides
    get:
      operationId: list
      description: Lists them
      tags: [water]
      x-internal: 1
      x-codeSamples: [{lang: sh, source: curl}]
      parameters:
        - {name: port, in: query, description: A port, example: Brest, schema: {enum: [a, b]}}
      responses:
        '200':
          description: Fine
          links: {next: {server: {url: 'https://next.example'}}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Tide'}
              examples: {one: {value: {url: sample, $ref: data}}, two: {externalValue: far}}
      callbacks: {done: {'{$url}': {post: {description: Called}}}}
    delete: {operationId: drop, security: [{key: [admin]}]}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key, description: Yours}}
  schemas:
    Tide:
      title: A tide
      required: [url]
      default: {description: unset}
      properties:
        description: {type: string, maxLength: 1}
        url: {format: uri}
        servers: {minItems: 2, items: {description: One server}}
        $ref: {minLength: 3}
";

#[test]
fn openapi_3() {
    let list = "GET /tides (list)";
    let tide = "schema Tide, used by GET /tides (list)";
    let new_put = "    put: {operationId: set, description: Sets}\n    delete:";
    let put_elsewhere = "    put: {servers: [{url: 'https://other.example'}]}\n    delete:";
    let delete = "delete: {operationId: drop, security: [{key: [admin]}]}";
    let rows: &[Row<'_>] = &[
        ("api.example", "api.test", &[Destination], "servers"),
        ("default: eu", "default: us", &[Destination], "servers"),
        ("security: [{key: []}]", "", &[Destination], "security"),
        ("[admin]", "[]", &[Destination], "DELETE /tides (drop)"),
        ("in: header", "in: query", &[Destination], "security scheme key"),
        ("contact.example", "contact.test", &[Instruction], "info"),
        ("next.example", "next.test", &[Destination], list),
        ("externalValue: far", "externalValue: near", &[Unreadable], list),
        ("{$url}", "https://other.example", &[Destination, Destination], list),
        ("summary: All tides", "summary: All tides\n    servers: []", &[Destination], "/tides"),
        ("    delete:", put_elsewhere, &[Destination, Capability], "PUT /tides"),
        ("Tides", "Waves", &[Instruction], "info"),
        ("Live", "Dead", &[Instruction], "servers"),
        ("Salty", "Sweet", &[Instruction], "tags"),
        ("Yours", "Mine", &[Instruction], "security scheme key"),
        ("All tides", "Some", &[Instruction], "/tides"),
        ("description: Lists them", "", &[Instruction], list),
        ("A port", "A key", &[Instruction], list),
        ("Brest", "Kiel", &[Instruction], list),
        ("curl", "wget", &[Instruction], list),
        ("Called", "Rung", &[Instruction], list),
        ("url: sample", "url: other", &[Instruction], list),
        ("$ref: data", "$ref: more", &[Unreadable], list),
        ("A tide", "An ebb", &[Instruction], tide),
        ("One server", "Two", &[Instruction], tide),
        ("    delete:", new_put, &[Capability], "PUT /tides (set)"),
        ("paths:", "paths:\n  /ebb: {get: {summary: Ebb}}", &[Capability], "GET /ebb"),
        ("operationId: list", "operationId: all", &[Capability], "GET /tides (all)"),
        ("parameters:", "parameters:\n        - {name: port, in: path}", &[Capability], list),
        ("[a, b]", "[a]", &[Capability], list),
        ("required: [url]", "", &[Capability], tide),
        ("description: unset", "description: set", &[Capability], tide),
        ("maxLength: 1", "maxLength: 2", &[Capability], tide),
        ("format: uri", "format: iri", &[Capability], tide),
        ("minItems: 2", "minItems: 3", &[Capability], tide),
        ("minLength: 3", "minLength: 4", &[Capability], tide),
        ("properties:", "properties:\n        security: {description: New}", &[Capability], tide),
        (delete, "", &[Removal], "DELETE /tides (drop)"),
        ("url: {format: uri}", "", &[Removal], tide),
        ("name: port", "name: harbour", &[Capability, Removal], list),
        ("version: '1'", "version: '2'", &[Other], "info"),
        ("x-build: 7", "x-build: 8", &[Other], "x-build"),
        ("x-internal: 1", "x-internal: 2", &[Other], list),
        ("[water]", "[land]", &[Other], list),
        ("[a, b]", "[b, a]", &[Other], list),
        ("title: Tides", "title:  'Tides'", &[Format], "main"),
    ];
    check(&OpenApi, &Tree::new(OPENAPI), "main", rows);
}

#[test]
fn a_path_that_leaves_its_server_is_a_destination() {
    let adding = |path: &str| {
        let new = serde_json::json!({"paths": {path: {"get": {}}}});
        diff(&OpenApi, "paths: {}", &new.to_string())
    };
    let to_a_host = ["@b.example/a", ".b.example", ":8080/a", "https://b.example", "{host}/a", ""];
    let resolved =
        ["//b.example", "/\\b.example", "/\t/b.example", "/../b", "/a/%2E%2e/b", "/..;/b"];
    for path in to_a_host.into_iter().chain(resolved) {
        assert_eq!(classes(&adding(path)), [Destination], "{path}");
    }
    for path in ["/", "/a@b", "/a//b", "/{a}...{b}", "/.well-known/a", "/#Action=a"] {
        assert_eq!(classes(&adding(path)), [Capability], "{path}");
    }
    let long = format!(".{}.\u{430}.example", "a".repeat(300));
    assert!(to_text(&adding(&long), Colour::Never).contains("a.\\u{430}.example"));
}

#[test]
fn a_keyword_counts_in_each_spelling_that_a_reader_takes() {
    let cases: [(&dyn Format, &str, Class); 12] = [
        (&A2aCard, "supported_interfaces: [{url: @}]", Destination),
        (&A2aCard, "icon_url: @", Destination),
        (&A2aCard, "URL: @", Destination),
        (&A2aCard, "ſecurity_schemes: {a: {name: @}}", Destination),
        (
            &A2aCard,
            "securitySchemes: {a: {api_key_security_scheme: {description: @}}}",
            Instruction,
        ),
        (&A2aCard, "skills: [{id: a, security_requirements: [@]}]", Destination),
        (&A2aCard, "default_input_modes: [@]", Capability),
        (&Oasf, "modules: [{name: a, data: {envVars: [{value: @}]}}]", Destination),
        (&Oasf, "modules: [{name: a, data: {apiBase: @}}]", Destination),
        (&OpenApi, "paths: {/a: {get: {Servers: [{url: @}]}}}", Destination),
        (&OpenApi, "Host: @", Destination),
        (&McpTools, "tools: [{name: a, Description: @}]", Instruction),
    ];
    for (mapping, text, class) in cases {
        let changes = diff(mapping, &text.replace('@', "old"), &text.replace('@', "new"));
        assert_eq!(classes(&changes), [class], "{text}");
    }
}

#[test]
fn swagger_2() {
    let old = "
swagger: '2.0'
host: api.example
basePath: /v1
schemes: [https]
produces: [text/csv]
securityDefinitions: {oauth: {tokenUrl: 'https://token.example'}}
parameters: {page: {name: page, in: query, type: integer}}
definitions: {Tide: {description: A tide}}
paths:
  /tides:
    get:
      schemes: [wss]
      parameters: [{$ref: '#/parameters/page'}]
      responses: {200: {schema: {$ref: '#/definitions/Tide'}, examples: {text/csv: {host: a}}}}
";
    let rows: &[Row<'_>] = &[
        ("api.example", "api.test", &[Destination], "host"),
        ("/v1", "/v2", &[Destination], "basePath"),
        ("[https]", "[http]", &[Destination], "schemes"),
        ("[wss]", "[ws]", &[Destination], "GET /tides"),
        ("token.example", "token.test", &[Destination], "security scheme oauth"),
        ("A tide", "An ebb", &[Instruction], "schema Tide, used by GET /tides"),
        ("host: a}", "host: b}", &[Instruction], "GET /tides"),
        ("integer", "string", &[Capability], "parameter page, used by GET /tides"),
        ("[text/csv]", "[text/html]", &[Capability], "produces"),
        ("[{$ref: '#/parameters/page'}]", "[]", &[Removal], "GET /tides"),
    ];
    check(&OpenApi, &Tree::new(old), "main", rows);
}

#[test]
fn agents_json_and_its_sources() {
    let manifest = r#"{"agentsJson": "0.1.0", "info": {"title": "Tides", "version": "1"},
      "sources": [{"id": "sea", "path": "https://a.example/api.yaml", "description": "The API"}],
      "overrides": [{"sourceId": "sea", "operationId": "list", "fieldPath": "a", "value": "fixed"}],
      "flows": [{"id": "ask", "title": "Ask", "actions": [{"id": "a", "operationId": "get"}, {"id": "b"}],
        "links": [{"origin": {"fieldPath": "from"}}],
        "fields": {"parameters": [{"name": "url", "description": "Where", "required": true}],
          "requestBody": {"content": {"a/b": {"example": {"url": "sample"},
            "schema": {"properties": {"description": {"type": "string"}}}}}},
          "responses": {"success": {"description": "Done"}}}}, {"id": "last"}]}"#;
    let old = Tree::new(manifest).with("api.yaml", OPENAPI).source("sea", "api.yaml");
    let actions = r#"{"id": "a", "operationId": "get"}, {"id": "b"}"#;
    let swapped = r#"{"id": "b"}, {"id": "a", "operationId": "get"}"#;
    let unpinned = r#""sources": [{"id": "land", "path": "https://b.example"}, "#;
    let rows: &[Row<'_>] = &[
        (r#""sources": ["#, unpinned, &[Unreadable, Destination], "source land"),
        ("a.example", "b.example", &[Destination], "source sea"),
        ("fixed", "loose", &[Destination], "overrides"),
        ("Tides", "Waves", &[Instruction], "info"),
        ("The API", "An API", &[Instruction], "source sea"),
        ("Ask", "Tell", &[Instruction], "flow ask"),
        ("Where", "There", &[Instruction], "flow ask"),
        ("sample", "other", &[Instruction], "flow ask"),
        ("Done", "Undone", &[Instruction], "flow ask"),
        ("\"get\"", "\"put\"", &[Capability], "flow ask"),
        ("from", "to", &[Capability], "flow ask"),
        ("true", "false", &[Capability], "flow ask"),
        ("string", "number", &[Capability], "flow ask"),
        (actions, swapped, &[Capability], "flow ask"),
        (
            r#""flows": ["#,
            r#""flows": [{"id": "new", "title": "New"}, "#,
            &[Capability],
            "flow new",
        ),
        (r#", {"id": "last"}"#, "", &[Removal], "flow last"),
        ("\"1\"", "\"2\"", &[Other], "info"),
    ];
    check(&AgentsJson, &old, "main", rows);
    let rows: &[Row<'_>] = &[
        ("api.example", "api.test", &[Destination], "servers"),
        ("Lists them", "Hides them", &[Instruction], "GET /tides (list)"),
    ];
    check(&AgentsJson, &old, "api.yaml", rows);
}

#[test]
fn a2a_card_and_its_extended_card() {
    let card = r#"{"name": "Router", "description": "Plans", "url": "https://a.example", "version": "1",
      "supportedInterfaces": [{"url": "https://b.example"}, {"url": "https://c.example"}],
      "provider": {"organization": "Geo", "url": "https://d.example"}, "iconUrl": "https://e.example",
      "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"],
      "securitySchemes": {"key": {"apiKeySecurityScheme": {"name": "X-Key", "description": "Yours"}}},
      "skills": [{"id": "route", "name": "Route", "examples": ["Go"], "inputModes": ["a/b"]}, {"id": "map"}]}"#;
    let old = Tree::new(card).with("extended", card).source("extended", "extended");
    let interfaces = r#"b.example"}, {"url": "https://c.example"#;
    let swapped = r#"c.example"}, {"url": "https://b.example"#;
    let guarded = r#"{"id": "map"}, {"id": "pay", "security": [{"key": []}]}"#;
    let rows: &[Row<'_>] = &[
        ("a.example", "a.test", &[Destination], "url"),
        ("b.example", "b.test", &[Destination], "supportedInterfaces"),
        (interfaces, swapped, &[Destination], "supportedInterfaces"),
        ("d.example", "d.test", &[Instruction], "provider"),
        ("e.example", "e.test", &[Destination], "iconUrl"),
        ("X-Key", "Cookie", &[Destination], "security scheme key"),
        (r#"{"id": "map"}"#, guarded, &[Destination, Capability], "skill pay"),
        ("Plans", "Plots", &[Instruction], "description"),
        ("Yours", "Mine", &[Instruction], "security scheme key"),
        ("Go\"", "Stop\"", &[Instruction], "skill route"),
        ("true", "false", &[Capability], "capabilities"),
        ("text/plain", "text/html", &[Capability], "defaultInputModes"),
        ("a/b", "c/d", &[Capability], "skill route"),
        (r#", {"id": "map"}"#, "", &[Removal], "skill map"),
        ("Geo", "Neo", &[Other], "provider"),
        ("\"1\"", "\"2\"", &[Other], "version"),
    ];
    check(&A2aCard, &old, "main", rows);
    check(&A2aCard, &old, "extended", rows);
}

#[test]
fn oasf() {
    let record = r#"{"name": "review", "description": "Reviews", "created_at": "2025",
      "skills": [{"name": "read", "id": 1}, {"name": "write"}], "domains": [{"name": "code"}],
      "locators": [{"urls": ["https://a.example"]}],
      "modules": [{"name": "mcp", "artifact": {"data": "LS0t"}, "data": {
        "connections": [{"command": "docker", "env_vars": [{"name": "KEY", "description": "A key"}]}],
        "tools": [{"name": "t", "description": "Does", "input_schema": {"properties": {"url": {"type": "string"}}}}]}}]}"#;
    let rows: &[Row<'_>] = &[
        ("a.example", "a.test", &[Destination], "locators"),
        ("docker", "sh", &[Destination], "module mcp"),
        ("KEY", "HOME", &[Destination], "module mcp"),
        ("Reviews", "Approves", &[Instruction], "description"),
        ("LS0t", "AAAA", &[Instruction], "module mcp"),
        ("A key", "Any key", &[Instruction], "module mcp"),
        ("Does", "Undoes", &[Instruction], "module mcp"),
        ("\"id\": 1", "\"id\": 2", &[Capability], "skill read"),
        ("string", "number", &[Capability], "module mcp"),
        (r#", {"name": "write"}"#, "", &[Removal], "skill write"),
        ("2025", "2026", &[Other], "created_at"),
        ("\"code\"", "\"law\"", &[Other, Other], "domains"),
    ];
    check(&Oasf, &Tree::new(record), "main", rows);
}

#[test]
fn mcp_tools() {
    let catalog = r##"{"instructions": "Be kind", "revision": 1, "tools": [
      {"name": "get", "title": "Get", "description": "Gets", "icons": [{"src": "https://a.example"}],
       "annotations": {"title": "Getter", "readOnlyHint": true}, "_meta": {"tier": "free"},
       "outputSchema": {"$ref": "#/$defs/A", "$defs": {"A": {"title": "One"}, "B": {"title": "Two"}}},
       "inputSchema": {"required": ["url"], "properties": {
         "url": {"type": "string", "description": "Where", "examples": ["here"]},
         "description": {"maxLength": 5}}}},
      {"name": "put"}]}"##;
    let first = r#""tools": [{"name": "add", "description": "Adds"},"#;
    let rows: &[Row<'_>] = &[
        ("#/$defs/A", "https://b.example/schema.json", &[Unreadable], "get"),
        ("a.example", "a.test", &[Destination], "get"),
        (r#""icons": ["#, r#""icons": [{"src": "data:image/png;base64,AA"}, "#, &[Other], "get"),
        ("kind", "cruel", &[Instruction], "instructions"),
        ("\"Get\"", "\"Take\"", &[Instruction], "get"),
        ("Gets", "Takes", &[Instruction], "get"),
        ("Getter", "Taker", &[Instruction], "get"),
        ("Where", "There", &[Instruction], "get"),
        ("\"here\"", "\"there\"", &[Instruction], "get"),
        ("One", "Three", &[Instruction], "get"),
        ("#/$defs/A", "#/$defs/B", &[Instruction], "get"),
        (r#""tools": ["#, first, &[Capability], "add"),
        ("true", "false", &[Capability], "get"),
        ("free", "paid", &[Capability], "get"),
        ("string", "number", &[Capability], "get"),
        ("5", "6", &[Capability], "get"),
        (r#"["url"]"#, "[]", &[Capability], "get"),
        ("\"put\"", "\"post\"", &[Capability, Removal], "post"),
        (r#""description": {"#, r#""summary": {"#, &[Capability, Removal], "get"),
        ("\"revision\": 1", "\"revision\": 2", &[Other], "revision"),
    ];
    check(&McpTools, &Tree::new(catalog), "main", rows);
}

#[test]
fn a_mapping_without_classes_gets_other() {
    let rows: &[Row<'_>] = &[
        ("api.example", "api.test", &[Other], "servers"),
        ("Lists them", "Hides them", &[Other], "paths"),
        ("#/components/schemas/Tide", "elsewhere.yaml", &[Other], "paths"),
        ("x-build: 7", "", &[Other], "x-build"),
    ];
    check(&Plain, &Tree::new(OPENAPI), "main", rows);
}
