use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use arrow_array::{ArrayRef, RecordBatch, cast::AsArray, types::Date32Type};
use parquet::{
    arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder},
    file::properties::WriterProperties,
};
use sparse_index_build::{Base, BuildError, Built, Options, build};
use sparse_index_core::{
    Calendar, Day, GenerationId, TenantRows,
    raw::{self, RawEvent},
};
use sparse_index_generation::{read_sets, sha256};
use sparse_index_ingest::{Excluded, InputFile, Settings, find_local};
use tempfile::TempDir;

/// When every build here runs.
pub const NOW: &str = "2026-07-15T12:00:00Z";
pub const HEADER: &str = "tenant,user_id,event,event_time\n";

/// A tenant, a user, an event and its last day.
pub type State = (String, String, String, Day);

pub struct Generation {
    pub built: Built,
    folder: Arc<TempDir>,
}

thread_local! {
    /// The folders of the generations that a test has added to, whose files later ones may share.
    static BASES: RefCell<BTreeMap<GenerationId, Arc<TempDir>>> = RefCell::default();
}

impl Generation {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The options that add to it.
    pub fn options(&self) -> Options {
        let id = self.built.manifest.summary.generation.clone();
        BASES.with_borrow_mut(|bases| bases.insert(id, self.folder.clone()));
        let bases = BASES.with_borrow(Clone::clone);
        let read = move |home: &_, path: &str, range: Option<std::ops::Range<u64>>| {
            let file = fs::read(bases[home].path().join(path))?;
            Ok(range
                .map_or(file.clone(), |it| file[it.start as usize..it.end as usize].to_vec())
                .into())
        };
        Base::new(self.built.manifest.clone(), read).options().unwrap()
    }

    /// All of `users/`, in the order of its files.
    pub fn states(&self) -> Vec<State> {
        let mut states = Vec::new();
        for file in &self.built.manifest.users {
            let content = File::open(self.folder.path().join(&file.path)).unwrap();
            for batch in ParquetRecordBatchReaderBuilder::try_new(content).unwrap().build().unwrap()
            {
                let batch = batch.unwrap();
                for row in 0..batch.num_rows() {
                    let text = |name: &str| batch[name].as_string::<i32>().value(row).to_owned();
                    let list = |name: &str| batch[name].as_list::<i32>().value(row);
                    let (events, days) = (list("events"), list("days"));
                    let pairs =
                        events.as_string::<i32>().iter().zip(days.as_primitive::<Date32Type>());
                    states.extend(pairs.map(|(event, day)| {
                        (text("tenant"), text("user"), event.unwrap().to_owned(), Day(day.unwrap()))
                    }));
                }
            }
        }
        states
    }

    /// The states as `tenant|user|event|day`.
    pub fn lines(&self) -> Vec<String> {
        self.states()
            .iter()
            .map(|(tenant, user, event, day)| format!("{tenant}|{user}|{event}|{day}"))
            .collect()
    }

    /// All of `waiting/`, as `tenant|user|event|day`.
    pub fn waiting(&self) -> Vec<String> {
        let events = self.built.manifest.waiting.iter().flat_map(|file| {
            let content = fs::read(self.folder.path().join(&file.path)).unwrap();
            assert_eq!((content.len() as u64, &sha256(&content)), (file.bytes, &file.sha256));
            raw::read(&file.path, &content).unwrap()
        });
        events.map(|event| as_line(&event, &Options::default())).collect()
    }

    /// All of `sets/`.
    pub fn tenants(&self) -> BTreeMap<String, TenantRows> {
        let mut tenants = BTreeMap::new();
        for file in &self.built.manifest.sets {
            let content = fs::read(self.folder.path().join(&file.path)).unwrap();
            read_sets(content.into(), |tenant, rows| {
                assert!(tenants.insert(tenant, rows).is_none());
                Ok(())
            })
            .unwrap();
        }
        tenants
    }
}

/// An event as `tenant|user|event|day`, in the zone of `options`.
pub fn as_line(RawEvent { tenant, user, name, time, .. }: &RawEvent, options: &Options) -> String {
    format!("{tenant}|{user}|{name}|{}", Calendar::new(options.timezone.clone()).day(*time))
}

pub fn folder_of(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

pub fn build_inputs(inputs: &[InputFile], options: &Options) -> Result<Generation, BuildError> {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let earlier = options.base.as_ref().map_or(0, |_| BASES.with_borrow(BTreeMap::len));
    let generation = GenerationId::new(NOW.parse().unwrap(), earlier as u32);
    Ok(Generation { built: build(inputs, options, generation, folder.path(), &|_| {})?, folder })
}

pub fn build_files(
    files: &[(&str, impl AsRef<[u8]>)],
    options: &Options,
) -> Result<Generation, BuildError> {
    let folder = folder_of(files);
    build_inputs(&files_in(folder.path())?, options)
}

pub fn build_file(content: impl AsRef<[u8]>, options: &Options) -> Result<Generation, BuildError> {
    build_files(&[("events", content)], options)
}

#[track_caller]
pub fn assert_fails(outcome: Result<Generation, BuildError>, fragments: &[&str]) {
    let Err(error) = outcome else { panic!("it built, instead of failing with {fragments:?}") };
    let message = error.to_string();
    assert!(
        fragments.iter().all(|fragment| message.contains(fragment)),
        "{fragments:?} in {message}"
    );
}

pub fn parquet_with(columns: Vec<(&str, ArrayRef)>, properties: WriterProperties) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    )
    .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    parquet_with(columns, WriterProperties::default())
}

pub fn in_zone(name: &str) -> Options {
    Options { timezone: jiff::tz::TimeZone::get(name).unwrap(), ..Options::default() }
}

pub fn skipping() -> Options {
    Options { skip_bad_rows: true, ..Options::default() }
}

pub fn files_in(folder: &Path) -> Result<Vec<InputFile>, sparse_index_ingest::Error> {
    find_local(&[folder.into()], None, &Excluded::default())
}

/// Options for rows, by the names of their flags.
pub fn reading(settings: serde_json::Value) -> Options {
    let rows: Settings = serde_json::from_value(settings).unwrap();
    Options { rows, ..Options::default() }
}
