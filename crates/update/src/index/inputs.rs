//! Finds what a build reads: files here or in a store, and Iceberg and Delta tables.

use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;
use sparse_index_build::Options;
use sparse_index_core::{Day, manifest::TableSnapshot};
use sparse_index_ingest::{
    Error as InputError, Excluded, InputFile, TableFormat, find_local, select_remote,
};
use sparse_index_store::{Clock, SystemClock};
use tokio::task::block_in_place;

use super::aws::S3;
use crate::{Error, Result};

/// A table's statistics are in UTC or on some clock, and a day may begin in any other zone.
const ZONE_SLACK_DAYS: i32 = 2;

/// What the program around this one can read besides, as Python can through its libraries. A
/// failure is a cause and a remedy.
pub trait Connectors: Send + Sync {
    /// Every file whose URL starts with `prefix`, in a store other than S3.
    fn list(&self, prefix: &str) -> Result<Vec<InputFile>, String>;

    /// The table at `path`, as it is now.
    fn open_table(&self, path: &str, format: TableFormat) -> Result<Box<dyn Table>, String>;
}

/// One snapshot of an Iceberg or Delta table.
pub trait Table: Send {
    /// Which one.
    fn snapshot(&self) -> Result<TableSnapshot, String>;

    /// Its columns.
    fn schema(&self) -> Result<SchemaRef, String>;

    /// From now on it has only the rows appended since an earlier snapshot. Fails if any were removed.
    fn keep_appended(&self, since: Option<i64>) -> Result<(), String>;

    /// The last day that its statistics show for a column, if they show any.
    fn newest(&self, column: &str) -> Result<Option<Day>, String>;

    /// Its live rows, oldest files first. It may leave out those before a day of some column.
    fn frames(&self, since: Option<(&str, Day)>) -> Result<Vec<InputFile>, String>;
}

pub(super) struct Finder<'a> {
    connectors: Option<&'a dyn Connectors>,
    s3: S3,
}

impl<'a> Finder<'a> {
    pub fn new(connectors: Option<&'a dyn Connectors>) -> Finder<'a> {
        Finder { connectors, s3: S3::default() }
    }

    /// What is at `paths`, less the files of the `index` itself. `options` learn of each table.
    pub async fn find(
        &self,
        paths: &[PathBuf],
        index: Option<&Path>,
        options: &mut Options,
    ) -> Result<Vec<InputFile>> {
        let excluded = Excluded::new(&options.rows.exclude)?;
        let (mut local, mut files, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let found = match path.to_str().filter(|it| it.contains("://")) {
                Some(url) => {
                    let url = url.replacen("s3a://", "s3://", 1).replacen("s3n://", "s3://", 1);
                    let prefix = url.split(['*', '?', '[']).next().unwrap_or(&url);
                    select_remote(&url, self.list(prefix).await?, &excluded)
                        .map(|it| files.extend(it))
                }
                None => TableFormat::refuse(path).map(|()| local.push(path.clone())),
            };
            match (found, self.connectors) {
                (Err(InputError::Table { path, format }), Some(connectors)) => {
                    let table = block_in_place(|| connectors.open_table(&path, format));
                    tables.push((table.map_err(|cause| InputError::of_file(&path, cause))?, path));
                }
                (found, _) => found?,
            }
        }
        files.splice(..0, find_local(&local, index, &excluded)?);
        for (table, path) in tables {
            files.extend(block_in_place(|| read_table(&*table, &path, options))?);
        }
        Ok(files)
    }

    /// Every file whose name starts with `prefix`. Of local ones, only that with this very name.
    pub async fn list(&self, prefix: &str) -> Result<Vec<InputFile>> {
        let failed = |cause| Error::from(InputError::of_file(prefix, cause));
        match (prefix.split_once("://"), self.connectors) {
            (None, _) => {
                let size = Path::new(prefix).metadata().ok().map(|it| it.len());
                Ok(Vec::from_iter(size.map(|bytes| InputFile::local(prefix.into(), bytes))))
            }
            (Some(("s3", location)), _) => self.s3.list(location).await,
            (Some(_), Some(connectors)) => {
                block_in_place(|| connectors.list(prefix)).map_err(failed)
            }
            (Some(_), None) => Err(failed(
                "only the command of the Python package reads URLs other than s3://; use that, or \
                 copy the files"
                    .to_owned(),
            )),
        }
    }
}

fn read_table(table: &dyn Table, path: &str, options: &mut Options) -> Result<Vec<InputFile>> {
    let failed = |cause| Error::from(InputError::of_file(path, cause));
    let now = table.snapshot().map_err(failed)?;
    let is_same = |it: &mut TableSnapshot| it.table == now.table || it.location == now.location;
    for earlier in options.snapshots.extract_if(.., is_same) {
        let appended = match earlier {
            _ if options.base.is_none() => {
                return Err(failed("it is given twice; give it once".into()));
            }
            _ if earlier.table != now.table => Err("it has been replaced by another table".into()),
            TableSnapshot { is_cut_short: true, .. } => {
                Err("--as-of left some of its rows out".into())
            }
            TableSnapshot { snapshot, .. } => table.keep_appended(snapshot),
        };
        appended
            .map_err(|cause| failed(format!("{cause}; build in full, without --incremental")))?;
    }
    options.snapshots.push(now);

    let time = options.reader()?.time_column(path, &table.schema().map_err(failed)?)?;
    // With a format, text may spell any day.
    let Some(time) = time.filter(|_| options.rows.time_format.is_none()) else {
        return table.frames(None).map_err(failed);
    };
    let since = |Day(day)| table.frames(Some((&time, Day(day - ZONE_SLACK_DAYS)))).map_err(failed);
    // The newest rows may not count, so only reading some shows that the as-of day is no earlier.
    let as_of = match (options.as_of, table.newest(&time).map_err(failed)?) {
        (None, Some(newest)) => {
            let now = SystemClock.now();
            let last = since(newest.min(options.timezone.to_datetime(now).date().into()))?.pop();
            let alone = Options { base: None, ..options.clone() };
            let read = last.map(|it| sparse_index_build::dry_run(&[it], &alone, now, &|_| ()));
            read.transpose()?.filter(|it| it.input.rows_counted() > 0).and_then(|it| it.input.as_of)
        }
        (given, _) => given,
    };
    match as_of {
        Some(as_of) => since(as_of.window_start(options.horizon_days)),
        None => table.frames(None).map_err(failed),
    }
}
