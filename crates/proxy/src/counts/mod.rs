//! Answers counts of distinct users from indexes, where those provably hold what Trino's tables do.

mod answer;
mod table;

use std::{sync::Arc, time::Duration};

pub(crate) use answer::Answer;
use axum::http::{HeaderMap, HeaderValue};
use serde::Serialize;
use sparse_index_sql::syntax::{self, Select};
use sparse_index_store::Clock;
pub use table::IndexedTable;
use tokio::task::spawn_blocking;

use crate::{
    Masks,
    caller::{Caller, session, setting},
    statement::OPT_OUT,
};

/// Each takes a query of Trino's.
const MAX_SELECTS: usize = 16;
/// Trino's own limit is a million characters by default.
const MAX_SPLICED_BYTES: usize = 900_000;

/// Which counts the proxy answers, and for whom.
pub struct Counts {
    /// The tables.
    pub tables: Vec<IndexedTable>,
    /// Trino's names for the users. `*` is all of them.
    pub users: Vec<String>,
    /// Whether `approx_distinct` is answered, which changes its figure.
    pub makes_approximations_exact: bool,
    /// An answer may lack the files that were added so lately.
    pub max_staleness: Option<Duration>,
    /// Whether Trino answers all the same, and the index is only compared with it.
    pub is_shadow: bool,
    /// What tells the day.
    pub clock: Arc<dyn Clock>,
}

/// What the indexes made of a query.
pub(crate) enum Counted {
    Whole(Answer),
    /// The query, with rows in place of some of its subqueries.
    Partly(String),
}

/// Why a query went to Trino. The names are those of a header and a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Passed {
    NoCount,
    OptedOut,
    OtherUser,
    InTransaction,
    IndexUnusable,
    Unsupported,
    Approximate,
    Unproven,
    TrinoRefused,
    TrinoUnanswered,
    Masked,
    TooLarge,
    Shadow,
}

impl Passed {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

impl Counts {
    pub(crate) async fn answer(
        &self,
        sql: &str,
        headers: &HeaderMap,
        mut caller: Caller<'_>,
        masks: Masks,
    ) -> Result<Counted, Passed> {
        let (sql, selects) = self.selects(sql, headers).await.ok_or(Passed::NoCount)?;
        // That of a prepared statement is only now in sight.
        if sql.contains(OPT_OUT) {
            return Err(Passed::OptedOut);
        }
        let user = setting(headers, "user");
        if !self.users.iter().any(|it| it == "*" || Some(it) == user.as_ref()) {
            return Err(Passed::OtherUser);
        }
        // A transaction may see an earlier state of the table, or its own changes.
        if setting(headers, "transaction-id").is_some_and(|it| !it.eq_ignore_ascii_case("none")) {
            return Err(Passed::InTransaction);
        }

        let (mut spliced, mut copied, mut passed) = (String::new(), 0, Passed::NoCount);
        for (Select { bytes, is_nested, table: written }, table) in selects {
            if bytes.start < copied {
                continue;
            } else if is_nested && self.is_shadow {
                passed = Passed::Shadow;
                continue;
            }
            if is_nested {
                // Without it, Trino leaves a timestamp's precision out of its type.
                let precise = HeaderValue::from_static("PARAMETRIC_DATETIME");
                caller.headers.insert("x-trino-client-capabilities", precise);
            }
            match table.answer((&sql[bytes.clone()], &written), &caller, self, masks).await {
                Ok(answer) if is_nested => {
                    spliced += &sql[copied..bytes.start];
                    spliced += &answer.as_sql();
                    copied = bytes.end;
                }
                Ok(answer) => return Ok(Counted::Whole(answer)),
                Err(cause) => passed = cause,
            }
        }
        match spliced + &sql[copied..] {
            _ if copied == 0 => Err(passed),
            sql if sql.len() > MAX_SPLICED_BYTES => Err(Passed::TooLarge),
            sql => Ok(Counted::Partly(sql)),
        }
    }

    /// The query with its parameters written in, and its counts on these tables, if it has any.
    async fn selects(
        &self,
        sql: &str,
        headers: &HeaderMap,
    ) -> Option<(String, Vec<(Select, &IndexedTable)>)> {
        let (sql, own) = (self.tables.first().map(|_| sql.to_owned())?, headers.clone());
        let read = spawn_blocking(move || {
            let sql = syntax::bound(&sql, |name| prepared(&own, name)).unwrap_or(sql);
            (syntax::selects(&sql), sql)
        });
        let ((selects, sql), session) = (read.await.ok()?, session(headers));
        let of_table = |select: Select| {
            let table =
                self.tables.iter().find(|it| it.name.is_meant_by(&select.table, &session))?;
            Some((select, table))
        };
        let selects = Vec::from_iter(selects.into_iter().filter_map(of_table).take(MAX_SELECTS));
        (!selects.is_empty()).then_some((sql, selects))
    }
}

/// The client keeps the statements that it has prepared, and sends them with each request.
fn prepared(headers: &HeaderMap, name: &str) -> Option<String> {
    let lists = headers.get_all("x-trino-prepared-statement").iter();
    let all = lists.flat_map(|it| it.as_bytes().split(|&byte| byte == b','));
    let mut all = all.flat_map(|it| form_urlencoded::parse(it.trim_ascii()));
    let (_, text) = all.find(|(own, _)| own == name)?;
    all.all(|(own, _)| own != name).then(|| text.into_owned())
}
