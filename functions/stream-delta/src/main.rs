//! The stream function: adds the events of a DynamoDB table, Kinesis or Kafka to the live answers.

mod batch;
mod handler;
mod sources;

use std::{env, process::ExitCode, sync::Arc};

use lambda_runtime::service_fn;
use sparse_index_aws::{Stack, telemetry};
use sparse_index_ingest::Rules;
use sparse_index_store::SystemClock;
use sparse_index_update::stream::{Stream, StreamOptions};

use crate::{handler::Handler, sources::Readers};

const MAPPING_VARIABLE: &str = "SPARSE_INDEX_MAPPING";
const COLUMNS_VARIABLE: &str = "SPARSE_INDEX_COLUMNS";
/// Half of the function's memory.
const CACHE_BYTES: u64 = 512 << 20;

// One batch at a time, on less than one core.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    telemetry::init_logs();
    telemetry::exit_code(serve().await)
}

async fn serve() -> Result<(), lambda_runtime::Error> {
    let mapping = env::var(MAPPING_VARIABLE).as_deref().unwrap_or("{}").parse()?;
    let columns = serde_json::from_str(env::var(COLUMNS_VARIABLE).as_deref().unwrap_or("{}"))?;
    let readers = Readers { mapping, rules: Rules::of_stream(&columns)? };
    let stack = Stack::from_env().await?;
    let store = stack.store();
    let live = store.live.as_ref().ok_or("the stack has no stream; deploy it with one")?;

    let options = StreamOptions::new(CACHE_BYTES, fastrand::u64(..));
    let stream = Stream::new(&store, live, Arc::new(SystemClock), options);
    let handler = Handler { index: stack.config().name.clone(), readers, stream };
    lambda_runtime::run(service_fn(|event| handler.handle(event))).await
}
