//! Keeps long answers off the threads that serve connections or callers.

use std::sync::{Arc, LazyLock};

use sparse_index_core::{
    StoreError,
    query::{Budget, QueryError, Request, Snapshot},
    threads::CORES,
};
use tokio::sync::Semaphore;

use super::Reader;

/// So much is done in place, as handing it to another thread would take longer.
const QUICK_STEPS: usize = 1_000_000;

/// Long scans of timelines take turns, so that they leave the cores time for cheap counts.
static SCANS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES));

/// The work of one request. It ends when this is dropped, as when the client leaves.
pub struct Work(Arc<Budget>);

impl Work {
    /// It may take so many steps.
    pub fn new(steps: usize) -> Work {
        Work(Arc::new(Budget::new(steps)))
    }

    pub(crate) async fn answer(
        &self,
        snapshot: Snapshot<'static>,
        task: impl FnOnce(&Snapshot<'_>, &Budget) -> Result<Vec<u8>, QueryError> + Send + 'static,
    ) -> Result<Vec<u8>, QueryError> {
        let _turn =
            if snapshot.blocks.read.is_empty() { None } else { Some(SCANS.acquire().await) };
        self.run(move |budget| task(&snapshot, budget)).await
    }

    /// Does a part of it on a thread that may block.
    pub async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(&Budget) -> Result<T, QueryError> + Send + 'static,
    ) -> Result<T, QueryError> {
        let budget = self.0.clone();
        let done = tokio::task::spawn_blocking(move || task(&budget)).await;
        done.map_err(|error| StoreError::new("compute the answer", error))?
    }
}

impl Reader {
    /// The response to a request as JSON, unless that takes more than so many `steps`.
    pub async fn answer_json(&self, request: Request, steps: usize) -> Result<Vec<u8>, QueryError> {
        fn to_json(
            snapshot: &Snapshot<'_>,
            request: &Request,
            budget: &Budget,
        ) -> Result<Vec<u8>, QueryError> {
            serde_json::to_vec(&snapshot.answer_within(request, budget)?)
                .map_err(QueryError::invalid)
        }
        let snapshot = self.fetch(&[&request]).await?;
        match to_json(&snapshot, &request, &Budget::new(QUICK_STEPS)) {
            Err(QueryError::TooMuchWork) => {
                let snapshot = snapshot.into_owned();
                Work::new(steps)
                    .answer(snapshot, move |snapshot, budget| to_json(snapshot, &request, budget))
                    .await
            }
            quick => quick,
        }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn work_ends_when_no_one_waits_for_it() {
        let ((started, has_started), (ended, has_ended)) = (oneshot::channel(), oneshot::channel());
        let (resume, may_resume) = oneshot::channel();
        let request = async {
            let task = |budget: &Budget| {
                started.send(budget.spend(1).is_ok()).unwrap();
                may_resume.blocking_recv().unwrap();
                ended.send(budget.spend(1).is_ok()).unwrap();
                Ok(())
            };
            Work::new(2).run(task).await
        };
        tokio::select! {
            _ = request => unreachable!(),
            could_spend = has_started => assert!(could_spend.unwrap()),
        }
        resume.send(()).unwrap();
        assert!(!has_ended.await.unwrap());
    }
}
