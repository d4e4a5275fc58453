//! Runs a function's real binary, playing Lambda's runtime API to it.

use std::{
    fs,
    path::Path,
    process::{Child, Command},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    body::Bytes,
    extract,
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Value, json};
use sparse_index_store::{Clock, SystemClock};
use tempfile::NamedTempFile;
use tokio::sync::{Mutex, mpsc};

use super::{CONFIG, FakeAws, NAME, REGION, server};

const MAX_RESPONSE_BYTES: usize = 6 << 20;

/// The sample payload `events/NAME.json`.
pub fn event(name: &str) -> Value {
    let events = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../events");
    serde_json::from_slice(&fs::read(events.join(format!("{name}.json"))).unwrap()).unwrap()
}

type Invocation = ([(&'static str, String); 2], String);

/// One execution environment. It is killed when this is dropped.
pub struct Function {
    /// How long each invocation is told that it has.
    pub timeout: Duration,
    process: Child,
    output: NamedTempFile,
    invocations: mpsc::UnboundedSender<Invocation>,
    results: mpsc::UnboundedReceiver<(String, Bytes)>,
    invoked: usize,
}

impl Function {
    /// Starts `binary` as a function of the fake's stack, with nothing else in its environment.
    pub async fn start(binary: &str, aws: &FakeAws, variables: &[(&str, &str)]) -> Function {
        let (invocations, queue) = mpsc::unbounded_channel::<Invocation>();
        let (sender, results) = mpsc::unbounded_channel();
        let queue = Arc::new(Mutex::new(queue));
        let next = async move || queue.lock().await.recv().await.ok_or(StatusCode::GONE);
        let end = async move |extract::Path((_, kind)): extract::Path<(String, String)>, body| {
            sender.send((kind, body)).unwrap();
            StatusCode::ACCEPTED
        };
        let runtime = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route("/2018-06-01/runtime/invocation/{id}/{kind}", post(end));
        let runtime = server::listen(runtime).await;

        let output = NamedTempFile::new().unwrap();
        let process = Command::new(binary)
            .env_clear()
            .envs([
                ("AWS_LAMBDA_RUNTIME_API", runtime.to_string().as_str()),
                ("AWS_LAMBDA_FUNCTION_NAME", NAME),
                ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "1024"),
                ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
                ("AWS_ENDPOINT_URL", &aws.url),
                ("AWS_REGION", REGION),
                ("AWS_ACCESS_KEY_ID", "test"),
                ("AWS_SECRET_ACCESS_KEY", "test"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
                ("AWS_CONFIG_FILE", "/dev/null"),
                ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
                ("SPARSE_INDEX_CONFIG", &aws.state().parameters[CONFIG]),
            ])
            .envs(variables.iter().copied())
            .stdout(output.reopen().unwrap())
            .spawn()
            .unwrap();
        let timeout = Duration::from_mins(5);
        Function { timeout, process, output, invocations, results, invoked: 0 }
    }

    /// Sends a new event, and returns the result or the error's message.
    pub async fn invoke(&mut self, payload: &Value) -> Result<Value, String> {
        self.invoked += 1;
        self.deliver(&format!("request-{}", self.invoked), payload).await
    }

    /// Sends an event under a given request id, which all of Lambda's retries of it share.
    pub async fn deliver(&mut self, request_id: &str, payload: &Value) -> Result<Value, String> {
        let deadline = (SystemClock.now() + self.timeout).as_millisecond();
        let headers = [
            ("lambda-runtime-aws-request-id", request_id.to_owned()),
            ("lambda-runtime-deadline-ms", deadline.to_string()),
        ];
        self.invocations.send((headers, payload.to_string())).unwrap();
        let ended = tokio::time::timeout(Duration::from_mins(1), self.results.recv()).await;
        let Ok(Some((kind, body))) = ended else { panic!("no answer; log: {:#?}", self.lines()) };
        assert!(body.len() <= MAX_RESPONSE_BYTES, "Lambda refuses {} bytes", body.len());
        let body: Value = serde_json::from_slice(&body).unwrap();
        match kind.as_str() {
            "response" => Ok(body),
            _ => Err(body["errorMessage"].as_str().unwrap().to_owned()),
        }
    }

    /// Every line of its output so far, each of which must be JSON.
    pub fn lines(&self) -> Vec<Value> {
        let output = fs::read_to_string(self.output.path()).unwrap();
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Every value that CloudWatch would take from its output for a metric of the stack.
    pub fn metric(&self, name: &str) -> Vec<u64> {
        let is_metric = |line: &&Value| {
            let declared = &line["_aws"]["CloudWatchMetrics"][0];
            line["_aws"]["Timestamp"].is_u64()
                && declared["Namespace"] == "SparseIndex"
                && declared["Dimensions"] == json!([["Index"]])
                && declared["Metrics"][0]["Name"] == name
                && line["Index"] == NAME
        };
        self.lines().iter().filter(is_metric).map(|line| line[name].as_u64().unwrap()).collect()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
