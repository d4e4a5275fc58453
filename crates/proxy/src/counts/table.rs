//! One table's index, and its answer to one `SELECT`.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use sparse_index_core::{
    GenerationId, error_chain,
    query::{QueryError, TableValue, limits::MAX_STEPS_OF_WORK},
};
use sparse_index_partitions::TableName;
use sparse_index_service::query::{Provenance, Reader, Work};
use sparse_index_sql::{Periods, Proof, compile};
use tokio::{
    runtime::Handle,
    sync::{Mutex, Notify},
};

use super::{Counts, Passed, answer::Answer};
use crate::{
    Masks,
    caller::{Caller, NoRows, Page, setting},
    masks,
};

/// A table of Trino's, and the index that was built from it.
pub struct IndexedTable {
    pub(super) name: TableName,
    reader: Arc<Reader>,
    provenance: Mutex<Option<(GenerationId, Arc<Provenance>)>>,
}

impl IndexedTable {
    /// The index need not exist yet.
    pub fn new(name: TableName, reader: Reader) -> IndexedTable {
        IndexedTable { name, reader: Arc::new(reader), provenance: Mutex::default() }
    }

    /// `written` has the parts of the name that `sql` calls the table by.
    pub(super) async fn answer(
        &self,
        (sql, written): (&str, &[String]),
        caller: &Caller<'_>,
        counts: &Counts,
        masks: Masks,
    ) -> Result<Answer, Passed> {
        let view = self.reader.view().await.map_err(|it| self.failed(it))?;
        let (summary, work) = (view.slot().summary.clone(), Work::new(MAX_STEPS_OF_WORK));
        let provenance = self.provenance(&summary.generation).await?;
        let zone = setting(&caller.headers, "time-zone").and_then(|it| TimeZone::get(&it).ok());
        let today = zone.or(summary.zone().ok()).map(|zone| counts.clock.today(&zone));
        let (text, own) = (sql.to_owned(), summary.clone());
        let plan = work.run(move |_| Ok(compile(&text, &own, today)?)).await;
        let plan = Arc::new(plan.map_err(|it| self.failed(it))?);
        if plan.is_approximate && !counts.makes_approximations_exact {
            return Err(Passed::Approximate);
        }

        let Provenance { ledger, snapshot } = &*provenance;
        let proof = Proof::new(&plan, &summary, ledger, snapshot.as_ref());
        let proof = proof.map_err(|it| self.pass(Passed::Unproven, it))?;
        // The index works while Trino lists the files, but only for a caller whom it has let in.
        let admitted = Notify::new();
        let proving = async {
            let listing = caller.run(&proof.sql(sql, written), || admitted.notify_one()).await;
            self.prove(&proof, listing, caller, counts, masks).await
        };
        let (reader, own, runtime) = (self.reader.clone(), plan.clone(), Handle::current());
        let counting = async {
            admitted.notified().await;
            let count =
                move |budget: &_| runtime.block_on(reader.sql_as_built(&own, &summary, budget));
            work.run(count).await.map_err(|it| self.failed(it))
        };
        let ((mut columns, periods), table) = tokio::try_join!(proving, counting)?;
        let rows = table.rows.into_iter();
        let rows = rows.map(|row| row.into_iter().map(|it| as_trinos(it, &periods)).collect());
        let rows = rows
            .collect::<Option<_>>()
            .ok_or_else(|| self.pass(Passed::Unproven, "a period is not in the table"))?;
        columns.truncate(plan.outputs.len());
        Ok(Answer { columns, rows, plan: plan.clone() })
    }

    /// Trino's columns and periods, if its `listing` bears the proof out.
    async fn prove(
        &self,
        proof: &Proof<'_>,
        listing: Result<Page, NoRows>,
        caller: &Caller<'_>,
        counts: &Counts,
        masks: Masks,
    ) -> Result<(Vec<Value>, Periods), Passed> {
        let Page { id, columns, data, .. } = listing.map_err(|cause| match cause {
            NoRows::Refused(_) => self.pass(Passed::TrinoRefused, cause),
            NoRows::Unanswered(_) => self.pass(Passed::TrinoUnanswered, cause),
        })?;
        let (columns, now) = (columns.unwrap_or_default(), counts.clock.now().as_millisecond());
        let types = Vec::from_iter(columns.iter().map(|it| it["type"].as_str().unwrap_or("")));
        let lately = counts.max_staleness.map(|it| now - it.as_millis() as i64);
        let periods = proof.check(&types, &data.unwrap_or_default(), lately);
        let periods = periods.map_err(|it| self.pass(Passed::Unproven, it))?;
        if masks == Masks::LookFor {
            let is_relied_on = |name: &str| {
                !name.is_ascii() || proof.columns().any(|it| it.eq_ignore_ascii_case(name))
            };
            let filters = masks::rule_out(caller, &id, &self.name, is_relied_on).await;
            if filters.map_err(|it| self.pass(Passed::Masked, it))? > 0 {
                return Err(self.pass(Passed::Masked, "its user has a row filter"));
            }
        }
        Ok((columns, periods))
    }

    async fn provenance(&self, generation: &GenerationId) -> Result<Arc<Provenance>, Passed> {
        let mut kept = self.provenance.lock().await;
        if let Some((_, provenance)) = kept.as_ref().filter(|(of, _)| of == generation) {
            return Ok(provenance.clone());
        }
        let read = self.reader.provenance(generation).await.map_err(|it| self.failed(it))?;
        let read = read.ok_or_else(|| {
            self.pass(
                Passed::IndexUnusable,
                "the index has no ledger of its inputs; build it again in full",
            )
        })?;
        Ok(kept.insert((generation.clone(), Arc::new(read))).1.clone())
    }

    /// What is wrong with a query is not logged, since the message quotes it.
    fn failed(&self, error: QueryError) -> Passed {
        match error.status_and_code().0 {
            ..500 => Passed::Unsupported,
            _ => self.pass(Passed::IndexUnusable, error_chain(&error)),
        }
    }

    fn pass(&self, passed: Passed, cause: impl std::fmt::Display) -> Passed {
        tracing::warn!("did not answer from the index of {}: {cause}", self.name);
        passed
    }
}

fn as_trinos(value: TableValue, periods: &Periods) -> Option<Value> {
    match value {
        TableValue::Date(day) => periods.get(&day).cloned(),
        TableValue::Text(text) => Some(text.into()),
        other => Some(json!(other)),
    }
}
