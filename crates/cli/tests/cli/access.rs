//! Who may call `serve`.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use crate::{serving::*, support::*};

const TOKENS: &str = r#"{"token": "reads-every-tenant"}
{"token": "posts-only-tenant-a", "tenants": ["a", 7], "ingest": true}"#;
const READER: &str = "Authorization: Bearer reads-every-tenant";
const POSTER: &str = "authorization: bearer posts-only-tenant-a";

/// The status and the whole reply.
fn call(server: &Server, line: &str, headers: &[&str], body: &str) -> (u16, String) {
    let (mut connection, mut reply) = (TcpStream::connect(&server.address).unwrap(), Vec::new());
    let own_host = format!("Host: {}", server.address);
    let host = Some(&*own_host).filter(|_| !headers.iter().any(|it| it.starts_with("Host")));
    let headers: String =
        headers.iter().copied().chain(host).map(|it| format!("{it}\r\n")).collect();
    let length = body.len();
    write!(connection, "{line} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}")
        .unwrap();
    connection.read_to_end(&mut reply).unwrap();
    let reply = String::from_utf8_lossy(&reply).into_owned();
    (reply[9..12].parse().unwrap(), reply)
}

fn json_of((status, reply): (u16, String)) -> Value {
    assert_eq!(status, 200, "{reply}");
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
}

fn event(tenant: &str) -> String {
    format!(
        "{}\n",
        json!({"tenant": tenant, "user_id": "new", "event": "Lead", "dt": "2026-06-30"})
    )
}

#[test]
fn every_route_needs_a_token_and_keeps_to_its_tenants() {
    let workspace = Workspace::built();
    workspace.write("tokens", TOKENS);
    let server = Server::start(&workspace, "--tokens tokens --live --today 2026-06-30");
    let document = json_of(call(&server, "GET /v1/openapi.json", &[READER], ""));
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let line = format!("{} {path}", method.to_uppercase());
            for headers in [&[][..], &["Authorization: Bearer reads-every-tenan"]] {
                assert_eq!(call(&server, &line, headers, "").0, 401, "{line}");
            }
        }
    }
    let status = |line, token, body: &str| call(&server, line, &[token], body).0;
    assert_eq!(status("GET /v1/count?tenant=b&days=1", READER, ""), 200);
    assert_eq!(status("GET /v1/count?tenant=7&days=1", POSTER, ""), 200);
    assert_eq!(status("GET /v1/count?tenant=b&days=1", POSTER, ""), 403);
    assert_eq!(status("GET /v1/partitions?value=1", POSTER, ""), 403);

    let leads = || {
        json_of(call(&server, "GET /v1/count?tenant=a&days=1&any=Lead", &[READER], ""))["results"]
            [0]["users"]
            .clone()
    };
    assert_eq!(status("POST /v1/ingest", READER, &event("a")), 403);
    assert_eq!(status("POST /v1/ingest", POSTER, &(event("a") + &event("b"))), 403);
    assert_eq!(leads(), 0);
    assert_eq!(status("POST /v1/ingest", POSTER, &event("a")), 200);
    assert_eq!(leads(), 1);

    let access = json!({"index": null, "all_tenants": false, "user_ids": false, "ingest": true});
    assert_eq!(json_of(call(&server, "GET /v1/access", &[POSTER], "")), access);
    assert!(!call(&server, "GET /v1/status", &[POSTER], "").1.contains("totals"));
    let (status, page) = call(&server, "GET /", &[], "");
    assert!(
        status == 200 && page.contains("content-security-policy: default-src 'none'"),
        "{page}"
    );
}

#[test]
fn metrics_count_requests_by_route_and_need_a_token_for_all_tenants() {
    let workspace = Workspace::built();
    workspace.write("tokens", TOKENS);
    let server = Server::start(&workspace, "--tokens tokens");
    for line in ["GET /v1/status", "GET /v1/status", "GET /made-up"] {
        call(&server, line, &[READER], "");
    }
    assert_eq!(call(&server, "GET /v1/metrics", &[POSTER], "").0, 403);
    let (_, metrics) = call(&server, "GET /v1/metrics", &[READER], "");
    let line = r#"sparse_index_http_requests_total{route="/v1/status",status="200"} 2"#;
    assert!(metrics.contains(line) && !metrics.contains("made-up"), "{metrics}");
}

#[test]
fn other_sites_cannot_call_a_server_without_tokens() {
    let workspace = Workspace::built();
    let [local, guarded] = ["", "--guarded-elsewhere"].map(|it| Server::start(&workspace, it));
    let expected: [(&[&str], _); 8] = [
        (&["Host: localhost:1", "Origin: http://localhost:1"], [200, 200]),
        (&["Host: [::1]:1", "Sec-Fetch-Site: none"], [200, 200]),
        (&["Host: rebound.example", "Sec-Fetch-Site: same-origin"], [403, 200]),
        (&["Host: localhost.example"], [403, 200]),
        (&["Sec-Fetch-Site: cross-site"], [403, 403]),
        (&["Sec-Fetch-Site: same-site"], [403, 403]),
        (&["Host: localhost:1", "Origin: http://localhost:2"], [403, 403]),
        (&["Origin: null"], [403, 403]),
    ];
    for (headers, statuses) in expected {
        let post =
            |server| call(server, "POST /v1/count", headers, r#"{"tenant": "a", "days": 1}"#).0;
        assert_eq!([&local, &guarded].map(post), statuses, "{headers:?}");
    }
}

#[test]
fn it_does_not_start_unguarded_beyond_loopback_or_with_doubtful_tokens() {
    let workspace = Workspace::built();
    workspace.run("serve index --listen 0.0.0.0:0").fails(2, "--guarded-elsewhere");
    for (text, problem) in [
        ("", "no tokens"),
        (r#"{"token": "secret"}"#, "at least 16"),
        ("\n{\"token\": \"secret-secret-secret\", \"tenant\": \"a\"}", "line 2 is not like"),
        (r#"{"token": "secret-secret-secret", "tenants": null}"#, "line 1 is not like"),
        (&format!("{TOKENS}\n{TOKENS}"), "line 3 has the token of an earlier one"),
    ] {
        workspace.write("tokens", text);
        workspace.run("serve index --listen 127.0.0.1:0 --tokens tokens").fails(1, problem);
    }
}

#[test]
fn a_search_finds_the_very_tenant_and_then_the_largest() {
    let workspace = Workspace::new();
    let rows = ["ab,1", "cAB,1", "cAB,2", "abc,1", "abc,2", "abc,3", "x,1"]
        .map(|it| format!("{it},View,2026-06-30\n"));
    workspace.write("events.csv", format!("tenant,user_id,event,dt\n{}", rows.concat()));
    workspace.run("build events.csv --out index").ok();
    let server = Server::start(&workspace, "");
    let found = |query: &str| {
        let page = server.get(&format!("tenants?{query}")).1;
        Value::from_iter(page["tenants"].as_array().unwrap().iter().map(|it| it["tenant"].clone()))
    };
    assert_eq!(found("search=ab"), json!(["ab", "abc", "cAB"]));
    assert_eq!(found("search=&limit=2"), json!(["abc", "cAB"]));
}
