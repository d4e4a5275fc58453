//! The router over an index in memory.

use std::sync::Arc;

use axum::{Router, body::Body, http::Request};
use http_body_util::BodyExt;
use jiff::SignedDuration;
use serde_json::Value;
use sparse_index_service::{
    http::{Api, Grant, Ingest, Scope},
    query::{Reader, ReaderOptions},
};
use sparse_index_store::Store;
use sparse_index_testkit::{Build, Event, ManualClock, Memory, generation_id, random_events};
use sparse_index_update::activation::Run;
use tower::ServiceExt;

pub struct Index {
    pub memory: Memory,
    pub build: Build,
}

impl Index {
    /// With the tenants `a`, `b` and `12345`.
    pub async fn usual() -> Index {
        Index::of(random_events(1, &["a", "b", "12345"], 60)).await
    }

    pub async fn of(events: Vec<Event>) -> Index {
        let index =
            Index { memory: Memory::default(), build: Build::new(generation_id(1), events) };
        index.activate(&index.build).await;
        index
    }

    pub async fn activate(&self, build: &Build) {
        build.upload(&self.memory.store()).await;
        self.run().load().await.unwrap();
        assert_eq!(self.run().swap().await.unwrap().activated.as_ref(), Some(build.id()));
    }

    pub fn run(&self) -> Run {
        let (store, clock) = (self.memory.store(), ManualClock::new());
        Run { store, clock, owner: "test".to_owned(), deadline: None, max_shrink_percent: 50 }
    }

    pub fn server(&self) -> Server {
        Server::new(&self.memory.store(), Scope::Everything, usize::MAX)
    }
}

pub struct Server(Router);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub bytes: usize,
    pub json: Value,
}

impl Server {
    pub fn new(store: &Store, scope: Scope, max_response_bytes: usize) -> Server {
        Server::taking(None, store, scope, max_response_bytes)
    }

    pub fn taking(
        ingest: Option<Arc<dyn Ingest>>,
        store: &Store,
        scope: Scope,
        max_response_bytes: usize,
    ) -> Server {
        let options =
            ReaderOptions { cache_bytes: 64 << 20, pointer_ttl: SignedDuration::from_secs(5) };
        let reader = Reader::new(
            store.generations.clone(),
            store.tables.clone(),
            store.control.clone(),
            ManualClock::new(),
            options,
        )
        .with_deltas(store.live.clone().map(|live| live.deltas));
        let grant = Box::new(move |_: &_| Grant { scope: scope.clone(), may_ingest: true });
        Server(
            Api {
                reader: Arc::new(reader),
                max_response_bytes,
                grant,
                location: Some("index".into()),
                allows_user_ids: ingest.is_some(),
                ingest,
            }
            .into_router(|_| ()),
        )
    }

    pub async fn get(&self, uri: &str) -> Reply {
        self.send("GET", uri, "").await
    }

    pub async fn post(&self, uri: &str, body: &Value) -> Reply {
        self.send("POST", uri, body.to_string()).await
    }

    pub async fn send(&self, method: &str, uri: &str, body: impl Into<Body>) -> Reply {
        let request = Request::builder().method(method).uri(uri).body(body.into()).unwrap();
        let (parts, body) = self.0.clone().oneshot(request).await.unwrap().into_parts();
        assert_eq!(parts.headers["content-type"], "application/json");
        let body = body.collect().await.unwrap().to_bytes();
        Reply {
            status: parts.status.as_u16(),
            bytes: body.len(),
            json: serde_json::from_slice(&body).unwrap(),
        }
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.json);
        self.json
    }

    #[track_caller]
    pub fn assert_error(&self, status: u16, code: &str) {
        assert_eq!(
            (self.status, self.json["error"]["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.json
        );
    }
}

/// Text as the value of a URL parameter.
pub fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}
