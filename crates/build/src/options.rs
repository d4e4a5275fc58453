use std::{
    collections::BTreeMap,
    fmt, io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use sparse_index_core::{
    Day,
    erased::{Erased, Erasure},
    limits::MAX_PATH_WINDOWS,
    manifest::{DataFile, Origin, TableSnapshot},
    threads::CORES,
};
use sparse_index_ingest::{Reader, Role, Rules, Settings};

use crate::{Base, BuildError};

/// What a thread needs for its pages, its table of users and its output.
const BYTES_PER_THREAD: u64 = 64 << 20;
/// What the program needs besides its threads and its runs.
const BASE_BYTES: u64 = 64 << 20;

/// The least memory that a build can keep to.
pub const MIN_MEMORY_BYTES: u64 = BASE_BYTES + BYTES_PER_THREAD;

/// How to read the input and what to build from it.
#[derive(Clone, Debug)]
pub struct Options {
    /// What a row means.
    pub rows: Settings,
    /// By role, the usual name that the index was built from, and so the first to look for.
    pub chosen: BTreeMap<String, String>,
    /// The paths that were given, for the manifest.
    pub source: Vec<String>,
    /// How far the input and any base have read each table, for the manifest.
    pub snapshots: Vec<TableSnapshot>,
    /// Where days begin, and the zone of times that have no offset.
    pub timezone: TimeZone,
    /// The last day; by default that of the newest event that is not after today.
    pub as_of: Option<Day>,
    /// Later events wait. By default, the day on which the build begins.
    pub today: Option<Day>,
    /// The length of the longest window.
    pub horizon_days: u16,
    /// Counts unreadable rows instead of stopping at the first.
    pub skip_bad_rows: bool,
    /// Every event that reached the source before this moment is in the input.
    pub complete_until: Option<Timestamp>,
    /// Timelines, repeats and paths.
    pub layers: LayerOptions,
    /// What to add the input to, as [`Base::options`] sets it.
    pub base: Option<Base>,
    /// For the manifest.
    pub origin: Origin,
    /// The users to leave out, of the input and of the base.
    pub erased: Option<(Erasure, Arc<Erased>)>,
    /// The input lacks what the base's timelines keep, so those stay as they are.
    pub freezes_timelines: bool,
    /// Takes the large files away as they are finished.
    pub shipper: Option<Shipper>,
    /// Past this, the build spills to disk.
    pub memory_bytes: u64,
    /// The most threads to use.
    pub threads: usize,
    /// Ends the build soon after it is set, from any thread.
    pub stop: Arc<AtomicBool>,
}

/// Is given files of the generation's folder, and may remove them from there.
#[derive(Clone)]
pub struct Shipper(pub Arc<Ship>);

type Ship = dyn Fn(&[DataFile]) -> io::Result<()> + Send + Sync;

impl fmt::Debug for Shipper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Shipper")
    }
}

/// What to keep besides each user's set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct LayerOptions {
    /// Leaves timelines out.
    pub sets_only: bool,
    /// The most times to count an event; 1 keeps no repeats.
    pub count_up_to: u8,
    /// The lengths of the windows to keep paths for, ascending.
    #[serde(rename = "paths")]
    pub path_windows: Vec<u16>,
    /// A longer path is cut.
    pub max_path_length: u16,
}

impl Default for LayerOptions {
    fn default() -> LayerOptions {
        LayerOptions {
            sets_only: false,
            count_up_to: 1,
            path_windows: Vec::new(),
            max_path_length: 256,
        }
    }
}

impl LayerOptions {
    pub(crate) fn has_repeats(&self) -> bool {
        self.count_up_to > 1
    }
}

impl Default for Options {
    fn default() -> Options {
        Options {
            rows: Settings::default(),
            chosen: BTreeMap::new(),
            source: Vec::new(),
            snapshots: Vec::new(),
            timezone: TimeZone::UTC,
            as_of: None,
            today: None,
            horizon_days: 180,
            skip_bad_rows: false,
            complete_until: None,
            layers: LayerOptions::default(),
            base: None,
            origin: Origin::default(),
            erased: None,
            freezes_timelines: false,
            shipper: None,
            memory_bytes: 2 << 30,
            threads: *CORES,
            stop: Arc::default(),
        }
    }
}

impl Options {
    /// Refuses options that do not go together.
    pub fn check(&self) -> Result<(), BuildError> {
        let (windows, horizon) = (&self.layers.path_windows, self.horizon_days);
        let usual = LayerOptions::default();
        let problem = if let Some(days) = windows.iter().find(|&&days| days > horizon) {
            format!("--paths {days} is past the horizon of {horizon} days; pass a longer --horizon")
        } else if windows.len() > MAX_PATH_WINDOWS {
            format!("--paths takes at most {MAX_PATH_WINDOWS} windows")
        } else if windows.is_empty() && self.layers.max_path_length != usual.max_path_length {
            "--max-path-length needs --paths".to_owned()
        } else if self.layers.sets_only && (!windows.is_empty() || self.has_details()) {
            "--property, --value-column, --order-column, --id-column and --paths need timelines, \
             which --sets-only leaves out; if the index remembers that option, pass --reset-options"
                .to_owned()
        } else if self.base.is_some() && (self.layers.has_repeats() || !windows.is_empty()) {
            "--count-up-to and --paths need a full build; leave them out of one that is --incremental"
                .to_owned()
        } else {
            return self.base.iter().try_for_each(|base| base.check(self));
        };
        Err(BuildError::Options(problem))
    }

    /// What a row means under these options.
    pub fn rules(&self) -> Result<Rules, BuildError> {
        let rows = Settings { skips_details: !self.writes_timelines(), ..self.rows.clone() };
        let mut rules = Rules::new(&rows, &self.timezone)?;
        for role in Role::NEEDED {
            self.chosen.get(&role.to_string()).inspect(|name| rules.prefer(role, name));
        }
        Ok(rules)
    }

    /// Fails once the build was told to [stop](Options::stop).
    pub fn go_on(&self) -> Result<(), BuildError> {
        if self.stop.load(Ordering::Relaxed) { Err(BuildError::Stopped) } else { Ok(()) }
    }

    /// A reader of its files.
    pub fn reader(&self) -> Result<Reader, BuildError> {
        Ok(Reader::new(self.rules()?, self.writes_timelines()))
    }

    pub(crate) fn writes_timelines(&self) -> bool {
        match &self.base {
            None => !self.layers.sets_only,
            Some(base) => base.manifest.summary.timelines.is_some() && !self.freezes_timelines,
        }
    }

    /// The erased users, if the base may still have some.
    pub(crate) fn to_scrub(&self) -> Option<&Erased> {
        let (base, (erasure, erased)) = (self.base.as_ref()?, self.erased.as_ref()?);
        (base.manifest.summary.erasure.as_ref() != Some(erasure)).then_some(erased)
    }

    pub(crate) fn ship(&self, files: &[DataFile]) -> Result<(), BuildError> {
        self.shipper.iter().try_for_each(|Shipper(ship)| ship(files)).map_err(BuildError::Write)
    }

    /// Whether the build needs each single event.
    pub(crate) fn needs_single_events(&self) -> bool {
        self.writes_timelines() || self.layers.has_repeats()
    }

    /// By itself, a chosen as-of day asks for the past as it was.
    pub(crate) fn keeps_later_events(&self) -> bool {
        self.as_of.is_none() || self.complete_until.is_some()
    }

    fn is_a_fold(&self) -> bool {
        self.base.is_some() && self.origin.scheduled
    }

    pub(crate) fn has_values(&self) -> bool {
        !self.rows.value_column.is_empty()
    }

    /// A fold takes what a stream accepted, and has no one to ask. Nothing may stop an erasure.
    pub(crate) fn stops_at_similar_names(&self) -> bool {
        let is_unattended = self.is_a_fold() || self.to_scrub().is_some();
        !(self.rows.merge_similar_names || self.rows.keep_similar_names || is_unattended)
    }

    fn has_details(&self) -> bool {
        self.rows != self.rows.clone().without_details()
    }

    pub(crate) fn threads_within_memory(&self) -> usize {
        let affordable = self.memory_bytes.saturating_sub(BASE_BYTES) / self.bytes_per_thread();
        self.threads.min(affordable as usize).max(1)
    }

    /// For the runs of one sort.
    pub(crate) fn memory_for_runs(&self) -> u64 {
        let working = BASE_BYTES + self.bytes_per_thread() * self.threads_within_memory() as u64;
        self.memory_bytes.saturating_sub(working) / self.sorts()
    }

    fn bytes_per_thread(&self) -> u64 {
        BYTES_PER_THREAD * self.sorts()
    }

    /// One of visits, and perhaps one of single events.
    fn sorts(&self) -> u64 {
        1 + u64::from(self.needs_single_events())
    }

    pub(crate) fn timezone_name(&self) -> &str {
        self.timezone.iana_name().unwrap_or("UTC")
    }
}
