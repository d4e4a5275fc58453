//! Answers as a table, CSV or JSON Lines.

use std::io;

use clap::ValueEnum;
use sparse_index_core::{
    GenerationId,
    query::{Figures, Question, Response, StepUsers, Users, WindowResult},
};

use super::show;
use crate::output::{csv_cell, note, number, print, print_json, print_table, printable};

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
    is_exact: bool,
    could_be_live: bool,
    carried_from: Option<GenerationId>,
}

enum Sink {
    /// All tenants and windows share one table.
    Counts(Vec<[String; 5]>),
    /// Each window has a table of its own.
    Windows {
        names_tenants: bool,
    },
    /// The header waits for the first answer, so that a failed command prints nothing.
    Csv {
        writer: Box<csv::Writer<io::Stdout>>,
        header: Option<&'static [&'static str]>,
    },
    Jsonl,
}

impl Printer {
    pub fn new(format: Format, question: &Question, names_tenants: bool) -> Printer {
        let sink = match (format, question) {
            (Format::Table, Question::Count) => Sink::Counts(Vec::new()),
            (Format::Table, _) => Sink::Windows { names_tenants },
            (Format::Csv, _) => Sink::Csv {
                writer: Box::new(csv::Writer::from_writer(io::stdout())),
                header: Some(columns(question)),
            },
            (Format::Jsonl, _) => Sink::Jsonl,
        };
        Printer { sink, is_exact: true, could_be_live: false, carried_from: None }
    }

    pub fn add(&mut self, response: &Response<'_>) -> io::Result<()> {
        self.is_exact &= response.results.iter().all(|result| result.figures.is_exact());
        self.could_be_live = response.layer.takes_new_events();
        self.carried_from = response.carried_from.cloned();
        let window = |WindowResult { days, from, through, .. }: &WindowResult<'_>| {
            [days.to_string(), from.to_string(), through.to_string()]
        };
        match &mut self.sink {
            Sink::Counts(table) => table.extend(response.results.iter().filter_map(|result| {
                let Figures::Count { users } = result.figures else { return None };
                let [days, from, through] = window(result);
                Some([response.tenant.to_owned(), days, from, through, number(users)])
            })),
            Sink::Windows { names_tenants } => {
                if *names_tenants {
                    print(format_args!("Tenant {}", printable(response.tenant)))?;
                }
                show(response)?;
            }
            Sink::Csv { writer, header } => {
                if let Some(header) = header.take() {
                    writer.write_record(WINDOW_COLUMNS.iter().chain(header)).map_err(io_error)?;
                }
                let tenant = [csv_cell(response.tenant)];
                for result in &response.results {
                    let window = window(result);
                    for row in rows(&result.figures) {
                        let cells = tenant.iter().chain(&window).chain(&row);
                        writer.write_record(cells).map_err(io_error)?;
                    }
                }
            }
            Sink::Jsonl => print_json(response)?,
        }
        Ok(())
    }

    /// Says whether streamed events could have changed the answers.
    pub fn finish(self) -> io::Result<bool> {
        let [tenant, days, from, through] = WINDOW_COLUMNS;
        match self.sink {
            Sink::Counts(rows) => print_table([tenant, days, from, through, "users"], 1, rows)?,
            Sink::Csv { mut writer, .. } => writer.flush()?,
            Sink::Windows { .. } | Sink::Jsonl => {}
        }
        if !self.is_exact {
            note(
                "Not exact: some paths were cut, so their users may count too. Only those who \
                 certainly do are drawn or summed. A higher --max-path-length narrows this.",
            );
        }
        if let Some(build) = self.carried_from {
            note(format_args!(
                "From the last full build, {build}, without the events added since."
            ));
        }
        Ok(self.could_be_live)
    }
}

fn columns(question: &Question) -> &'static [&'static str] {
    match question {
        Question::Funnel(_) => &["step", "event", "users", "users_at_most"],
        Question::Next { .. } => {
            &["event", "users", "users_at_most", "prefix_users", "prefix_users_at_most"]
        }
        Question::Match(_) => &["users", "users_at_most"],
        Question::Values(_) => &["users", "users_at_most", "count", "sum", "avg", "min", "max"],
        Question::Count | Question::Events | Question::Sets { .. } => &["users"],
    }
}

/// The cells under [`columns`]. An exact figure is its own upper bound.
fn rows(figures: &Figures<'_>) -> Vec<Vec<String>> {
    let bounds = |users: u64, most: Option<u64>| {
        [users, most.unwrap_or(users)].map(|it| it.to_string()).to_vec()
    };
    let of_users = |users: &Users| bounds(users.users, users.users_at_most);
    let of_step = |it: &StepUsers<'_>| [vec![csv_cell(it.event)], of_users(&it.users)].concat();
    match *figures {
        Figures::Count { users } => vec![vec![users.to_string()]],
        Figures::Funnel { ref steps, .. } => {
            (1..).zip(steps).map(|(at, it)| [vec![format!("{at}")], of_step(it)].concat()).collect()
        }
        Figures::Next { users, users_at_most, ref next, .. } => {
            next.iter().map(|it| [of_step(it), bounds(users, users_at_most)].concat()).collect()
        }
        Figures::Match(ref users) => vec![of_users(users)],
        Figures::Values { ref users, count, sum, avg, min, max } => {
            let amounts = [Some(sum), avg, min, max];
            let amounts = amounts.map(|it| it.map_or(String::new(), |it| it.to_string()));
            vec![[of_users(users), vec![count.to_string()], amounts.to_vec()].concat()]
        }
        Figures::Events { .. } | Figures::Sets { .. } => Vec::new(),
    }
}

/// Keeps the kind, by which a closed pipe is recognised.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
