//! Text for people. Users' own text never reaches a terminal or a spreadsheet as a command.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::LazyLock,
};

use bytesize::ByteSize;
use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use serde::Serialize;
use serde_json::{Map, Value};
use sparse_index_core::{
    layers::Layer,
    manifest::{Summary, Totals},
};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::format::debug_fn,
    prelude::*,
};

/// Why a folder with a version 1 journal is not live.
pub const OLD_JOURNAL: &str = "the journal is an earlier release's; start `serve --live` once";

static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());

/// Shows control characters, and those that reorder text, as escapes.
pub fn printable(text: &str) -> String {
    escaped(text, |sign| sign.escape_default().to_string())
}

fn escaped(text: &str, escape: fn(char) -> String) -> String {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unsafe(c) { shown += &escape(c) } else { shown.push(c) });
    shown
}

/// Keeps a spreadsheet from running the text as a formula, and a terminal from obeying it.
pub fn csv_cell(text: &str) -> String {
    let is_negative_integer = text.starts_with('-') && text.parse::<i128>().is_ok();
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_negative_integer;
    let cell = if is_formula { format!("'{text}") } else { text.to_owned() };
    if *IS_TERMINAL { printable(&cell) } else { cell }
}

/// Writes to standard error, where a failure has no one left to be reported to.
///
/// Only an indented line continues a message, so that no name within it can pose as another.
pub fn note(message: impl Display) {
    let lines = Vec::from_iter(message.to_string().split("\n  ").map(printable));
    _ = writeln!(io::stderr(), "{}", lines.join("\n  "));
}

/// Writes a warning to standard error.
pub fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// Shows what the workflows log: the causes of failed requests, and failures that they outlive.
/// The proxy also logs what it pruned.
pub fn log_to_stderr() {
    let fields = debug_fn(|out, field, value| {
        let value = printable(&format!("{value:?}"));
        if field.name() == "message" {
            out.write_str(&value)
        } else {
            write!(out, "{field}={value}")
        }
    });
    let layer = tracing_subscriber::fmt::layer().fmt_fields(fields.delimited(" "));
    let layer = layer.with_writer(io::stderr).with_target(false);
    let ours = Targets::new()
        .with_target("sparse_index", LevelFilter::WARN)
        .with_target("sparse_index_proxy", LevelFilter::INFO);
    tracing_subscriber::registry().with(layer).with(ours).init();
}

pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(printable_json(&serde_json::to_string(value)?))
}

/// Like [`print_json`], but spares a pipe the look at each character.
pub fn print_json_lines(lines: &[u8]) -> io::Result<()> {
    match *IS_TERMINAL {
        true => String::from_utf8_lossy(lines).lines().map(printable_json).try_for_each(print),
        false => io::stdout().write_all(lines),
    }
}

/// JSON itself escapes only some of the characters that a terminal obeys.
fn printable_json(json: &str) -> String {
    escaped(json, |sign| format!("\\u{:04x}", u32::from(sign)))
}

/// Lines of a label and its value.
pub fn print_fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> io::Result<()> {
    fields
        .into_iter()
        .try_for_each(|(label, value)| print(format_args!("{label:<13}{}", printable(&value))))
}

/// A table whose first `text_columns` columns are text and whose others are numbers.
pub fn print_table(
    header: impl IntoIterator<Item: AsRef<str>>,
    text_columns: usize,
    rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
) -> io::Result<()> {
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(header.into_iter().map(|it| printable(it.as_ref())).collect::<Vec<_>>());
    table.add_rows(
        rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|cell| printable(&cell)))),
    );
    for column in table.column_iter_mut().skip(text_columns) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    print(table)
}

pub fn number(count: u64) -> String {
    HumanCount(count).to_string()
}

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

/// Distinct sets per 100 users: the lower, the more the index saves.
pub fn sparsity(sets: u64, users: u64) -> String {
    format!("{:.2}", 100.0 * sets as f64 / users.max(1) as f64)
}

/// What a generation covers and holds.
pub fn summary_fields(summary: &Summary) -> Vec<(&'static str, String)> {
    let Summary { generation, as_of, horizon_days, timezone, totals, .. } = summary;
    let &Totals { tenants, users, sets, rows } = totals;
    let mut fields = vec![
        ("Generation", generation.to_string()),
        ("Days", format!("{} to {as_of} ({horizon_days} days, {timezone})", summary.first_day())),
        ("Tenants", number(tenants)),
        ("Users", number(users)),
        ("Event sets", format!("{} ({} per 100 users)", number(sets), sparsity(sets, users))),
        ("Index rows", number(rows)),
    ];
    fields.extend(Layer::ALL.iter().filter_map(|layer| layer.describe(summary)));
    fields
}

/// Options as they would be typed.
pub fn as_flags(options: &Map<String, Value>) -> String {
    let word = |value: &Value| match value.as_str() {
        Some(text)
            if text.chars().all(|it| it.is_alphanumeric() || "_./-".contains(it))
                && !text.is_empty() =>
        {
            text.to_owned()
        }
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => value.to_string(),
    };
    let flags = options.iter().flat_map(|(name, value)| match value {
        Value::Bool(_) => vec![format!("--{name}")],
        Value::Array(days) if days.iter().all(Value::is_number) => {
            vec![format!("--{name} {}", Vec::from_iter(days.iter().map(word)).join(","))]
        }
        Value::Array(each) => each.iter().map(|it| format!("--{name} {}", word(it))).collect(),
        _ => vec![format!("--{name} {}", word(value))],
    });
    Vec::from_iter(flags).join(" ")
}
