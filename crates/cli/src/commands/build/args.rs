use std::path::PathBuf;

use bytesize::ByteSize;
use clap::value_parser;
use encoding_rs::Encoding;
use jiff::{Timestamp, tz::TimeZone};
use sparse_index_build::MIN_MEMORY_BYTES;
use sparse_index_core::{
    Day,
    limits::{MAX_COUNT_UP_TO, MAX_HORIZON_DAYS, MAX_PATH_LENGTH},
};
use sparse_index_ingest::Settings;
use sparse_index_store::{Clock, SystemClock, live::CLOCK_MARGIN};
use sparse_index_update::index::{Build, Location};

use crate::{
    commands::activate::CheckArgs,
    rows::{RowArgs, timezone},
};

/// What `build` takes.
#[derive(clap::Args)]
pub struct Args {
    /// Parquet, CSV, JSON, zip or .xlsx files, folders or globs, a DynamoDB export, or an Iceberg or Delta table; local or s3://
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A folder, or stack://NAME
    #[arg(long, value_name = "INDEX", required_unless_present = "dry_run")]
    pub out: Option<Location>,
    /// Merge the input into the active generation, instead of starting afresh
    #[arg(long, requires = "out")]
    incremental: bool,
    /// Start from the default options, not from those that the index was built with
    #[arg(long)]
    reset_options: bool,
    /// Show the columns chosen, a few rows as read and what would be skipped; write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Spill to disk past this, such as 512MB [default: about 1GB, or a quarter of the machine's if less]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory: Option<u64>,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// How to read the input and what to keep, wherever the build runs.
#[derive(clap::Args)]
pub struct InputArgs {
    #[command(flatten)]
    rows: RowArgs,
    /// Where an export's items have their events, as JSON or a file of it [default: the stack's]
    #[arg(
        long,
        value_name = "JSON|FILE",
        conflicts_with_all = [
            "tenant_column", "no_tenant", "user_column", "event_column", "time_column", "time_format"
        ],
        help_heading = "Rows"
    )]
    mapping: Option<String>,
    /// Count names as one if they differ only by case, spaces or Unicode form
    #[arg(long, help_heading = "Rows")]
    merge_similar_names: bool,
    /// Keep such names apart [default: stop at them]
    #[arg(long, conflicts_with = "merge_similar_names", help_heading = "Rows")]
    keep_similar_names: bool,
    /// Count unreadable rows instead of stopping at the first
    #[arg(long, help_heading = "Rows")]
    skip_bad_rows: bool,

    /// The index's last day [default: the newest that has an event and is not after today]
    #[arg(long, value_name = "DATE", help_heading = "Days")]
    as_of: Option<Day>,
    /// The longest window [default: the index's, or else 180]
    #[arg(
        long,
        value_name = "DAYS",
        value_parser = value_parser!(u16).range(1..=i64::from(MAX_HORIZON_DAYS)),
        help_heading = "Days"
    )]
    horizon: Option<u16>,
    /// Where days begin; an IANA name [default: the index's, or else UTC]
    #[arg(long, value_name = "ZONE", value_parser = timezone, help_heading = "Days")]
    timezone: Option<TimeZone>,
    /// Record that the input has every event from before this time, such as 2026-07-01T00:00:00Z
    #[arg(long, value_name = "TIME", value_parser = complete_until, help_heading = "Days")]
    complete_until: Option<Timestamp>,

    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    layers: LayerArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
struct FileArgs {
    /// Leave out the files or folders that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The rows are in this list of each JSON document, such as Records
    #[arg(long, value_name = "PATH")]
    records: Option<String>,
    /// Text files have no header; columns are named by position, from 1
    #[arg(long)]
    no_header: bool,
    /// What encloses a cell, or none [default: "]
    #[arg(long, value_name = "CHAR")]
    quote: Option<String>,
    /// What escapes a quote, such as a backslash [default: the quote is doubled]
    #[arg(long, value_name = "CHAR")]
    escape: Option<char>,
    /// Values in text files are written as 1.234,5
    #[arg(long)]
    decimal_comma: bool,
    /// Of text files that have no byte-order mark
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = encoding)]
    encoding: &'static Encoding,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What to keep")]
struct LayerArgs {
    /// Keep this column of each event, to filter and group by; may be NAME=COLUMN, and repeated
    #[arg(long, value_name = "COLUMN")]
    property: Vec<String>,
    /// Keep this column's numbers, for `values` and `attribution`
    #[arg(long, value_name = "NAME")]
    value_column: Vec<String>,
    /// Whole numbers that order events with equal times [default: such events are tied]
    #[arg(long, value_name = "NAME")]
    order_column: Vec<String>,
    /// Each event's own id, so that one that comes twice counts once [default: the preset's]
    #[arg(long, value_name = "NAME")]
    id_column: Vec<String>,
    /// Keep no single events, and so answer only counts of windows that end on the last day
    #[arg(long)]
    sets_only: bool,
    /// Make `at_least` faster, up to so many times
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=i64::from(MAX_COUNT_UP_TO)))]
    count_up_to: Option<u8>,
    /// Make plain `funnel`, `next`, `match` and `values` faster for these windows, such as 7,30
    #[arg(long = "paths", value_name = "DAYS", value_delimiter = ',', value_parser = value_parser!(u16).range(1..))]
    path_windows: Vec<u16>,
    /// Cut a path after so many events [default: 256]
    #[arg(
        long,
        value_name = "N",
        value_parser = value_parser!(u16).range(1..=i64::from(MAX_PATH_LENGTH))
    )]
    max_path_length: Option<u16>,
}

impl Args {
    /// What they ask for.
    pub fn build(&self) -> Build {
        Build {
            paths: self.paths.clone(),
            incremental: self.incremental,
            reset_options: self.reset_options,
            memory_bytes: self.memory,
            checks: self.checks.into(),
            ..self.input.build()
        }
    }
}

impl InputArgs {
    fn settings(&self) -> Settings {
        let (files, layers) = (&self.files, &self.layers);
        Settings {
            value_column: layers.value_column.clone(),
            order_column: layers.order_column.clone(),
            id_column: layers.id_column.clone(),
            property: layers.property.clone(),
            records: files.records.clone(),
            no_header: files.no_header,
            quote: files.quote.clone(),
            escape: files.escape,
            decimal_comma: files.decimal_comma,
            exclude: files.exclude.clone(),
            merge_similar_names: self.merge_similar_names,
            keep_similar_names: self.keep_similar_names,
            encoding: Some(files.encoding),
            ..self.rows.settings()
        }
    }

    /// A build by these, of no input yet.
    pub fn build(&self) -> Build {
        Build {
            rows: self.settings(),
            mapping: self.mapping.clone(),
            skip_bad_rows: self.skip_bad_rows,
            timezone: self.timezone.clone(),
            as_of: self.as_of,
            horizon_days: self.horizon,
            complete_until: self.complete_until,
            sets_only: self.layers.sets_only,
            count_up_to: self.layers.count_up_to,
            path_windows: self.layers.path_windows.clone(),
            max_path_length: self.layers.max_path_length,
            ..Build::default()
        }
    }
}

fn memory(text: &str) -> Result<u64, String> {
    let bytes = text.parse::<ByteSize>().ok().map(|size| size.as_u64());
    let least = ByteSize(MIN_MEMORY_BYTES);
    bytes
        .filter(|&bytes| bytes >= least.0)
        .ok_or(format!("give a size of at least {least}, such as 2GB"))
}

fn complete_until(text: &str) -> Result<Timestamp, String> {
    let time: Timestamp =
        text.parse().map_err(|_| "give a time with its offset, such as 2026-07-01T00:00:00Z")?;
    match time.duration_since(SystemClock.now()) <= CLOCK_MARGIN {
        true => Ok(time),
        false => Err("it is in the future; give the time at which the input was exported".into()),
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    // Python's spellings, such as `latin-1` and `utf_16_le`, are not among the standard's labels.
    let known = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
    (known(name)
        .or_else(|| known(&name.replace('_', "-")))
        .or_else(|| known(&name.replace(['_', '-'], ""))))
    .ok_or("give a name such as utf-8, utf-16le, windows-1252 or shift_jis")
}
