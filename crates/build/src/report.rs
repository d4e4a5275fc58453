use std::fmt;

use serde::Serialize;
use sparse_index_core::{Day, GenerationId, limits::MAX_PATH_EVENTS, manifest::Manifest};
use sparse_index_ingest::{BadRow, ChosenColumns, SampleRow, Skipped, quote};

/// How far a build has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// So many more bytes of the input files were read.
    Read(u64),
    /// The input is read, and this much of the timelines, repeats and paths is written.
    Timelines {
        /// Parts that are done.
        parts: usize,
        /// Parts in all.
        of: usize,
    },
    /// After those, this much of the sets is written.
    Written {
        /// Parts that are done.
        parts: usize,
        /// Parts in all.
        of: usize,
    },
}

/// A finished build.
#[derive(Debug)]
pub struct Built {
    /// What was written.
    pub manifest: Manifest,
    /// What was read.
    pub input: InputReport,
    /// What did not fit in memory.
    pub spilled_bytes: u64,
    /// For each window that it made paths for.
    pub paths: Vec<PathReport>,
}

/// How sparse the paths of one window are, over all tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PathReport {
    /// The window's length.
    pub days: u16,
    /// Its users.
    pub users: u64,
    /// Their distinct paths.
    pub paths: u64,
    /// The users whose path was cut.
    pub cut_users: u64,
}

/// What a build would read.
#[derive(Debug)]
pub struct DryRun {
    /// The counts.
    pub input: InputReport,
    /// The first few rows.
    pub rows: Vec<SampleRow>,
    /// The names of their properties.
    pub properties: Vec<String>,
}

/// What became of the input's rows.
#[derive(Debug, Default, Serialize)]
pub struct InputReport {
    /// The files that were read.
    pub files: usize,
    /// Each way in which the files spell the chosen columns.
    pub columns: Vec<ChosenColumns>,
    /// All rows but headers, titles and blank lines.
    pub rows_read: u64,
    /// Those that do not count, by cause.
    pub rows_skipped: Skipped,
    /// The first few unreadable rows.
    pub bad_rows: Vec<BadRow>,
    /// The last day of every window; `None` if it was not given and no row has a day.
    #[serde(skip)]
    pub as_of: Option<Day>,
    /// What the user should know.
    pub warnings: Vec<Warning>,
}

impl InputReport {
    /// The rows that are in the index.
    pub fn rows_counted(&self) -> u64 {
        self.rows_read - self.rows_skipped.total()
    }

    pub(crate) fn explain_nothing_counted(&self) -> String {
        match (self.rows_read, self.bad_rows.first()) {
            (0, _) => "the input has no rows".to_owned(),
            (_, Some(first)) => format!("all rows were skipped ({}); {first}", self.rows_skipped),
            (_, None) => format!("all rows were skipped ({}); {ADVICE}", self.rows_skipped),
        }
    }
}

const ADVICE: &str = "check the columns with --dry-run, and check --as-of and --horizon";

/// Something that did not stop the build but may not be what was meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    /// More than half of the rows do not count.
    MostlySkipped(Skipped),
    /// Rows are dated after today.
    FutureRows(u64),
    /// Something about a file or its columns.
    OfInput(String),
    /// Tenants have so many event names or sets that the index saves little.
    NotSparse {
        /// How many.
        tenants: u64,
        /// The one with the most sets.
        worst: String,
        /// Its users.
        users: u64,
        /// Its sets.
        sets: usize,
        /// Its event names.
        events: usize,
    },
    /// Tenants have so many distinct paths that those were cut shorter than was asked.
    PathsShortened {
        /// How many.
        tenants: u64,
        /// The one whose paths are the shortest.
        worst: String,
        /// In the window of so many days.
        days: u16,
        /// Their length.
        length: usize,
    },
    /// No event has a value.
    NoValues,
    /// So many files have the content of one that was read before.
    RepeatedFiles(usize),
    /// So many rows equal earlier ones, with no id to say whether they are the same events.
    PossibleCopies(u64),
    /// The repeats and paths are still those of this build, as of this day.
    CarriedForward(GenerationId, Day),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Warning::MostlySkipped(skipped) => {
                write!(f, "most rows were skipped ({skipped}); {ADVICE}")
            }
            Warning::FutureRows(rows) => {
                write!(f, "{rows} row(s) are dated after today, and do not count yet")
            }
            Warning::OfInput(problem) => f.write_str(problem),
            Warning::NotSparse { tenants, worst, users, sets, events } => write!(
                f,
                "{tenants} tenant(s) are not sparse: {} has {sets} event sets and {events} event \
                 names for {users} users. Answers are exact, but slower and the index larger; \
                 fewer, broader event names help",
                quote(worst)
            ),
            Warning::PathsShortened { tenants, worst, days, length } => write!(
                f,
                "the distinct paths of {tenants} tenant(s) have over {MAX_PATH_EVENTS} events in \
                 all, so they were shortened: those of {} in {days} days to {length} events. Timelines \
                 answer for those, more slowly; shorter windows and broader event names help",
                quote(worst)
            ),
            Warning::NoValues => f.write_str("no event has a value; check --value-column"),
            Warning::RepeatedFiles(files) => write!(
                f,
                "{files} file(s) have the same content as one that was read before, so their events \
                 count once"
            ),
            Warning::PossibleCopies(rows) => write!(
                f,
                "{rows} row(s) equal rows of an earlier build, and may be copies. Distinct users stay \
                 exact, but figures that count events now have bounds; to settle them, build in full, \
                 with --id-column or from files that do not overlap"
            ),
            Warning::CarriedForward(built_by, as_of) => write!(
                f,
                "repeats, paths and values are still those of {built_by}, as of {as_of}; only a \
                 full build renews them"
            ),
        }
    }
}

impl Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
