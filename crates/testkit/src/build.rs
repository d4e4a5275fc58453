//! From raw events to a generation.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Range,
    path::Path,
    sync::Arc,
};

use bytes::Bytes;
use jiff::SignedDuration;
use sparse_index_build::{Base, Options, build};
use sparse_index_core::{
    Day, GenerationId, Tally, TenantRows,
    manifest::{DataFile, Manifest, Summary, Totals},
    raw,
};
use sparse_index_generation::{SetsWriter, UsersWriter, sha256, write_manifest};
use sparse_index_ingest::InputFile;
use sparse_index_store::Store;

use crate::{AS_OF, Event, HORIZON_DAYS, START};

/// Even a small generation is split, so that loads cross from file to file.
const SETS_FILES: usize = 2;

/// The last day of each event, by user.
type Users<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Day>>;

/// The id of the `n`-th build. They began a minute apart, and the 1,440th at [`START`].
pub fn generation_id(n: u32) -> GenerationId {
    GenerationId::new(START + SignedDuration::from_mins(i64::from(n) - 24 * 60), n)
}

/// That of a plain build with no users yet.
pub fn summary(generation: GenerationId) -> Summary {
    Summary {
        generation,
        as_of: AS_OF,
        horizon_days: HORIZON_DAYS,
        timezone: "UTC".to_owned(),
        complete_until: None,
        totals: Totals::default(),
        origin: Default::default(),
        extras: None,
        timelines: None,
        merges_similar_names: false,
        patch: None,
        erasure: None,
        input_columns: None,
        has_streamed: false,
    }
}

/// A generation in memory, with the events that it was made from.
#[derive(Clone, Debug)]
pub struct Build {
    /// Written as it stands, so a test may falsify it.
    pub manifest: Manifest,
    pub(crate) events: Vec<Event>,
    pub(crate) files: BTreeMap<String, Bytes>,
}

impl Build {
    /// Builds `generation` as of [`AS_OF`], with a horizon of [`HORIZON_DAYS`].
    pub fn new(generation: GenerationId, events: Vec<Event>) -> Build {
        Build::without_waiting(summary(generation), events)
    }

    /// Builds what `summary` describes, and keeps the events after its as-of day as waiting.
    pub fn covering(summary: Summary, events: Vec<Event>) -> Build {
        let waiting = events.iter().filter(|event| event.day > summary.as_of);
        let waiting: Vec<_> = waiting.map(Event::to_raw).collect();
        let mut build = Build::without_waiting(summary, events);
        if let Some(first) = waiting.first() {
            let content = raw::to_lines(&waiting).unwrap();
            let file = DataFile {
                path: format!("waiting/part-00000{}", raw::PLAIN_SUFFIX),
                bytes: content.len() as u64,
                sha256: sha256(&content),
                first_tenant: first.tenant.clone(),
                first_user: None,
                blocks: None,
            };
            build.files.insert(file.path.clone(), content.into());
            build.manifest.waiting.push(file);
        }
        build
    }

    /// What the real builder makes of a file. It has no events to answer by brute force from.
    pub fn of_file(generation: GenerationId, content: String, options: &Options) -> Build {
        let (bytes, folder) = (content.len() as u64, tempfile::tempdir().unwrap());
        let input = InputFile::remote("events".to_owned(), bytes, Arc::new(Bytes::from(content)));
        let manifest =
            build(&[input], options, generation, folder.path(), &|_| {}).unwrap().manifest;
        let read = |path: &str| fs::read(folder.path().join(path)).unwrap().into();
        let files = manifest.files().map(|file| (file.path.clone(), read(&file.path))).collect();
        Build { manifest, events: Vec::new(), files }
    }

    /// The options that add to a full build.
    pub fn options(&self) -> Options {
        let files = self.files.clone();
        let read = move |_: &GenerationId, path: &str, range: Option<Range<u64>>| {
            let file: &Bytes = &files[path];
            Ok(range.map_or(file.clone(), |it| file.slice(it.start as usize..it.end as usize)))
        };
        Base::new(self.manifest.clone(), read).options().unwrap()
    }

    fn without_waiting(summary: Summary, events: Vec<Event>) -> Build {
        let tenants: Vec<_> = user_states(&events, &summary).into_iter().collect();
        let mut manifest = Manifest::without_files(summary);
        let mut files = BTreeMap::new();
        let scratch = tempfile::tempdir().unwrap();
        let mut keep = |file: DataFile, path: String| {
            files.insert(path.clone(), fs::read(scratch.path().join(&file.path)).unwrap().into());
            DataFile { path, ..file }
        };
        for tenants in tenants.chunks(tenants.len().div_ceil(SETS_FILES).max(1)) {
            for file in write_sets(scratch.path(), tenants, &mut manifest.summary.totals) {
                let path = format!("sets/part-{:05}.parquet", manifest.sets.len());
                manifest.sets.push(keep(file, path));
            }
        }
        if let Some(file) = write_users(scratch.path(), &tenants) {
            let path = file.path.clone();
            manifest.users.push(keep(file, path));
        }
        Build { manifest, events, files }
    }

    /// The same content as another generation.
    pub fn renamed(&self, generation: GenerationId) -> Build {
        let mut build = self.clone();
        build.manifest.summary.generation = generation;
        build
    }

    /// The generation's name.
    pub fn id(&self) -> &GenerationId {
        &self.manifest.summary.generation
    }

    /// Writes the generation's files and its manifest into `folder`.
    pub fn write_to(&self, folder: &Path) {
        for (path, content) in &self.files {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        write_manifest(folder, &self.manifest).unwrap();
    }

    /// Stores the generation, as the builder does.
    pub async fn upload(&self, store: &Store) {
        let folder = tempfile::tempdir().unwrap();
        self.write_to(folder.path());
        sparse_index_update::activation::upload(&*store.generations, &self.manifest, folder.path())
            .await
            .unwrap();
    }
}

fn user_states<'a>(events: &'a [Event], summary: &Summary) -> BTreeMap<&'a str, Users<'a>> {
    let horizon = summary.first_day()..=summary.as_of;
    let mut tenants = BTreeMap::<&str, Users>::new();
    for event in events.iter().filter(|event| horizon.contains(&event.day)) {
        let state = tenants.entry(&event.tenant).or_default().entry(&event.user).or_default();
        let last_day = state.entry(&event.name).or_insert(event.day);
        *last_day = event.day.max(*last_day);
    }
    tenants
}

fn write_sets(folder: &Path, tenants: &[(&str, Users)], totals: &mut Totals) -> Vec<DataFile> {
    let mut writer = SetsWriter::new(folder);
    for (tenant, users) in tenants {
        let rows = tally(users);
        *totals += Totals::of(&rows);
        writer.push(tenant, &rows).unwrap();
    }
    writer.finish().unwrap().0
}

fn tally(users: &Users) -> TenantRows {
    let mut tally = Tally::default();
    for state in users.values() {
        let mut state: Vec<_> =
            state.iter().map(|(name, &day)| (tally.event_id(name), day)).collect();
        tally.add_user(&mut state);
    }
    tally.finish().unwrap()
}

fn write_users(folder: &Path, tenants: &[(&str, Users)]) -> Option<DataFile> {
    let states = tenants.iter().flat_map(|(_, users)| users.values());
    let names = Vec::from_iter(states.flat_map(BTreeMap::keys).collect::<BTreeSet<_>>());
    let mut writer = UsersWriter::new(folder, 0, names.iter().collect());
    for (tenant, users) in tenants {
        for (user, state) in users {
            let coded = |(name, &day)| (names.binary_search(&name).unwrap() as u32, day);
            writer.push(tenant, user, &Vec::from_iter(state.iter().map(coded))).unwrap();
        }
    }
    writer.finish().unwrap().pop()
}
