//! SQL, answered by the requests that it comes to.

use std::{collections::BTreeSet, fmt::Display};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use sparse_index_core::{
    DEFAULT_TENANT, GenerationId,
    input_columns::Attribute,
    ledger::{self, Ledger},
    manifest::{self, Manifest, Summary, TableSnapshot},
    query::{Budget, QueryError, Request, Response, Table, TableColumn, TableValue, ValueType},
};
use sparse_index_sql::{Domains, Filter, Plan, Rows, compile};

use super::Reader;
use crate::http::Scope;

/// The answer to a query in SQL.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SqlResponse {
    /// Where it comes from.
    pub generation: GenerationId,
    /// Its rows.
    pub table: Table,
}

/// What a generation was built from.
pub struct Provenance {
    /// Its inputs.
    pub ledger: Ledger,
    /// That of the table that they are of.
    pub snapshot: Option<TableSnapshot>,
}

/// One plan on one generation.
struct SqlRun<'a> {
    reader: &'a Reader,
    /// The generation's, with today as its last day if the answer is live.
    summary: &'a Summary,
    /// The table has only the rows of these tenants.
    scope: &'a Scope,
    work: &'a Budget,
}

impl Reader {
    /// Answers a query, whatever it calls its table. `current_date` is today in the index's zone.
    pub async fn sql(
        &self,
        sql: &str,
        scope: &Scope,
        work: &Budget,
    ) -> Result<SqlResponse, QueryError> {
        let active = self.active().await?;
        let built = active.view.summary();
        let summary = &if active.live.is_some() {
            built.with_streamed(active.today(&*self.clock))
        } else {
            Summary::clone(built)
        };
        let plan = compile(sql, summary, summary.zone().ok().map(|zone| self.clock.today(&zone)))?;
        Ok(SqlResponse {
            generation: summary.generation.clone(),
            table: SqlRun { reader: self, summary, scope, work }.table(&plan).await?,
        })
    }

    /// The rows of a plan on the generation of `summary` as it was built, with no streamed event.
    pub async fn sql_as_built(
        &self,
        plan: &Plan,
        summary: &Summary,
        work: &Budget,
    ) -> Result<Table, QueryError> {
        SqlRun { reader: self, summary, scope: &Scope::Everything, work }.table(plan).await
    }

    /// What a generation was built from, if it has a ledger.
    pub async fn provenance(
        &self,
        generation: &GenerationId,
    ) -> Result<Option<Provenance>, QueryError> {
        let damaged = |cause: &dyn Display| {
            QueryError::DamagedFile(format!("the ledger of {generation}: {cause}"))
        };
        let read = async |path| {
            self.generations
                .read(generation, path)
                .await?
                .ok_or_else(|| damaged(&"a file is missing"))
        };
        let manifest =
            Manifest::parse(&read(manifest::FILE_NAME).await?).map_err(|it| damaged(&it))?;
        let Some(file) = manifest.ledger.first() else { return Ok(None) };
        let content = read(ledger::PATH).await?;
        if hex::encode(Sha256::digest(&content)) != file.sha256 {
            return Err(damaged(&"it fails its checksum"));
        }
        let ledger = serde_json::from_slice(&content).map_err(|it| damaged(&it))?;
        Ok(Some(Provenance {
            ledger,
            snapshot: manifest.recipe.and_then(|mut it| it.snapshots.pop()),
        }))
    }
}

impl SqlRun<'_> {
    /// The plan's rows, or for `EXPLAIN` its requests.
    async fn table(&self, plan: &Plan) -> Result<Table, QueryError> {
        let (mut rows, mut requests, mut notes) = (Rows::new(plan), Vec::new(), BTreeSet::new());
        for (at, count) in plan.counts().iter().enumerate() {
            let mut domains = Domains::default();
            for (attribute, survey) in plan.surveys(count, self.summary)? {
                self.ask(plan, count, survey, |it| {
                    domains.add(attribute, it);
                    Ok(())
                })
                .await?;
            }
            let Some(mut request) = plan.request(count, self.summary, &domains)? else { continue };
            if plan.is_explain {
                request["tenants"] = self.tenants(plan, count)?.map_or("all".into(), Value::from);
                requests.push(vec![TableValue::Text(request.to_string())]);
                continue;
            }
            let add = |response: &Response<'_>| {
                notes.extend(response.not_live_reason.map(|reason| format!("Not live: {reason}.")));
                rows.add(at, response)
            };
            self.ask(plan, count, request, add).await?;
        }
        if plan.is_explain {
            let columns = vec![TableColumn { name: "request".into(), r#type: ValueType::Text }];
            return Ok(Table { columns, rows: requests, notes: Vec::new() });
        }
        let mut columns = Vec::<TableColumn>::new();
        for (mut name, output) in plan.names().zip(&plan.outputs) {
            while columns.iter().any(|it| it.name == name) {
                name += "_";
            }
            columns.push(TableColumn { name, r#type: output.r#type });
        }
        Ok(Table { columns, rows: rows.finish(), notes: notes.into_iter().collect() })
    }

    /// Those that a count is of, unless it takes a look at all.
    fn tenants(&self, plan: &Plan, count: &Filter) -> Result<Option<Vec<String>>, QueryError> {
        let listed = if plan.columns.tenant.is_none() {
            Some(vec![DEFAULT_TENANT])
        } else {
            count.listed(Attribute::Tenant)
        };
        listed.iter().flatten().try_for_each(|tenant| self.scope.admit(tenant))?;
        Ok(match (listed, self.scope) {
            (Some(listed), _) => Some(listed.into_iter().map(str::to_owned).collect()),
            (None, Scope::Tenants(own)) => {
                Some(own.iter().map(|it| self.summary.spell(it).into()).collect())
            }
            (None, Scope::Everything) => None,
        })
    }

    async fn ask(
        &self,
        plan: &Plan,
        count: &Filter,
        mut fields: Value,
        mut each: impl FnMut(&Response<'_>) -> Result<(), QueryError>,
    ) -> Result<(), QueryError> {
        (fields["generation"], fields["live"]) =
            (self.summary.generation.as_str().into(), self.summary.has_streamed.into());
        let request = Request::parse(fields.to_string().as_bytes(), None)?;
        let mut each = |response: &Response<'_>| {
            self.work.spend(1)?;
            if count.passes(Attribute::Tenant, Some(response.tenant)) {
                each(response)
            } else {
                Ok(())
            }
        };
        let Some(tenants) = self.tenants(plan, count)? else {
            return self.reader.answer_all(&request, each).await;
        };
        for tenant in tenants {
            let request = Request { tenant: Some(tenant), ..request.clone() };
            each(&self.reader.fetch(&[&request]).await?.answer_within(&request, self.work)?)?;
        }
        Ok(())
    }
}
