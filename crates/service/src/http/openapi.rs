//! The OpenAPI document, derived from the types that the routes read and write.

use schemars::{
    JsonSchema, Schema, SchemaGenerator,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Map, Value, json};
use sparse_index_core::query::{ErrorObject, Op, Request, Response};

use super::{
    Ingested, OPERATIONS,
    about::{Access, Listed, Paging},
    handlers::{Entries, SqlQuery},
    query_string,
};
use crate::{Status, query::SqlResponse};

/// The document, while routes are being added to it.
pub struct OpenApi {
    paths: Value,
    read: SchemaGenerator,
    written: SchemaGenerator,
}

impl OpenApi {
    /// The document of the API's own routes, and of those that `more` adds.
    pub fn document(more: fn(&mut OpenApi)) -> Value {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        let mut api = OpenApi {
            paths: json!({}),
            read: settings.clone().into_generator(),
            written: settings.for_serialize().into_generator(),
        };
        api.add_own_routes();
        more(&mut api);

        let error = json_content("The cause and the remedy.", api.response::<ErrorObject<'_>>());
        let mut schemas = api.read.take_definitions(false);
        schemas.extend(api.written.take_definitions(false));
        schemas.values_mut().for_each(simplify);
        // A caller who is confined to some tenants sees only these.
        schemas["Status"]["required"] = json!(["active"]);
        schemas["Active"]["required"] = json!(["generation", "as_of", "horizon_days", "timezone"]);
        for layer in ["TimelineSummary", "Extras"] {
            schemas[layer]["required"]
                .as_array_mut()
                .into_iter()
                .for_each(|it| it.retain(|name| name != "totals"));
        }
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "sparse-index",
                "version": "1",
                "description": "Exact distinct-user counts for any tenant, window and filter.",
                "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
            },
            "paths": api.paths,
            "security": [{}, {"token": []}],
            "components": {
                "schemas": schemas,
                "responses": {"Error": error},
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        })
    }

    /// Adds a route that takes the fields of `Query` in its URL.
    pub fn get<Query: JsonSchema, Reply: JsonSchema>(&mut self, path: &str, summary: &str) {
        let mut query = Query::json_schema(&mut self.read).to_value();
        simplify(&mut query);
        let fields = query["properties"].as_object().into_iter().flatten();
        let parameters =
            fields.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
        let reply = self.response::<Reply>();
        self.add(path, "get", summary, reply)["parameters"] = parameters.collect();
    }

    /// Adds a route that takes a `Body` of JSON.
    pub fn post<Body: JsonSchema, Reply: JsonSchema>(&mut self, path: &str, summary: &str) {
        let reply = self.response::<Reply>();
        self.add(path, "post", summary, reply)["requestBody"] = self.body::<Body>();
    }

    fn add_own_routes(&mut self) {
        let response = self.response::<Response<'_>>();
        for (path, op, summary) in OPERATIONS {
            self.post::<Request, Response<'_>>(path, summary);
            let (name, own) = op.fields();
            let fields = [&Op::COMMON_FIELDS, own].concat();
            let get = self.add(path, "get", summary, response.clone());
            get["operationId"] = format!("get{}{}", name[..1].to_uppercase(), &name[1..]).into();
            get["parameters"] = fields.into_iter().map(query_string::parameter).collect();
        }

        let each = json!({"oneOf": [response, self.response::<ErrorObject<'_>>()]});
        let responses = json!({"responses": {"type": "array", "items": each}});
        let reply = json!({"type": "object", "required": ["responses"], "properties": responses});
        self.add("/v1/batch", "post", "Answer many requests from one generation", reply)["requestBody"] =
            self.body::<Entries<'_>>();

        let (reply, summary) = (self.response::<Ingested>(), "Store events, under `serve --live`");
        self.add("/v1/ingest", "post", summary, reply)["requestBody"] = json!({
            "required": true,
            "description": "One JSON object a line, in UTF-8: up to 16 MiB and 250,000 lines.",
            "content": {"application/jsonl": {"schema": {"type": "string"}}},
        });
        self.post::<SqlQuery, SqlResponse>(
            "/v1/sql",
            "Answer distinct counts that are asked in SQL",
        );
        self.get::<Paging, Listed<'_>>("/v1/tenants", "List tenants, in order");
        self.get::<(), Status>("/v1/status", "Show the active generation, loads and refusals");
        self.get::<(), Access<'_>>("/v1/access", "Show what the caller may do");
        self.get::<(), Map<String, Value>>("/v1/openapi.json", "This document");
    }

    fn add(&mut self, path: &str, method: &str, summary: &str, reply: Value) -> &mut Value {
        let operation = &mut self.paths[path][method];
        *operation = json!({
            "operationId": path.trim_start_matches("/v1/").trim_end_matches(".json"),
            "summary": summary,
            "responses": {
                "200": json_content("The answer.", reply),
                "default": {"$ref": "#/components/responses/Error"},
            },
        });
        operation
    }

    fn body<T: JsonSchema>(&mut self) -> Value {
        let mut body = json_content("The request.", self.read.subschema_for::<T>().into());
        body["required"] = true.into();
        body
    }

    fn response<T: JsonSchema>(&mut self) -> Value {
        self.written.subschema_for::<T>().into()
    }
}

fn json_content(description: &str, schema: Value) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

/// Gives a schema the plain shape from which client generators make one type.
fn simplify(schema: &mut Value) {
    if let Ok(schema) = <&mut Schema>::try_from(schema) {
        RecursiveTransform(drop_needless_nulls).transform(schema);
        RecursiveTransform(flatten_options).transform(schema);
    }
}

/// A field that may be left out is left out, and not null.
fn drop_needless_nulls(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, field) in fields.filter(|(name, _)| !required.iter().any(|it| it == *name)) {
        let Some(field) = field.as_object_mut() else { continue };
        if let Some([Value::Object(only), null]) =
            field.get("anyOf").and_then(|it| Some(&it.as_array()?[..]))
            && null["type"] == "null"
        {
            field.extend(only.clone());
            field.remove("anyOf");
        } else if let Some([only, null]) =
            field.get("type").and_then(|it| Some(&it.as_array()?[..]))
            && null == "null"
        {
            field.insert("type".into(), only.clone());
        }
    }
}

fn flatten_options(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::Array(options)) = schema.remove("anyOf").or_else(|| schema.remove("oneOf")) {
        let constants: Option<Value> = options.iter().map(|it| it.get("const").cloned()).collect();
        if let Some(Value::Object(own)) = schema.get_mut("properties") {
            // A flattened enum: each variant's fields become optional ones.
            for (name, field) in
                options.iter().filter_map(|it| it["properties"].as_object()).flatten()
            {
                own.entry(name).or_insert_with(|| field.clone());
            }
        } else if let Some(constants) = constants {
            schema.insert("enum".into(), constants);
        } else {
            schema.insert("oneOf".into(), options.into());
        }
    }
}
