//! A rollback that takes effect once, however often Lambda delivers its event.

use sparse_index_aws::Stack;
use sparse_index_core::GenerationId;
use sparse_index_store::control::Cause;
use sparse_index_update::activation::{RequestError, Run};

/// Makes the rollback the job and says where it leads, or returns `None` if the active load has
/// changed since this request was first delivered.
pub async fn request_once(
    stack: &Stack,
    run: &Run,
    request_id: &str,
) -> Result<Option<GenerationId>, RequestError> {
    let state = run.store.control.read().await?;
    let active = state.active.ok_or(RequestError::NothingEarlier)?;
    if stack.load_at_first_delivery(request_id, active.load).await? != active.load {
        return Ok(None);
    }
    match state.job.filter(|job| job.cause == Cause::Rollback) {
        // Asking again could come just after this one has finished, and so go back further.
        Some(under_way) => Ok(Some(under_way.slot.summary.generation)),
        None => run.request_rollback().await.map(Some),
    }
}
