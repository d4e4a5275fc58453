//! Answers as a drawing, CSV or JSON Lines.

use std::io;

use clap::ValueEnum;
use sparse_index_core::{
    GenerationId,
    manifest::Summary,
    query::{Figures, Question, Request, Response, TableShape, TableValue, WindowResult},
};

use super::show::{range, show};
use crate::output::{csv_cell, note, print, print_json, print_table, printable};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    #[value(alias = "json")]
    Jsonl,
}

pub(super) struct Printer {
    sink: Sink,
    not_exact_reason: Option<&'static str>,
    /// The most groups or values that a result had, of those that the limit cut.
    cut_from: Option<usize>,
    carried_from: Option<GenerationId>,
}

enum Sink {
    /// All tenants and windows share one table.
    Counts(Vec<[String; 5]>),
    Drawings {
        names_tenants: bool,
    },
    Csv(Box<Csv>),
    Jsonl,
}

impl Printer {
    pub fn new(
        format: Format,
        request: &Request,
        summary: &Summary,
        names_tenants: bool,
    ) -> Printer {
        let is_one_figure = request.by.is_none() && request.dates.every.is_none();
        let sink = match (format, &request.question) {
            (Format::Table, Question::Count) if is_one_figure => Sink::Counts(Vec::new()),
            (Format::Table, _) => Sink::Drawings { names_tenants },
            (Format::Csv, _) => Sink::Csv(Box::new(Csv::new(summary))),
            (Format::Jsonl, _) => Sink::Jsonl,
        };
        Printer { sink, not_exact_reason: None, cut_from: None, carried_from: None }
    }

    pub fn add(&mut self, request: &Request, response: &Response<'_>) -> io::Result<()> {
        self.not_exact_reason = self.not_exact_reason.or(response.not_exact_reason);
        self.cut_from = response.cut_from(request.limit).max(self.cut_from);
        self.carried_from = response.carried_from.cloned();
        match &mut self.sink {
            Sink::Counts(table) => table.extend(response.results.iter().filter_map(|result| {
                let Figures::Count(users) = result.figures else { return None };
                let [days, from, through] = window(result);
                Some([
                    response.tenant.to_owned(),
                    days,
                    from,
                    through,
                    range(users.users, users.users_at_most),
                ])
            })),
            Sink::Drawings { names_tenants } => {
                if *names_tenants {
                    print(format_args!("Tenant {}", printable(response.tenant)))?;
                }
                show(request, response)?;
            }
            Sink::Csv(csv) => csv.add(request, response).map_err(io_error)?,
            Sink::Jsonl => print_json(response)?,
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        match self.sink {
            Sink::Counts(rows) => {
                print_table(["tenant", "days", "from", "through", "users"], 1, rows)?
            }
            Sink::Csv(mut csv) => csv.writer.flush()?,
            Sink::Drawings { .. } | Sink::Jsonl => {}
        }
        if let Some(reason) = self.not_exact_reason {
            note(format_args!(
                "Not exact: {reason}. Only what certainly counts is drawn or summed."
            ));
        }
        if let Some(total) = self.cut_from {
            note(format_args!(
                "Only the largest groups of each window are here; --limit {total} gives them all."
            ));
        }
        if let Some(build) = self.carried_from {
            note(format_args!("From the build {build}, without the events added since."));
        }
        Ok(())
    }
}

fn window(WindowResult { days, from, through, .. }: &WindowResult<'_>) -> [String; 3] {
    [days.to_string(), from.to_string(), through.to_string()]
}

struct Csv {
    writer: csv::Writer<io::Stdout>,
    summary: Summary,
    /// It waits for the first answer, so that a failed command prints nothing.
    shape: Option<TableShape>,
}

impl Csv {
    fn new(summary: &Summary) -> Csv {
        Csv {
            writer: csv::Writer::from_writer(io::stdout()),
            summary: summary.clone(),
            shape: None,
        }
    }

    fn add(&mut self, request: &Request, response: &Response<'_>) -> csv::Result<()> {
        let shape = match &mut self.shape {
            Some(shape) => shape,
            none => {
                let shape = none.insert(TableShape::new(request, &self.summary, response));
                self.writer.write_record(shape.columns().iter().map(|it| csv_cell(&it.name)))?;
                shape
            }
        };
        shape
            .rows(response)
            .iter()
            .try_for_each(|row| self.writer.write_record(row.iter().map(csv_value)))
    }
}

pub fn csv_value(value: &TableValue) -> String {
    match value {
        TableValue::Text(text) => csv_cell(text),
        other => other.to_string(),
    }
}

/// Keeps the kind, by which a closed pipe is recognised.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
