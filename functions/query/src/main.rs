//! The query function: the `/v1` API behind API Gateway's HTTP API.

mod claim;
mod gateway;
mod settings;

use std::{convert::Infallible, process::ExitCode, sync::Arc};

use jiff::SignedDuration;
use lambda_http::{http::request::Parts, service_fn};
use sparse_index_aws::{
    Stack,
    telemetry::{self, Metric},
};
use sparse_index_service::{
    http::{Api, Grant, Scope},
    query::{Reader, ReaderOptions},
};
use sparse_index_store::SystemClock;

use crate::settings::Settings;

const POINTER_TTL: SignedDuration = SignedDuration::from_secs(5);

// One request at a time, on less than one core.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    telemetry::init_logs();
    telemetry::exit_code(serve().await)
}

async fn serve() -> Result<(), lambda_http::Error> {
    let Settings { cache_bytes, tenant_claim, allows_user_ids } = Settings::from_env()?;
    let stack = Stack::from_env().await?;
    let options = ReaderOptions { cache_bytes, pointer_ttl: POINTER_TTL };
    let reader = Reader::new(
        stack.generations(),
        stack.tables(),
        stack.control(),
        Arc::new(SystemClock),
        options,
    );
    let reader = Arc::new(reader.with_deltas(stack.deltas()));
    let api = Api {
        reader: reader.clone(),
        max_response_bytes: gateway::MAX_RESPONSE_BYTES,
        grant: Box::new(move |request| Grant::reading(scope(request, tenant_claim.as_deref()))),
        location: None,
        allows_user_ids,
        ingest: None,
    };
    let router = api.into_router(|_| ());

    lambda_http::run(service_fn(|request| async {
        let response = gateway::respond(router.clone(), request).await;
        if let fetched @ 1.. = reader.take_fetched() {
            Metric::TenantsFetched.record(&stack.config().name, fetched);
        }
        Ok::<_, Infallible>(response)
    }))
    .await
}

fn scope(request: &Parts, tenant_claim: Option<&str>) -> Scope {
    let Some(claim) = tenant_claim else { return Scope::Everything };
    Scope::Tenants(claim::tenants(request, claim).unwrap_or_else(|| {
        tracing::warn!(claim, "the caller's token has no usable claim, so it sees no tenant");
        Vec::new()
    }))
}
