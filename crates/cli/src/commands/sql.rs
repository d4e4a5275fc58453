use std::io;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sparse_index_core::query::{Budget, Table, TableValue, ValueType};
use sparse_index_service::http::Scope;
use sparse_index_update::index::Location;

use super::asking::{Format, csv_value, io_error};
use crate::output::{csv_cell, note, print_json_lines, print_table};

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    index: Location,
    /// A query in Trino's dialect, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    sql: String,
    #[arg(long, default_value = "table")]
    format: Format,
}

pub async fn run(Args { index, sql, format }: Args) -> Result<()> {
    let sql = match &*sql {
        "-" => io::read_to_string(io::stdin()).context("could not read the query as UTF-8")?,
        _ => sql,
    };
    let reader = index.open().await?.reader()?;
    let sql = sql.trim_start_matches('\u{feff}');
    let Table { columns, rows, notes } =
        reader.sql(sql, &Scope::Everything, &Budget::unlimited()).await?.table;
    let names = columns.iter().map(|it| &it.name);
    match format {
        Format::Table => {
            let texts = columns.iter().take_while(|it| it.r#type != ValueType::Integer).count();
            let shown = |value: &TableValue| {
                if *value == TableValue::Null { "NULL".to_owned() } else { value.to_string() }
            };
            print_table(names, texts, rows.iter().map(|row| row.iter().map(shown)))?;
        }
        Format::Csv => {
            let mut writer = csv::Writer::from_writer(io::stdout());
            writer.write_record(names.map(|it| csv_cell(it))).map_err(io_error)?;
            rows.iter()
                .try_for_each(|row| writer.write_record(row.iter().map(csv_value)))
                .map_err(io_error)?;
            writer.flush()?;
        }
        Format::Jsonl => {
            let line = |row: &Vec<_>| {
                format!(
                    "{}\n",
                    Value::from_iter(names.clone().zip(row).map(|(name, it)| (name, json!(it))))
                )
            };
            print_json_lines(rows.iter().map(line).collect::<String>().as_bytes())?;
        }
    }
    notes.iter().for_each(note);
    Ok(())
}
