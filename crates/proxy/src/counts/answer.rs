//! The rows of one `SELECT`, and how they take its place in a larger query.

use std::sync::Arc;

use serde_json::{Value, json};
use sparse_index_sql::{
    Plan,
    syntax::{quoted, string_literal},
};

/// The columns are Trino's own descriptions, and the values are as it would send them.
pub(crate) struct Answer {
    pub columns: Vec<Value>,
    pub rows: Vec<Vec<Value>>,
    pub(super) plan: Arc<Plan>,
}

impl Answer {
    /// A query that gives it. The rows are one literal, which Trino plans far sooner than `VALUES`.
    pub(super) fn as_sql(&self) -> String {
        let places = Vec::from_iter((0..self.columns.len()).map(|at| format!("c{at}")));
        let selected = places.iter().zip(&self.columns).zip(&self.plan.outputs).map(
            |((place, column), output)| {
                let text = |field| column[field].as_str().unwrap_or("");
                // Trino numbers a column with no name by its place in the outer query.
                let alias = output.name.as_ref().map(|_| format!(" AS {}", quoted(text("name"))));
                format!("CAST({place} AS {}){}", text("type"), alias.unwrap_or_default())
            },
        );
        let fields = Vec::from_iter(places.iter().map(|it| format!("{it} varchar"))).join(", ");
        let order = format!(" ORDER BY sparse_index.place LIMIT {}", self.rows.len());
        format!(
            "SELECT {} FROM UNNEST(CAST(json_parse({}) AS array(row({fields})))) \
             WITH ORDINALITY sparse_index({}, place){}",
            Vec::from_iter(selected).join(", "),
            string_literal(&json!(self.rows).to_string()),
            places.join(", "),
            if self.plan.is_ordered() { &order } else { "" },
        )
    }
}
