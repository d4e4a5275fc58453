//! Answers as a drawing, CSV or JSON Lines.

use std::io;

use clap::ValueEnum;
use sparse_index_core::{
    GenerationId,
    manifest::Summary,
    query::{Figures, Question, Request, Response, WindowResult},
};

use super::{
    show::{range, show},
    tidy::{self, Cell, Kind},
};
use crate::output::{csv_cell, note, print, print_json, print_table, printable};

const WINDOW_COLUMNS: [&str; 4] = ["tenant", "days", "from", "through"];

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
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
            (Format::Csv, _) => Sink::Csv(Box::new(Csv::new(request, summary))),
            (Format::Jsonl, _) => Sink::Jsonl,
        };
        Printer { sink, not_exact_reason: None, cut_from: None, carried_from: None }
    }

    pub fn add(&mut self, request: &Request, response: &Response<'_>) -> io::Result<()> {
        self.not_exact_reason = self.not_exact_reason.or(response.not_exact_reason);
        let totals = response.results.iter().filter_map(|result| match result.figures {
            Figures::PropertyValues { total_values, .. } => Some(total_values),
            _ => result.total_groups,
        });
        self.cut_from = totals.filter(|&total| total > request.limit).max().max(self.cut_from);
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
            Sink::Csv(csv) => csv.add(response).map_err(io_error)?,
            Sink::Jsonl => print_json(response)?,
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        let [tenant, days, from, through] = WINDOW_COLUMNS;
        match self.sink {
            Sink::Counts(rows) => print_table([tenant, days, from, through, "users"], 1, rows)?,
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
    /// It waits for the first answer, so that a failed command prints nothing.
    header: Option<Vec<String>>,
    /// For each column of the tidy rows, whether its bounds follow it.
    has_bound: Vec<bool>,
    /// A list of ids has nothing else, so that other tools can take it as it is.
    names_windows: bool,
}

impl Csv {
    fn new(request: &Request, summary: &Summary) -> Csv {
        let has_copies = summary.timelines.as_ref().is_some_and(|it| it.has_copies);
        let names_windows = !matches!(request.question, Question::Users { .. });
        let mut header = Vec::from_iter(
            WINDOW_COLUMNS.iter().filter(|_| names_windows).map(|it| it.to_string()),
        );
        let has_groups = !matches!(request.question, Question::Properties);
        let (mut has_bound, windows) = (Vec::new(), header.len());
        for (name, kind) in tidy::columns(request) {
            let is_bounded = match kind {
                Kind::Text | Kind::Number => false,
                Kind::Count | Kind::Sum => has_copies,
                Kind::Bounded => true,
            };
            header.push(name.to_owned());
            header.extend((is_bounded && kind == Kind::Sum).then(|| format!("{name}_at_least")));
            header.extend(is_bounded.then(|| format!("{name}_at_most")));
            has_bound.push(is_bounded);
        }
        if let Some(by) = request.by.as_ref().filter(|_| has_groups) {
            let name = if header.contains(by) { format!("by_{by}") } else { csv_cell(by) };
            header.insert(windows, name);
        }
        Csv {
            writer: csv::Writer::from_writer(io::stdout()),
            header: Some(header),
            has_bound,
            names_windows,
        }
    }

    /// With groups, it leaves out the figures of all together, so that each row is of one kind.
    fn add(&mut self, response: &Response<'_>) -> csv::Result<()> {
        self.header.take().into_iter().try_for_each(|header| self.writer.write_record(header))?;
        for result in &response.results {
            let mut start =
                Vec::from_iter([csv_cell(response.tenant)].into_iter().chain(window(result)));
            start.retain(|_| self.names_windows);
            match &result.groups {
                None => self.add_rows(&start, &result.figures)?,
                Some(groups) => groups.iter().try_for_each(|group| {
                    let value = csv_cell(group.value.unwrap_or(""));
                    self.add_rows(&[&start[..], &[value]].concat(), &group.figures)
                })?,
            }
        }
        Ok(())
    }

    /// An exact figure is its own upper bound.
    fn add_rows(&mut self, start: &[String], figures: &Figures<'_>) -> csv::Result<()> {
        for row in tidy::rows(figures) {
            let mut record = start.to_vec();
            for (at, &has_bound) in self.has_bound.iter().enumerate() {
                match row.get(at) {
                    Some(Cell::Text(text)) => record.push(csv_cell(text)),
                    Some(Cell::Number(Some(number))) => record.push(number.to_string()),
                    Some(&Cell::Count(least, most)) => {
                        record.push(least.to_string());
                        record.extend(has_bound.then(|| most.unwrap_or(least).to_string()));
                    }
                    Some(&Cell::Sum(sum, bounds)) => {
                        let (least, most) = bounds.unzip();
                        let all = [sum, least.or(sum), most.or(sum)];
                        let shown = &all[..if has_bound { 3 } else { 1 }];
                        record.extend(
                            shown.iter().map(|it| it.map_or(String::new(), |it| it.to_string())),
                        );
                    }
                    _ => record.push(String::new()),
                }
            }
            self.writer.write_record(record)?;
        }
        Ok(())
    }
}

/// Keeps the kind, by which a closed pipe is recognised.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
