//! Compares the index's rows with Trino's, as those go by.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{caller::Page, metrics::Metrics};

/// For each row, how many more times the index has it than Trino has sent it.
pub(crate) struct Shadow(HashMap<String, i64>);

impl Shadow {
    pub fn of(rows: &[Vec<Value>]) -> Shadow {
        let mut shadow = Shadow(HashMap::new());
        shadow.add(rows, 1);
        shadow
    }

    /// Takes a page of Trino's. After the last it reports, and is gone.
    pub fn after(mut self, page: &[u8], metrics: &Metrics) -> Option<Shadow> {
        let page = serde_json::from_slice::<Page>(page).ok().filter(|it| it.error.is_none())?;
        self.add(&page.data.unwrap_or_default(), -1);
        if page.next_uri.is_some() {
            return Some(self);
        }
        let only = |sign: i64| self.0.values().map(|&more| (more * sign).max(0)).sum::<i64>();
        let (ours, theirs) = (only(1), only(-1));
        let result = if ours + theirs == 0 { "same" } else { "different" };
        metrics.shadows.get_or_create(&[("result", result.to_owned())]).inc();
        if ours + theirs > 0 {
            tracing::warn!(
                "query {} differs: {ours} rows are only the index's, and {theirs} only Trino's",
                page.id
            );
        }
        None
    }

    fn add(&mut self, rows: &[Vec<Value>], times: i64) {
        rows.iter().for_each(|row| *self.0.entry(json!(row).to_string()).or_default() += times);
    }
}
