//! What becomes of a new statement: the index answers it, or Trino gets it, perhaps changed.

use axum::{http::HeaderMap, response::Response};
use sparse_index_partitions::Pruned;

use crate::{
    Masks, Proxy,
    caller::{Caller, SPOOLING, session, setting},
    counts::{Counted, Passed},
    masks::{self, Doubt},
    running::{Answerer, Trail},
    shadow::Shadow,
};

/// A query that has this anywhere, as in a comment, goes to Trino as it is.
pub(crate) const OPT_OUT: &str = "sparse-index: off";

pub(crate) struct Decision {
    pub course: Course,
    pub trail: Trail,
    /// Why the index gives no rows.
    pub passed: Option<Passed>,
}

pub(crate) enum Course {
    /// With this first page.
    Answer(Response),
    /// With this text, unless it is unchanged.
    Forward(Option<String>),
}

impl Decision {
    fn passing(passed: Passed, sql: Option<String>) -> Decision {
        Decision { course: Course::Forward(sql), trail: Trail::default(), passed: Some(passed) }
    }

    fn by(answerer: Answerer, course: Course) -> Decision {
        Decision { course, trail: Trail { answerer, shadow: None }, passed: None }
    }
}

impl Proxy {
    /// It may change the `headers` that Trino gets.
    pub(crate) async fn decide(
        &self,
        sql: &[u8],
        headers: &mut HeaderMap,
        origin: &str,
    ) -> Decision {
        let sql = match str::from_utf8(sql) {
            Ok(sql) if sql.contains(OPT_OUT) => return Decision::passing(Passed::OptedOut, None),
            Ok(sql) => sql,
            Err(_) => return Decision::passing(Passed::NoCount, None),
        };
        match self
            .settings
            .counts
            .answer(sql, headers, self.caller(headers), self.settings.masks)
            .await
        {
            Ok(Counted::Whole(answer)) if self.settings.counts.is_shadow => {
                // Spooled rows would not come by.
                headers.remove(SPOOLING);
                let trail =
                    Trail { answerer: Answerer::Trino, shadow: Some(Shadow::of(&answer.rows)) };
                Decision { trail, ..Decision::passing(Passed::Shadow, None) }
            }
            Ok(Counted::Whole(answer)) => match self.held.begin(&answer, origin) {
                Some(first) => Decision::by(Answerer::Index, Course::Answer(first)),
                None => Decision::passing(Passed::TooLarge, None),
            },
            Ok(Counted::Partly(sql)) => {
                let sql = self.pruned(&sql, headers).await.unwrap_or(sql);
                Decision::by(Answerer::Both, Course::Forward(Some(sql)))
            }
            Err(passed) => Decision::passing(passed, self.pruned(sql, headers).await),
        }
    }

    fn caller(&self, headers: &HeaderMap) -> Caller<'_> {
        Caller::new(&self.settings.upstream, headers, self.settings.patience)
    }

    async fn pruned(&self, sql: &str, headers: &HeaderMap) -> Option<String> {
        self.settings.partitions.files().first()?;
        let count = |outcome: &str| {
            self.metrics.prunings.get_or_create(&[("outcome", outcome.to_owned())]).inc()
        };
        let outcome = self.settings.partitions.rewrite(sql.to_owned(), &session(headers)).await;
        // The query's text and keys may be personal data, so the log has neither.
        let user = setting(headers, "user");
        for (at, pruned) in outcome.pruned.iter().enumerate() {
            let is_cleared = outcome.pruned[..at].iter().any(|it| it.probe == pruned.probe);
            if !is_cleared && let Err(doubt) = self.clear(pruned, headers).await {
                tracing::warn!(user, "did not prune {}: {doubt}", pruned.table);
                count("masked");
                return None;
            }
        }
        for Pruned { table, key, keys, scanned, partitions, .. } in &outcome.pruned {
            tracing::info!(
                user,
                keys,
                "pruned {table} by {key} to {scanned} of {partitions} partitions"
            );
        }
        count(match outcome.rewritten {
            true => "pruned",
            false if outcome.lacks_an_index => "index_unusable",
            false => "unchanged",
        });
        outcome.rewritten.then_some(outcome.sql)
    }

    /// Whether a filter is right in the session of a request with these `headers`.
    async fn clear(&self, pruned: &Pruned, headers: &HeaderMap) -> Result<(), Doubt> {
        match self.settings.masks {
            // A session without a catalog gets Trino's default, which may be any.
            _ if !pruned.table.has_catalog() => Err(Doubt::NoCatalog),
            Masks::LookFor => {
                let caller = self.caller(headers);
                let probe = caller.run(&pruned.probe, || ()).await?;
                masks::rule_out(&caller, &probe.id, &pruned.table, |it| pruned.may_rely_on(it))
                    .await
                    .map(drop)
            }
            Masks::RuledOut => Ok(()),
        }
    }
}
