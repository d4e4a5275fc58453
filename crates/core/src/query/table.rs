//! A response as one flat table, for CSV, data frames and downloads.

use std::{fmt, iter};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Figures, Question, Request, Response, WindowResult,
    tidy::{self, Cell, Kind},
};
use crate::{Day, manifest::Summary};

/// A row for each window, group, and step or event that a result lists. With groups, it leaves out
/// the figures of all together, so that each row is of one kind.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Table {
    /// Where figures may be uncertain, `NAME_at_most` follows `NAME`.
    pub columns: Vec<TableColumn>,
    /// A value for each column.
    pub rows: Vec<Vec<TableValue>>,
    /// What its reader should know and the rows do not show, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// One column of a table.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TableColumn {
    /// No other has the same.
    pub name: String,
    /// That of its values, any of which may also be null.
    pub r#type: ValueType,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum ValueType {
    Text,
    Integer,
    Number,
    Date,
}

/// One value of a table.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, JsonSchema)]
#[serde(untagged)]
#[expect(missing_docs, reason = "the names say it")]
pub enum TableValue {
    Null,
    Text(String),
    Integer(i64),
    Number(f64),
    Date(Day),
}

impl fmt::Display for TableValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TableValue::Null => Ok(()),
            TableValue::Text(text) => text.fmt(f),
            TableValue::Integer(number) => number.fmt(f),
            TableValue::Number(number) => number.fmt(f),
            TableValue::Date(day) => day.fmt(f),
        }
    }
}

/// The columns that answer one request, which the responses for many tenants can share.
pub struct TableShape {
    /// For each of the tidy columns, whether its bounds follow it.
    figures: Vec<(&'static str, Kind, bool)>,
    by: Option<String>,
    /// A list of ids has nothing else, so that other tools can take it as it is.
    names_windows: bool,
}

impl TableShape {
    /// It has room for the bounds of `response`, and for any that the generation's own events cause.
    pub fn new(request: &Request, summary: &Summary, response: &Response<'_>) -> TableShape {
        let columns = tidy::columns(request);
        let has_copies = summary.timelines.as_ref().is_some_and(|it| it.has_copies)
            || (response.live && response.not_exact_reason.is_some());
        let has_bounds = |kind| match kind {
            Kind::Text | Kind::Ordinal | Kind::Number => false,
            Kind::Count | Kind::Sum => has_copies,
            Kind::Bounded => true,
        };
        TableShape {
            figures: columns
                .into_iter()
                .map(|(name, kind)| (name, kind, has_bounds(kind)))
                .collect(),
            by: request.by.clone().filter(|_| !matches!(request.question, Question::Properties)),
            names_windows: !matches!(request.question, Question::Users { .. }),
        }
    }

    /// In order.
    pub fn columns(&self) -> Vec<TableColumn> {
        use ValueType::{Date, Integer, Number, Text};
        let column = |name: &str, r#type| TableColumn { name: name.to_owned(), r#type };
        let window = [("tenant", Text), ("days", Integer), ("from", Date), ("through", Date)];
        let window = window.into_iter().filter(|_| self.names_windows);
        let mut columns = Vec::from_iter(window.map(|(name, of)| column(name, of)));
        let first_figure = columns.len();
        for &(name, kind, has_bounds) in &self.figures {
            let (of, bounds) = match kind {
                Kind::Text => (Text, &[][..]),
                Kind::Number | Kind::Sum => (Number, &["least", "most"][..]),
                Kind::Ordinal | Kind::Count | Kind::Bounded => (Integer, &["most"][..]),
            };
            columns.push(column(name, of));
            let bounds = bounds.iter().filter(|_| has_bounds);
            columns.extend(bounds.map(|bound| column(&format!("{name}_at_{bound}"), of)));
        }
        if let Some(by) = &self.by {
            let prefix = if columns.iter().any(|it| it.name == *by) { "by_" } else { "" };
            columns.insert(first_figure, column(&format!("{prefix}{by}"), Text));
        }
        columns
    }

    /// Those of one response.
    pub fn rows(&self, response: &Response<'_>) -> Vec<Vec<TableValue>> {
        let mut rows = Vec::new();
        for &WindowResult { days, from, through, ref figures, ref groups, .. } in &response.results
        {
            let (from, through) = (TableValue::Date(from), TableValue::Date(through));
            let start = [text(response.tenant), TableValue::Integer(days.into()), from, through];
            let start = if self.names_windows { &start[..] } else { &[] };
            match groups {
                None => self.add_rows(start, figures, &mut rows),
                Some(groups) => groups.iter().for_each(|group| {
                    let start = [start, &[text(group.value.unwrap_or(""))]].concat();
                    self.add_rows(&start, &group.figures, &mut rows);
                }),
            }
        }
        rows
    }

    /// An exact figure is its own bound.
    fn add_rows(
        &self,
        start: &[TableValue],
        figures: &Figures<'_>,
        rows: &mut Vec<Vec<TableValue>>,
    ) {
        let number = |number: Option<f64>| number.map_or(TableValue::Null, TableValue::Number);
        for cells in tidy::rows(figures) {
            let (mut row, cells) =
                (start.to_vec(), cells.into_iter().chain(iter::repeat(Cell::Number(None))));
            for (&(.., has_bounds), cell) in self.figures.iter().zip(cells) {
                match cell {
                    Cell::Text(name) => row.push(text(&name)),
                    Cell::Ordinal(position) => row.push(TableValue::Integer(position as i64)),
                    Cell::Number(value) => row.push(number(value)),
                    Cell::Count(least, most) => {
                        row.push(TableValue::Integer(least as i64));
                        row.extend(
                            has_bounds.then(|| TableValue::Integer(most.unwrap_or(least) as i64)),
                        );
                    }
                    Cell::Sum(sum, bounds) => {
                        let (least, most) = bounds.unzip();
                        row.push(number(sum));
                        row.extend(
                            [least, most]
                                .into_iter()
                                .filter(|_| has_bounds)
                                .map(|it| number(it.or(sum))),
                        );
                    }
                }
            }
            rows.push(row);
        }
    }
}

fn text(text: &str) -> TableValue {
    if text.is_empty() { TableValue::Null } else { TableValue::Text(text.to_owned()) }
}

impl Table {
    pub(super) fn new(request: &Request, summary: &Summary, response: &Response<'_>) -> Table {
        let shape = TableShape::new(request, summary, response);
        Table {
            columns: shape.columns(),
            rows: shape.rows(response),
            notes: notes(request, response),
        }
    }
}

fn notes(request: &Request, response: &Response<'_>) -> Vec<String> {
    if response.unknown_tenant {
        return vec![format!("There is no tenant {:?}.", response.tenant)];
    }
    let unknown =
        response.unknown_events.iter().map(|event| match response.suggestions.get(event) {
            Some(meant) => format!("No user did {event:?}; did you mean {meant:?}?"),
            None => format!("No user did {event:?}."),
        });
    let others = [
        response.not_live_reason.map(|reason| format!("Not live: {reason}.")),
        response.not_exact_reason.map(|reason| format!("Not exact: {reason}.")),
        response.cut_from(request.limit).map(|total| {
            format!("Only the largest groups are here; a limit of {total} gives them all.")
        }),
    ];
    unknown.chain(others.into_iter().flatten()).collect()
}
