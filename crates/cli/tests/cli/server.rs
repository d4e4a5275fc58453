use std::{
    collections::BTreeSet,
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{serving::*, support::*};

fn count(server: &Server) -> (u16, Value) {
    server.get("count?tenant=a&days=30")
}

fn wait_for_users(server: &Server, users: u64) {
    eventually("the users are served", || count(server).1["results"][0]["users"] == users);
}

#[test]
fn a_server_follows_builds_and_rollbacks_without_failing_a_request() {
    let workspace = Workspace::new();
    let server = Server::start(&workspace, "");
    let (status, response) = count(&server);
    assert_eq!((status, response["error"]["code"].as_str()), (503, Some("no_index")));

    workspace.build_users(10, "").ok();
    let answers = thread::scope(|scope| {
        let changes = scope.spawn(|| {
            for users in 11..=13 {
                workspace.build_users(users, "").ok();
                wait_for_users(&server, users as u64);
            }
            workspace.run("rollback index").ok();
            wait_for_users(&server, 12);
        });
        let mut answers = BTreeSet::new();
        while !changes.is_finished() {
            let (status, response) = count(&server);
            assert_eq!(status, 200, "{response}");
            answers.insert((
                response["generation"].to_string(),
                response["results"][0]["users"].as_u64(),
            ));
        }
        answers
    });
    let generations: BTreeSet<_> = answers.iter().map(|(generation, _)| generation).collect();
    assert_eq!(generations.len(), answers.len(), "a generation gave two answers: {answers:?}");
}

#[test]
fn an_oversized_body_is_refused_before_it_is_sent() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, "");
    for route in ["batch", "ingest"] {
        let mut connection = TcpStream::connect(&server.address).unwrap();
        let head = "HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16777217\r\n\r\n";
        write!(connection, "POST /v1/{route} {head}").unwrap();
        let mut status = [0; 12];
        connection.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
}

/// What the server sends after `request`, until it hangs up.
fn until_closed(server: &Server, request: &str) -> String {
    let (mut connection, mut reply) = (TcpStream::connect(&server.address).unwrap(), String::new());
    connection.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
    connection.write_all(request.as_bytes()).unwrap();
    connection.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn clients_that_stall_are_hung_up_on() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, "--client-timeout 200ms");
    let head = "HTTP/1.1\r\nHost: localhost\r\n";
    assert_eq!(until_closed(&server, ""), "");
    assert!(!until_closed(&server, &format!("GET /v1/status {head}")).contains(" 200 "));
    assert!(until_closed(&server, &format!("GET /v1/status {head}\r\n")).contains(" 200 "));
    let stalled = format!("POST /v1/count {head}Content-Length: 99\r\n\r\n{{");
    assert!(until_closed(&server, &stalled).contains("body_not_received"));
}

#[test]
fn bodies_that_are_arriving_share_a_limit_and_give_it_back() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, "--client-timeout 1h");
    let ask = || server.try_post("count", r#"{"tenant": "a", "days": 1}"#).map(|reply| reply.0);
    // Each stalls a byte short of 16 MiB, so 16 of them leave 16 bytes.
    let stalled = [(); 16].map(|()| {
        let mut connection = TcpStream::connect(&server.address).unwrap();
        let head =
            "POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nContent-Length: 16777216\r\n\r\n";
        connection.write_all(head.as_bytes()).unwrap();
        connection.write_all(&vec![b' '; (16 << 20) - 1]).unwrap();
        connection
    });
    eventually("there is no room", || ask() == Some(408));
    assert_eq!(server.get("status").0, 200);
    drop(stalled);
    eventually("there is room again", || ask() == Some(200));
}

#[test]
fn a_batch_shares_one_budget_of_work() {
    let workspace = Workspace::new();
    let rows = (0..20_000).map(|user| format!("{user},e{user},2026-06-30\n"));
    workspace.write("events.csv", "user_id,event,dt\n".to_owned() + &String::from_iter(rows));
    workspace.run("build events.csv --out index --no-tenant --paths 7").ok();
    let server = Server::start(&workspace, "");
    // A look at one node answers it, but each window is charged a whole walk.
    let request = json!({"op": "next", "prefix": ["e1"], "from_start": true, "days": vec![7; 600]});
    assert_eq!(server.post("next", request.to_string())["results"][599]["users"], 1);
    let replies = server.post("batch", json!({"requests": vec![request; 60]}).to_string());
    let replies = replies["responses"].as_array().unwrap();
    assert_eq!(replies[0]["results"][599]["users"], 1);
    assert_eq!(replies[59]["error"]["code"], "too_much_work");
}
