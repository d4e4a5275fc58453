//! The manifest of a generation. It is written last, so its presence marks a finished build.

use std::{borrow::Cow, collections::BTreeMap};

use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Day, GenerationId, TenantRows, TimestampSchema,
    erased::Erasure,
    input_columns::InputColumns,
    limits::{MAX_COUNT_UP_TO, MAX_HORIZON_DAYS, MAX_PATH_WINDOWS},
    patch::Patch,
    similar, unknown_field,
};

/// The version of the generation format that this release writes.
pub const FORMAT: u32 = 1;

/// The manifest's name within its generation's folder.
pub const FILE_NAME: &str = "manifest.json";

/// What a generation covers and holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// The generation's name.
    pub generation: GenerationId,
    /// The last day of every window.
    pub as_of: Day,
    /// The length of the longest window.
    pub horizon_days: u16,
    /// The IANA time zone in which days begin.
    pub timezone: String,
    /// Every event that reached the source before this moment is in the build.
    #[schemars(with = "Option<TimestampSchema>")]
    pub complete_until: Option<Timestamp>,
    /// Sums over all tenants.
    pub totals: Totals,
    /// How it came about, unless someone built it in full.
    #[serde(default, skip_serializing_if = "Origin::is_plain")]
    pub origin: Origin,
    /// Its repeats and paths, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extras: Option<Extras>,
    /// Its timelines, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timelines: Option<TimelineSummary>,
    /// Whether its names and ids are stored in one spelling, as with `--merge-similar-names`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merges_similar_names: bool,
    /// What it lays over an earlier generation, unless it was written whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub patch: Option<Patch>,
    /// The list of erased users that it was built without.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
    /// What SQL calls its columns, if its build recorded that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_columns: Option<InputColumns>,
    /// Only in a reader's copy: it stands for the generation with its streamed events.
    #[serde(skip)]
    pub has_streamed: bool,
}

/// How a generation was built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// The paths that were read, as they were given.
    pub source: Vec<String>,
    /// The options that are not the defaults, by the names of their flags.
    pub options: serde_json::Map<String, serde_json::Value>,
    /// The columns that the tenant and the event were read from.
    pub columns: BTreeMap<String, String>,
    /// How far each Iceberg or Delta table was read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<TableSnapshot>,
}

/// One state of an Iceberg or Delta table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableSnapshot {
    /// The id that the table was given when it was made.
    pub table: String,
    /// Where it was.
    pub location: String,
    /// Whether it is Delta's, and not Iceberg's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_delta: bool,
    /// Iceberg's id of the snapshot, or Delta's version. `None` before the first.
    pub snapshot: Option<i64>,
    /// Whether `--as-of` left some of its rows out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
}

/// What a generation knows of repeats, order and values.
///
/// Adding an event twice would change these, so only a full build makes them. An incremental one
/// drops them if it has timelines, and otherwise carries them forward with their own days.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Extras {
    /// The full build that made them.
    pub built_by: GenerationId,
    /// The last day of their windows.
    pub as_of: Day,
    /// The length of the longest window for repeats.
    pub horizon_days: u16,
    /// The most times that an event is counted; 1 without repeats.
    #[schemars(range(min = 1))]
    pub count_up_to: u8,
    /// The lengths of the windows that have paths, ascending.
    #[schemars(inner(range(min = 1)))]
    pub path_windows: Vec<u16>,
    /// Whether those have values.
    pub has_values: bool,
    /// The sums over `repeats/` and `paths/` together, in which paths count as rows.
    pub totals: Totals,
}

/// What a generation's timelines cover and hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TimelineSummary {
    /// The version of their files' format.
    pub format: u32,
    /// The last build or fold that added to them.
    pub built_by: GenerationId,
    /// Their last day.
    pub as_of: Day,
    /// The length of their longest window.
    pub horizon_days: u16,
    /// The names of the properties, in the order that they were given.
    pub properties: Vec<String>,
    /// Whether events have values.
    pub has_values: bool,
    /// Whether a column orders events with equal times.
    pub has_orders: bool,
    /// Whether any event has a time of day.
    pub has_times: bool,
    /// Whether any event may be a copy of one that an earlier build read.
    pub has_copies: bool,
    /// Whether they lack streamed events that the sets have, since those came without their details.
    pub lack_folds: bool,
    /// Sums over tenants, in which segments count as sets and events as rows.
    pub totals: Totals,
}

/// How a generation came about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Origin {
    /// A schedule started it, so it must not undo a rollback.
    pub scheduled: bool,
    /// The generation that new events were merged into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<GenerationId>,
    /// How much of a journal it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folded: Option<Folded>,
}

impl Origin {
    fn is_plain(&self) -> bool {
        *self == Origin::default()
    }
}

/// A generation has all that a journal was given before some moment.
///
/// That does not make it complete until then: a lagging shard journals old events later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Folded {
    /// The moment.
    #[schemars(with = "TimestampSchema")]
    pub until: Timestamp,
    /// The CRC-32 of the id of the journal's source.
    source: u32,
}

impl Folded {
    /// What the source with this id journalled before `until`.
    pub fn new(source: &str, until: Timestamp) -> Folded {
        Folded { until, source: crc32fast::hash(source.as_bytes()) }
    }
}

impl Summary {
    /// The sums over all layers that the index tables hold.
    pub fn table_totals(&self) -> Totals {
        let mut totals = self.floor_totals();
        self.extras.iter().for_each(|extras| totals += extras.totals);
        totals
    }

    /// Those of the floor's sets and timelines.
    pub fn floor_totals(&self) -> Totals {
        if let Some(patch) = &self.patch {
            return patch.table_totals;
        }
        let mut totals = self.totals;
        self.timelines.iter().for_each(|timelines| totals += timelines.totals);
        totals
    }

    /// The generation whose folder has its sets, users and directories.
    pub fn floor(&self) -> &GenerationId {
        self.patch.as_ref().map_or(&self.generation, |patch| &patch.floor)
    }

    /// A reader's copy, for windows that end on `today`.
    pub fn with_streamed(&self, today: Day) -> Summary {
        let timelines = self.timelines.clone().map(|it| TimelineSummary { as_of: today, ..it });
        Summary { as_of: today, timelines, has_streamed: true, ..self.clone() }
    }

    /// The first day of the longest window.
    pub fn first_day(&self) -> Day {
        self.as_of.window_start(self.horizon_days)
    }

    /// Its `complete_until`, if that can be true: no build can vouch for what came after it began.
    pub fn vouched_until(&self) -> Option<Timestamp> {
        self.complete_until.map(|until| until.min(self.generation.started()))
    }

    /// It has all that the source with this id journalled before this moment.
    pub fn folded_until(&self, source: &str) -> Option<Timestamp> {
        let folded = self.origin.folded?;
        (folded == Folded::new(source, folded.until)).then_some(folded.until)
    }

    /// A tenant or an event as it is stored here.
    pub fn spell<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.merges_similar_names { similar::name(name) } else { name.into() }
    }

    /// The time zone, if this release knows it.
    pub fn zone(&self) -> Result<TimeZone, jiff::Error> {
        TimeZone::get(&self.timezone)
    }
}

/// Sums over tenants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    /// Tenants with an event within the horizon.
    pub tenants: u64,
    /// Users with an event within the horizon; one that two tenants have counts twice.
    pub users: u64,
    /// Distinct event sets.
    pub sets: u64,
    /// Index rows.
    pub rows: u64,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Totals) {
        self.tenants += other.tenants;
        self.users += other.users;
        self.sets += other.sets;
        self.rows += other.rows;
    }
}

impl Totals {
    /// Those of one tenant.
    pub fn of(tenant: &TenantRows) -> Totals {
        let (sets, rows) = (tenant.sets().len() as u64, tenant.rows().len() as u64);
        Totals { tenants: 1, users: tenant.users(), sets, rows }
    }
}

/// One data file of a generation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    /// Relative to the generation's folder.
    pub path: String,
    /// The size.
    pub bytes: u64,
    /// The SHA-256 of the content, in lower-case hexadecimal.
    pub sha256: String,
    /// The tenant of the first row.
    pub first_tenant: String,
    /// The user of the first row, in `users/` only. It leads a look-up to the one file to read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_user: Option<String>,
    /// In `users/`, the CRC-32 of each block, in hexadecimal. Without it, a look-up reads it all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocks: Option<String>,
}

impl DataFile {
    /// The tenant and the user of its first row.
    pub fn first_key(&self) -> (&str, &str) {
        (&self.first_tenant, self.first_user.as_deref().unwrap_or(""))
    }
}

/// Describes one generation and lists its files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// What the generation covers.
    #[serde(flatten)]
    pub summary: Summary,
    /// How it was built, if its writer says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Recipe>,
    /// The index rows, in order of tenant.
    pub sets: Vec<DataFile>,
    /// The user states, in order of tenant and user.
    pub users: Vec<DataFile>,
    /// Events dated after the as-of day, as [`raw`](crate::raw) files. A live index counts them
    /// once their day has come.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<DataFile>,
    /// The index rows with thresholds, in order of tenant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<DataFile>,
    /// The paths and values, in order of tenant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<DataFile>,
    /// The directories of the timelines, in order of tenant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub directories: Vec<DataFile>,
    /// The blocks that they lead to, and the list of the sources that were read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<DataFile>,
    /// With a patch: its file. Then `sets`, `users` and `directories` are the floor's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<DataFile>,
    /// With a patch: the whole states of the users who changed, in place of those in `users`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlays: Vec<DataFile>,
    /// The [`ledger`](crate::ledger), if it has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ledger: Vec<DataFile>,
    /// More blocks, in the folders of earlier generations.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub shared: BTreeMap<GenerationId, Vec<DataFile>>,
}

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InvalidManifest {
    /// Another release wrote it.
    #[error("it has format {0}, and this release reads format {FORMAT}; upgrade, or build again")]
    UnknownFormat(u32),
    /// A later release wrote it, and this one would lose or misread that part.
    #[error("its manifest has the field {0:?}, which this release does not know; upgrade")]
    UnknownField(String),
    /// It is not a manifest, or was changed after it was written.
    #[error("its manifest is damaged ({0}); build again")]
    Damaged(String),
}

#[derive(Serialize, Deserialize)]
struct Stored<M> {
    format: u32,
    checksum: u32,
    keys_checksum: Option<u32>,
    #[serde(flatten)]
    manifest: M,
}

impl Manifest {
    /// One that has only a summary so far.
    pub fn without_files(summary: Summary) -> Manifest {
        let (sets, users, waiting, repeats, paths, directories, blocks, shared) =
            Default::default();
        let (patches, overlays, ledger) = Default::default();
        Manifest {
            summary,
            recipe: None,
            sets,
            users,
            waiting,
            repeats,
            paths,
            directories,
            blocks,
            patches,
            overlays,
            ledger,
            shared,
        }
    }

    /// Reads and checks the content of a manifest file.
    pub fn parse(json: &[u8]) -> Result<Manifest, InvalidManifest> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error: serde_json::Error| InvalidManifest::Damaged(error.to_string());
        let Version { format } = serde_json::from_slice(json).map_err(damaged)?;
        if format != FORMAT {
            return Err(InvalidManifest::UnknownFormat(format));
        }
        let stored: Stored<Manifest> = serde_json::from_slice(json).map_err(damaged)?;
        if let Some(field) = unknown_field(json, &stored).map_err(damaged)? {
            return Err(InvalidManifest::UnknownField(field));
        }
        let Stored { checksum, keys_checksum, manifest, .. } = stored;
        if let Some(timelines) =
            manifest.summary.timelines.as_ref().filter(|it| it.format != FORMAT)
        {
            return Err(InvalidManifest::UnknownFormat(timelines.format));
        }
        let fault = if checksum != manifest.checksum()
            || keys_checksum.is_some_and(|keys| keys != manifest.keys_checksum())
        {
            "its checksum does not match"
        } else if !(1..=MAX_HORIZON_DAYS).contains(&manifest.summary.horizon_days) {
            "its horizon is out of range"
        } else if !manifest.has_sound_extras() {
            "its repeats or paths do not fit their settings"
        } else if !manifest.all_files().all(|(_, file)| stays_inside(&file.path)) {
            "it lists a file outside its generation"
        } else {
            return Ok(manifest);
        };
        Err(InvalidManifest::Damaged(fault.to_owned()))
    }

    /// The content of the manifest file.
    pub fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec_pretty(&Stored {
            format: FORMAT,
            checksum: self.checksum(),
            keys_checksum: Some(self.keys_checksum()),
            manifest: self,
        })
    }

    /// The data files, by their kind.
    pub fn folders(&self) -> [(&'static str, &[DataFile]); 10] {
        let Manifest { sets, users, waiting, repeats, paths, directories, blocks, .. } = self;
        [
            ("sets", sets),
            ("users", users),
            ("directories", directories),
            ("waiting", waiting),
            ("repeats", repeats),
            ("paths", paths),
            ("timelines", blocks),
            ("patch", &self.patches),
            ("overlays", &self.overlays),
            ("ledger", &self.ledger),
        ]
    }

    /// The data files in its own folder.
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.all_files().filter(|(home, _)| **home == self.summary.generation).map(|(_, file)| file)
    }

    /// Those and the ones that it shares, each with the generation whose folder has it.
    pub fn all_files(&self) -> impl Iterator<Item = (&GenerationId, &DataFile)> {
        let home = |kind| match kind {
            "sets" | "users" | "directories" => self.summary.floor(),
            _ => &self.summary.generation,
        };
        let listed = self.folders().map(|(kind, files)| (home(kind), files));
        let shared = self.shared.iter().map(|(home, files)| (home, &files[..]));
        listed
            .into_iter()
            .chain(shared)
            .flat_map(|(home, all)| all.iter().map(move |it| (home, it)))
    }

    fn has_sound_extras(&self) -> bool {
        let Some(Extras { horizon_days, count_up_to, path_windows, .. }) = &self.summary.extras
        else {
            return self.repeats.is_empty() && self.paths.is_empty();
        };
        let days = [0].iter().chain(path_windows);
        (1..=MAX_HORIZON_DAYS).contains(horizon_days)
            && (1..=MAX_COUNT_UP_TO).contains(count_up_to)
            && (*count_up_to == 1) == self.repeats.is_empty()
            && path_windows.len() <= MAX_PATH_WINDOWS
            && days.is_sorted_by(|a, b| a < b && *b <= horizon_days)
    }

    /// Covers what leads a look-up to one file of `users/`.
    fn keys_checksum(&self) -> u32 {
        let keys = self.users.iter().chain(&self.overlays).map(DataFile::first_key);
        let lines: String = keys.map(|(tenant, user)| format!("{tenant}\n{user}\n")).collect();
        crc32fast::hash(lines.as_bytes())
    }

    /// Covers the fields that change answers and that the data files cannot confirm.
    fn checksum(&self) -> u32 {
        let Summary {
            generation,
            as_of,
            horizon_days,
            timezone,
            complete_until,
            origin,
            extras,
            timelines,
            ..
        } = &self.summary;
        let complete_until = complete_until.map_or(0, Timestamp::as_millisecond);
        let mut text = format!("{generation} {as_of} {horizon_days} {timezone} {complete_until}");
        if let Some(Folded { until, source }) = origin.folded {
            text += &format!(" {} {source}", until.as_millisecond());
        }
        if let Some(Extras { as_of, horizon_days, count_up_to, path_windows, .. }) = extras {
            text += &format!(" {as_of} {horizon_days} {count_up_to}");
            text.extend(path_windows.iter().map(|days| format!(" {days}")));
        }
        text.extend(timelines.iter().flat_map(serde_json::to_string));
        text.extend(self.summary.patch.iter().flat_map(serde_json::to_string));
        text.extend(self.summary.erasure.iter().flat_map(serde_json::to_string));
        text.extend(self.summary.merges_similar_names.then_some(" merged"));
        crc32fast::hash(text.as_bytes())
    }
}

fn stays_inside(path: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-=".contains(c);
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && part.chars().all(plain))
}
