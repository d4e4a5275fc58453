//! Holds the OpenAPI document to the real routes.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use serde_json::{Value, json};
use sparse_index_build::Options;
use sparse_index_core::erased::Erasure;
use sparse_index_core::{
    manifest::{Folded, Origin},
    query::QueryError,
};
use sparse_index_service::http::{Ingest, Ingested, OpenApi, Rejection, Scope, paths};
use sparse_index_store::{Source, Store};
use sparse_index_testkit::{Build, Memory, MemoryLive, START, generation_id};
use sparse_index_update::activation::Run;

use crate::{
    answers::random_request,
    server::{Index, Reply, Server},
};

/// The document, and which of its fields real values have had, as JSON pointers.
struct Document {
    json: Value,
    seen: BTreeSet<String>,
}

impl Document {
    fn new() -> Document {
        Document { json: OpenApi::document(|_| ()), seen: BTreeSet::new() }
    }

    /// Whether `value` follows the schema at `at`. An object may have only documented fields.
    fn admits(&mut self, at: &str, value: &Value) -> bool {
        let schema = self.json.pointer(at).unwrap().clone();
        if let Some(target) = schema["$ref"].as_str() {
            return self.admits(&target[1..], value);
        }
        if let Some(options) = schema["oneOf"].as_array() {
            return (0..options.len()).any(|n| self.admits(&format!("{at}/oneOf/{n}"), value));
        }
        let allows = |keyword, found: &Value| {
            schema
                .get(keyword)
                .is_none_or(|allowed| allowed == found || list(allowed).contains(found))
        };
        let content_follows = match value {
            Value::Array(items) if schema.get("items").is_some() => {
                items.iter().all(|item| self.admits(&format!("{at}/items"), item))
            }
            Value::Object(fields) if schema.get("properties").is_some() => {
                list(&schema["required"])
                    .iter()
                    .all(|name| fields.contains_key(name.as_str().unwrap()))
                    && fields.iter().all(|(name, field)| {
                        let at = format!("{at}/properties/{name}");
                        self.seen.insert(at.clone());
                        self.json.pointer(&at).is_some() && self.admits(&at, field)
                    })
            }
            _ => true,
        };
        content_follows
            && allows("type", &json!(type_of(value)))
            && allows("enum", value)
            && allows("const", value)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn child(at: &str, key: &str) -> String {
    format!("{at}/{}", key.replace('/', "~1"))
}

fn documented_fields(at: &str, value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (child(at, key), field)).collect()
        }
        _ => list(value).iter().enumerate().map(|(n, item)| (format!("{at}/{n}"), item)).collect(),
    };
    // A field may itself be called `properties`.
    let has_fields = at.rsplit('/').take_while(|&key| key == "properties").count() % 2 == 1;
    let own = children.iter().filter(|_| has_fields).map(|(at, _)| at.clone());
    own.chain(children.iter().flat_map(|(at, value)| documented_fields(at, value))).collect()
}

/// Gives the route a report with every field. The command's tests have the real one.
struct RejectsItsLine;

#[async_trait::async_trait]
impl Ingest for RejectsItsLine {
    async fn ingest(&self, line: Bytes, _: &Scope) -> Result<Ingested, QueryError> {
        let rejection = Rejection { line: 1, reason: format!("{line:?} is no event") };
        Ok(Ingested { accepted: 0, rejected: 1, rejections: vec![rejection], erased: 1 })
    }
}

/// The replies of an index with a journal, before and after its replay, each with its operation.
async fn live_replies() -> Vec<(String, Reply)> {
    let index = Index::usual().await;
    let live = MemoryLive::default().live(Source { id: "test".into(), stream: None, lanes: 1 });
    let run = Run { store: Store { live: Some(live), ..index.memory.store() }, ..index.run() };
    let mut replies = Vec::new();
    for is_live in [true, false] {
        run.catch_up().await.unwrap();
        let mut state = run.store.control.read().await.unwrap();
        state.live.as_mut().unwrap().serving.take_if(|_| !is_live);
        state.revision += 1;
        run.store.control.replace(&state).await.unwrap();
        let ingest = Arc::new(RejectsItsLine);
        let server = Server::taking(Some(ingest), &run.store, Scope::Everything, usize::MAX);
        let count = server.get("/v1/count?tenant=a&days=7").await;
        assert_eq!(count.json["live"], is_live);
        replies.extend([
            (child("/paths", "/v1/count") + "/get", count),
            (child("/paths", "/v1/status") + "/get", server.get("/v1/status").await),
            (child("/paths", "/v1/ingest") + "/post", server.send("POST", "/v1/ingest", "x").await),
        ]);
    }
    replies
}

/// A server of timelines in which some rows may be copies, and a request for each of their fields.
async fn timelines() -> (Server, Vec<Value>) {
    let rows = "tenant,user_id,event,event_time,country,price
        a,1,view,2026-06-29 10:00,DE,\na,1,buy,2026-06-29 11:00,DE,2\na,2,buy,2026-06-30 11:00,,3\n";
    let settings = json!({"property": ["country"], "value-column": ["price"]});
    let options = Options { rows: serde_json::from_value(settings).unwrap(), ..Options::default() };
    let build = Build::of_file(generation_id(1_400), rows.replace("  ", ""), &options);
    let mut again =
        Build::of_file(generation_id(1_401), rows.replace("  ", "") + "\n", &build.options());
    let (at, home) = (again.id().started(), again.id().clone());
    again.manifest.summary.erasure = Some(Erasure { number: 1, at, home });
    let index = Index { memory: Memory::default(), build };
    index.activate(&index.build).await;
    index.activate(&again).await;

    let own = json!({"country": ["DE"]});
    let twice = json!({"event": "buy", "at_least": 2, "days": 9, "through": "2026-06-30"});
    let steps = json!(["view", {"event": "buy", "properties": own, "within": "2h"}]);
    let asked = json!([
        {"op": "count", "by": "country", "every": "week", "rolling": 9, "properties": own},
        {"op": "count", "where": {"event": "buy", "from": "2026-06-01", "properties": own}},
        {"op": "events", "where": twice},
        {"op": "sets", "where": twice},
        {"op": "funnel", "steps": steps, "within": 9_000, "timing": true, "ties": "none"},
        {"op": "values", "of": ["buy"], "by": "country"},
        {"op": "frequency", "up_to": 2},
        {"op": "count", "any": ["never"], "table": true},
        {"op": "retention", "every": "week", "start": ["buy"], "return": ["buy"], "first_time": true,
         "where": twice},
        {"op": "attribution", "conversion": "buy", "touch": ["view"], "model": "first"},
        {"op": "users", "limit": 1, "after": "0"},
        {"op": "properties"},
        {"op": "properties", "name": "country", "where": twice},
    ]);
    let mut requests = list(&asked).to_vec();
    for request in &mut requests {
        (request["tenant"], request["from"]) = ("a".into(), "2026-06-20".into());
        request["through"] = "2026-06-30".into();
    }
    let (ingest, store) = (Arc::new(RejectsItsLine), index.memory.store());
    (Server::taking(Some(ingest), &store, Scope::Everything, usize::MAX), requests)
}

#[tokio::test]
async fn paths_and_methods_are_the_documented_ones() {
    let (server, document) = (Index::usual().await.server(), Document::new().json);
    assert_eq!(server.get("/v1/openapi.json").await.ok(), document);
    let documented = document["paths"].as_object().unwrap();
    assert_eq!(paths().collect::<BTreeSet<_>>(), documented.keys().map(String::as_str).collect());
    for (path, methods) in documented {
        for method in ["get", "post", "put", "patch", "delete"] {
            let reply = server.send(&method.to_uppercase(), path, "").await;
            match methods.get(method) {
                Some(_) => assert!(matches!(reply.status, 200 | 400), "{method} {path}: {reply:?}"),
                None => reply.assert_error(405, "method_not_allowed"),
            }
        }
    }
    server.get("/v1/nothing").await.assert_error(404, "not_found");
}

#[tokio::test]
async fn bodies_have_exactly_the_documented_fields() {
    // Gives the status an origin, extras, an earlier generation, a refused one and one that is loading.
    let index = Index::usual().await;
    let mut fold = index.build.clone().with_extras(2).renamed(generation_id(1).fold(START));
    let (base, folded) = (Some(generation_id(1)), Some(Folded::new("test", START)));
    fold.manifest.summary.origin = Origin { scheduled: true, base, folded };
    fold.manifest.summary.merges_similar_names = true;
    index.activate(&fold).await;
    for n in [3, 100_000] {
        index.build.renamed(generation_id(n)).upload(&index.memory.store()).await;
    }
    index.run().load().await.unwrap();

    let (server, mut document) = (index.server(), Document::new());
    let mut random = fastrand::Rng::with_seed(3);
    let mut requests: Vec<_> = (0..100).map(|_| random_request(&mut random)).collect();
    requests.extend([
        json!({"op": "funnel", "tenant": "a", "days": 30, "steps": ["View", 7]}),
        json!({"op": "next", "tenant": "a", "days": 30, "prefix": ["View"], "from_start": true}),
        json!({"op": "match", "tenant": "a", "days": 30, "pattern": "Search View"}),
        json!({"op": "values", "tenant": "a", "days": 30, "prefix": ["never"]}),
    ]);
    let (of_timelines, more) = timelines().await;
    let sql = "SELECT tenant, count(DISTINCT user_id) FROM events GROUP BY 1";
    let posts = (requests.iter().map(|it| (&server, it)))
        .chain(more.iter().map(|it| (&of_timelines, it)))
        .map(|(server, it)| (server, format!("/v1/{}", it["op"].as_str().unwrap()), it.clone()))
        .chain([(&server, "/v1/batch".to_owned(), json!({"requests": requests}))])
        .chain([(&of_timelines, "/v1/sql".to_owned(), json!({"sql": sql}))]);
    let mut replies = live_replies().await;
    replies.push((child("/paths", "/v1/status") + "/get", of_timelines.get("/v1/status").await));
    for (server, path, body) in posts {
        let operation = child("/paths", &path) + "/post";
        let schema = format!("{operation}/requestBody/content/application~1json/schema");
        assert!(document.admits(&schema, &body), "{body}");
        replies.push((operation, server.post(&path, &body).await));
    }
    let asking = "tenant=a&days=7&any=serach&any=View";
    for (path, query) in [
        ("count", asking),
        ("events", asking),
        ("sets", asking),
        ("funnel", "tenant=a&days=30&steps=View&steps=Search"),
        ("next", "tenant=a&days=30&prefix=View&from_start=true&limit=1"),
        ("match", "tenant=a&days=30&pattern=View%2B+Search"),
        ("values", "tenant=a&days=30&any=View"),
        ("tenants", ""),
        ("tenants", "limit=1"),
        ("status", ""),
        ("access", ""),
    ] {
        let path = format!("/v1/{path}");
        let reply = server.get(&format!("{path}?{query}")).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        replies.push((child("/paths", &path) + "/get", reply));
    }
    for (operation, reply) in replies {
        let response = match reply.status {
            200 => format!("{operation}/responses/200"),
            _ => "/components/responses/Error".to_owned(),
        };
        let schema = format!("{response}/content/application~1json/schema");
        assert!(document.admits(&schema, &reply.json), "{operation}: {}", reply.json);
    }
    let mut unseen = documented_fields("", &document.json);
    // A group has a result's figures.
    let is_seen = |field: &String| document.seen.contains(field);
    unseen.retain(|it| !is_seen(it) && !is_seen(&it.replace("/Group/", "/WindowResult/")));
    assert_eq!(unseen, [""; 0], "documented, but in no real body");
}
