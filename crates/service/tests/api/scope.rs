//! A caller who is confined to some tenants.

use serde_json::json;
use sparse_index_service::http::Scope;

use crate::server::{Index, Server};

fn confined(index: &Index, own: &[&str]) -> Server {
    let own = own.iter().map(ToString::to_string).collect();
    Server::new(&index.memory.store(), Scope::Tenants(own), usize::MAX)
}

#[tokio::test]
async fn other_tenants_are_forbidden_whether_or_not_they_exist() {
    let index = Index::usual().await;
    let server = confined(&index, &["a"]);
    for op in ["count", "events", "sets"] {
        let (route, own) = (format!("/v1/{op}"), json!({"op": op, "tenant": "a", "days": 7}));
        index.build.assert_answers(&own, &server.post(&route, &own).await.ok());
        server.get(&format!("{route}?tenant=b&days=7")).await.assert_error(403, "forbidden");
        for tenant in [json!("b"), json!("A"), json!(12345), json!("nobody"), json!(null)] {
            let other = json!({"op": op, "tenant": tenant, "days": 7});
            server.post(&route, &other).await.assert_error(403, "forbidden");
            let batch = server.post("/v1/batch", &json!({"requests": [other, own]})).await.ok();
            assert_eq!(batch["responses"][0]["error"]["code"], "forbidden");
            index.build.assert_answers(&own, &batch["responses"][1]);
        }
    }
}

#[tokio::test]
async fn the_list_and_the_status_tell_nothing_of_others() {
    let index = Index::usual().await;
    let server = confined(&index, &["b", "nobody", "12345", "b"]);
    for (after, tenant, next) in [("", "12345", json!("12345")), ("12345", "b", json!(null))] {
        let page = server.get(&format!("/v1/tenants?limit=1&after={after}")).await.ok();
        assert_eq!((&page["tenants"][0]["tenant"], &page["next"]), (&json!(tenant), &next));
    }
    assert_eq!(confined(&index, &[]).get("/v1/tenants").await.ok()["tenants"], json!([]));
    let status = server.get("/v1/status").await.ok();
    assert_eq!(status["active"]["generation"], json!(index.build.id()));
    assert!(
        status.as_object().unwrap().len() == 1 && !status.to_string().contains("totals"),
        "{status}"
    );
}
