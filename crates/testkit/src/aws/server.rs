//! Tells the services apart, records each call and applies its fault.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    extract::{self, DefaultBodyLimit},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Call, Fault, State, dynamodb, s3, ssm};

/// A status and an error code.
pub type Refusal = (u16, &'static str);

/// DynamoDB's answer to a valid call.
pub enum Reply {
    Done(Value),
    /// An error with details.
    Exception(Value),
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        match self {
            Reply::Done(body) => json_response(body),
            Reply::Exception(body) => {
                (StatusCode::BAD_REQUEST, json_response(body)).into_response()
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Service {
    DynamoDb,
    Ssm,
    Lambda,
    S3,
}

pub async fn listen(router: Router) -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, router.layer(DefaultBodyLimit::disable())).into_future());
    address
}

pub fn router(state: Arc<Mutex<State>>) -> Router {
    Router::new().fallback(handle).with_state(state)
}

pub fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| value.to_str().unwrap())
}

async fn handle(state: extract::State<Arc<Mutex<State>>>, request: Parts, body: Bytes) -> Response {
    let (service, operation) = identify(&request);
    let call = Call {
        operation: operation.to_owned(),
        path: percent_decode_str(request.uri.path()).decode_utf8().unwrap().into_owned(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let fault = state.lock().unwrap().begin(&call);
    if let Some(Fault::Slow(delay)) = fault {
        tokio::time::sleep(delay).await;
    }
    let state = &mut *state.lock().unwrap();
    state.under_way -= 1;
    let answer = match (fault, service) {
        (Some(Fault::Error(status, code)), _) => Err((status, code)),
        (_, Service::DynamoDb) => dynamodb::answer(state, &call, fault).map(Reply::into_response),
        (_, Service::Ssm) => ssm::answer(state, &call).map(json_response),
        (_, Service::S3) => s3::answer(state, &call, &request, &body, fault),
        (_, Service::Lambda) => match header(&request, "x-amz-invocation-type") {
            Some("Event") => Ok(StatusCode::ACCEPTED.into_response()),
            None if call.path.contains("stream-delta") => Ok(stream_function_response(fault)),
            _ => Err((400, "InvalidParameterValueException")),
        },
    };
    match (answer, fault) {
        (_, Some(Fault::Ambiguous)) => error_response(service, (500, "InternalServerError")),
        (Err(refusal), _) => error_response(service, refusal),
        (Ok(response), _) => response,
    }
}

impl State {
    fn begin(&mut self, call: &Call) -> Option<Fault> {
        self.calls.push(call.clone());
        self.under_way += 1;
        self.most_at_once = self.most_at_once.max(self.under_way);
        self.faults.get_mut(&call.operation)?.pop_front()
    }
}

fn identify(request: &Parts) -> (Service, &str) {
    match header(request, "x-amz-target").and_then(|target| target.split_once('.')) {
        Some(("DynamoDB_20120810", operation)) => (Service::DynamoDb, operation),
        Some(("AmazonSSM", operation)) => (Service::Ssm, operation),
        _ if request.uri.path().starts_with("/2015-03-31/functions/") => {
            (Service::Lambda, "Invoke")
        }
        _ => (Service::S3, s3::operation(request)),
    }
}

fn stream_function_response(fault: Option<Fault>) -> Response {
    let is_partial = matches!(fault, Some(Fault::Partial(_)));
    let failures = Vec::from_iter(is_partial.then(|| json!({"itemIdentifier": "1"})));
    json_response(json!({"batchItemFailures": failures}))
}

fn json_response(body: Value) -> Response {
    ([("content-type", "application/x-amz-json-1.0")], body.to_string()).into_response()
}

fn error_response(service: Service, (status, code): Refusal) -> Response {
    let message = "refused by the fake";
    let body = match service {
        Service::DynamoDb => {
            let kind = format!("com.amazonaws.dynamodb.v20120810#{code}");
            json!({"__type": kind, "message": message}).to_string()
        }
        Service::Ssm | Service::Lambda => json!({"__type": code, "message": message}).to_string(),
        Service::S3 => format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>"),
    };
    (StatusCode::from_u16(status).unwrap(), body).into_response()
}
