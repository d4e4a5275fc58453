use std::{
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use arrow_schema::{DataType, Field};
use parquet::{
    basic::Encoding,
    file::properties::{EnabledStatistics, WriterProperties},
};
use sparse_index_core::{Day, EventId, manifest::DataFile};

use super::UserRows;
use crate::{
    columns::{self, EventNames, Lists, Tenants, Texts},
    file::ParquetFile,
};

/// A look-up reads the footer and then a row group, so row groups are small.
const USERS_PER_ROW_GROUP: usize = 8_192;
/// Cuts a row group short when its users have very many events.
const EVENTS_PER_ROW_GROUP: usize = 250_000;
/// The loader and an incremental build hold whole files, so a larger part goes on in another.
const MAX_FILE_BYTES: usize = 32 << 20;

/// Writes one part of `users/`, which is a range of users and nearly always one file.
#[derive(Default)]
pub struct UsersWriter {
    folder: PathBuf,
    part: usize,
    is_overlay: bool,
    names: EventNames,
    finished: Vec<DataFile>,
    open: Option<ParquetFile>,
    tenants: Tenants,
    users: Texts,
    lists: Lists,
    events: Vec<u32>,
    days: Vec<i32>,
    users_written: u64,
}

impl UsersWriter {
    /// Writes the part numbered `part` into the generation's `folder`.
    pub fn new(folder: &Path, part: usize, names: EventNames) -> UsersWriter {
        UsersWriter { folder: folder.to_owned(), part, names, ..UsersWriter::default() }
    }

    /// Writes an overlay instead, which lies apart so that no one takes it for all users.
    pub fn overlaying(self, is_overlay: bool) -> UsersWriter {
        UsersWriter { is_overlay, ..self }
    }

    /// Adds to the writer's names, and gives the position.
    pub fn add_event_name(&mut self, name: &str) -> EventId {
        self.names.add(name)
    }

    /// How many users it has been given.
    pub fn users(&self) -> u64 {
        self.users_written + self.lists.len() as u64
    }

    /// Appends the next user. `state` has positions in the writer's names, in order of name.
    #[inline]
    pub fn push(&mut self, tenant: &str, user: &str, state: &[(EventId, Day)]) -> io::Result<()> {
        if self.open.is_none() {
            self.open = Some(self.create_file(tenant, user)?);
        }
        self.tenants.push(tenant, 1);
        self.users.push(user);
        for &(event, Day(day)) in state {
            self.events.push(event);
            self.days.push(day);
        }
        self.lists.end_at(self.events.len());
        self.write_if_full()
    }

    /// Appends a range of `rows`. `ids` has the writer's position for each of their event names.
    pub fn copy(
        &mut self,
        rows: &UserRows,
        mut range: Range<usize>,
        ids: &[EventId],
    ) -> io::Result<()> {
        while !range.is_empty() {
            if self.open.is_none() {
                let (tenant, user) = rows.key(range.start);
                self.open = Some(self.create_file(tenant, user)?);
            }
            let full_at =
                rows.offsets[range.start] as usize + EVENTS_PER_ROW_GROUP - self.events.len();
            let room = rows.offsets[range.clone()].partition_point(|&at| (at as usize) < full_at);
            let taken = range.start..range.start + room.min(USERS_PER_ROW_GROUP - self.lists.len());
            range.start = taken.end;

            for same in rows.tenants[taken.clone()].chunk_by(|a, b| a == b) {
                self.tenants.push(&rows.tenant_names[same[0] as usize], same.len());
            }
            self.users.extend(&rows.users, taken.clone());
            self.lists.extend(&rows.offsets[taken.start..=taken.end]);
            let values = rows.values(taken);
            self.events.extend(rows.events[values.clone()].iter().map(|&it| ids[it as usize]));
            self.days.extend_from_slice(&rows.days[values]);
            self.write_if_full()?;
        }
        Ok(())
    }

    /// Closes the part, and describes its files for the manifest.
    pub fn finish(mut self) -> io::Result<Vec<DataFile>> {
        self.write_row_group(0)?;
        Ok(self.finished)
    }

    fn create_file(&self, tenant: &str, user: &str) -> io::Result<ParquetFile> {
        let stem = if self.is_overlay { "patch/users" } else { "users/part" };
        let path = format!("{stem}-{:05}-{:03}.parquet", self.part, self.finished.len());
        let fields = vec![
            Field::new("tenant", columns::coded_text(), false),
            Field::new("user", DataType::Utf8, false),
            columns::list("events", columns::coded_text()),
            columns::list("days", DataType::Date32),
        ];
        let properties = WriterProperties::builder()
            .set_statistics_truncate_length(None)
            .set_column_statistics_enabled("user".into(), EnabledStatistics::Chunk)
            .set_column_dictionary_enabled("user".into(), false)
            .set_column_encoding("user".into(), Encoding::DELTA_BYTE_ARRAY);
        ParquetFile::create(&self.folder, path, fields, properties, (tenant, Some(user)))
    }

    #[inline]
    fn write_if_full(&mut self) -> io::Result<()> {
        if self.lists.len() == USERS_PER_ROW_GROUP || self.events.len() >= EVENTS_PER_ROW_GROUP {
            self.write_row_group(MAX_FILE_BYTES)?;
        }
        Ok(())
    }

    /// Also closes the file, once it has `close_at` bytes.
    fn write_row_group(&mut self, close_at: usize) -> io::Result<()> {
        let Some(mut file) = self.open.take() else { return Ok(()) };
        self.users_written = self.users();
        let lists = self.lists.take();
        file.write_row_group([
            self.tenants.take(),
            self.users.take(),
            lists.of(self.names.select(columns::take(&mut self.events))),
            lists.of(Ok(columns::dates(&mut self.days))),
        ])?;
        if file.bytes_written() < close_at {
            self.open = Some(file);
        } else {
            self.finished.push(file.finish()?);
        }
        Ok(())
    }
}
