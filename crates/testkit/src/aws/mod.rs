//! Just enough of DynamoDB, S3, SSM and Lambda, on loopback, to test the store and the functions.
//!
//! Unlike an emulator it fails on request, pages its listings early, and refuses what AWS's
//! documentation says that AWS refuses.

mod conditional;
mod dynamodb;
mod function;
mod s3;
mod server;
mod ssm;

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider};
pub use function::{Function, event};
use serde_json::{Value, json};
use sparse_index_aws::Stack;

/// The name of the one stack.
pub const NAME: &str = "test";
/// Its pointer parameter.
pub const POINTER: &str = "/sparse-index/test/active";
/// Its configuration parameter.
pub const CONFIG: &str = "/sparse-index/test/config";
/// Its delta table, if it has a stream.
pub const DELTA_TABLE: &str = "delta-table";

const REGION: &str = "us-east-1";

/// What happens to one call instead of plain success.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It is refused with this status and error code.
    Error(u16, &'static str),
    /// It takes effect, and then answers 500.
    Ambiguous,
    /// Only so many entries of its batch are processed.
    Partial(usize),
    /// Its transaction is cancelled, with this reason for the last action.
    Cancelled(&'static str),
    /// It takes effect after this long.
    Slow(Duration),
    /// Its connection closes halfway through the body.
    BrokenBody,
}

/// A call that was received.
#[derive(Clone, Debug)]
pub struct Call {
    /// As in the service's API, such as `BatchGetItem`.
    pub operation: String,
    /// The decoded path.
    pub path: String,
    /// The body, or null if that is not JSON.
    pub body: Value,
}

/// All that the services hold, for a test to read and change.
#[derive(Debug, Default)]
pub struct State {
    /// Items in DynamoDB's JSON, by table and then by `PK` and `Page` or `Position`.
    pub tables: HashMap<String, BTreeMap<(String, String), Value>>,
    /// The objects of the one bucket, whatever it is called.
    pub objects: BTreeMap<String, Vec<u8>>,
    /// Where the bucket is, if not in the stack's region.
    pub bucket_region: Option<&'static str>,
    /// The SSM parameters.
    pub parameters: HashMap<String, String>,
    /// Every call so far.
    pub calls: Vec<Call>,
    /// The most calls that were under way at once.
    pub most_at_once: usize,
    under_way: usize,
    committed_tokens: HashSet<String>,
    faults: HashMap<String, VecDeque<Fault>>,
}

/// A server with one deployed, empty stack. It ends with the test's runtime.
#[derive(Clone)]
pub struct FakeAws {
    url: String,
    state: Arc<Mutex<State>>,
}

impl FakeAws {
    /// Starts one on a free port.
    pub async fn start() -> FakeAws {
        let config = json!({
            "format": 1, "name": NAME, "bucket": "bucket", "blueTable": "blue-table",
            "greenTable": "green-table", "controlTable": "control-table",
            "pointerParameter": POINTER, "loaderFunction": "test-loader",
            "swapFunction": "test-swap", "maxShrinkPercent": 50,
        });
        let parameters = [(CONFIG.into(), config.to_string()), (POINTER.into(), "none".into())];
        let state =
            Arc::new(Mutex::new(State { parameters: parameters.into(), ..State::default() }));
        let address = server::listen(server::router(state.clone())).await;
        FakeAws { url: format!("http://{address}"), state }
    }

    /// Starts one whose stack has a stream.
    pub async fn with_stream() -> FakeAws {
        let aws = FakeAws::start().await;
        let mut config: Value = serde_json::from_str(&aws.state().parameters[CONFIG]).unwrap();
        let table = "arn:aws:dynamodb:us-east-1:123456789012:table/events";
        config["stream"] = json!({
            "arn": format!("{table}/stream/2026-06-01T10:20:30.400"), "deltaTable": DELTA_TABLE,
            "failureBucket": "failures", "function": "test-stream-delta", "lanes": 2,
            "retentionDays": 7,
        });
        aws.state().parameters.insert(CONFIG.into(), config.to_string());
        aws
    }

    /// Leads to this server, and takes nothing from the environment.
    pub fn sdk(&self) -> SdkConfig {
        let credentials = Credentials::new("test", "test", None, None, "test");
        SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(REGION))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .endpoint_url(&self.url)
            .build()
    }

    /// The stack.
    pub async fn stack(&self) -> Stack {
        Stack::open_with(NAME, self.sdk()).await.unwrap()
    }

    /// What the services hold.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the next calls of an operation one fault each, in place of any that are left.
    pub fn inject(&self, operation: &str, faults: impl IntoIterator<Item = Fault>) {
        self.state().faults.insert(operation.to_owned(), faults.into_iter().collect());
    }

    /// Removes the calls of an operation from the record, and returns them.
    pub fn take_calls(&self, operation: &str) -> Vec<Call> {
        self.state().calls.extract_if(.., |call| call.operation == operation).collect()
    }
}
