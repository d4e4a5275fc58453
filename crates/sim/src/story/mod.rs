//! What reaches the source and when builds are made, whatever the faults.
//!
//! A story is a few episodes, minutes or days apart. Each is a burst of events that is as long as
//! an activation, so that the two meet, and then a thinner aftermath in which epochs close.

mod edition;
mod record;

pub use edition::{Edition, Input};
use jiff::{SignedDuration, Timestamp};
pub use record::{NAMES, Record, TENANTS, user_id};
use sparse_index_core::raw::RawEvent;
use sparse_index_ingest::Settings;
use sparse_index_store::{Source, StreamSource};
use sparse_index_testkit::START;

use crate::dice::{Dice, hours, minutes};

pub const HORIZON_DAYS: usize = 5;
/// The shortest that a stack may have.
pub const RETENTION: SignedDuration = hours(48);
pub const AFTERMATH: SignedDuration = minutes(5);
/// The tenant and the user whom an operator erases.
pub const ERASED: (usize, usize) = (0, 1);

const SEEDS_PER_STORY: u64 = 10;
const PACES_PER_BURST: i32 = 100;

/// What sets a story apart. The kinds take turns, so that a few hundred seeds have them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plot {
    number: u64,
    /// One tenant gets enough commits for checkpoints.
    pub is_busy: bool,
    /// The input of the later builds lacks a user.
    pub drops_user: bool,
    /// Each build draws its own time zone.
    pub changes_zone: bool,
    /// The stream was turned on after the first build's input ended.
    pub has_gap_before_stream: bool,
    /// Loader and swap learn of the stream only after the first burst.
    pub deploys_stream_late: bool,
    /// The builds have timelines, in which a property tells each event from the others.
    pub has_timelines: bool,
    /// They have repeats and paths too.
    pub has_extras: bool,
    /// The lake and the stream know an event by the same id.
    pub has_ids: bool,
    /// Until the second build, the stack runs a release that has no timelines.
    pub upgrades: bool,
    /// Folds run.
    pub folds: bool,
    /// An operator erases a user.
    pub erases: bool,
}

impl Plot {
    /// The plot of a seed's story.
    pub fn of(seed: u64) -> Plot {
        let number = seed / SEEDS_PER_STORY;
        let has_timelines = number % 4 >= 2;
        Plot {
            number,
            is_busy: number % 13 == 5,
            drops_user: number.is_multiple_of(2),
            changes_zone: number % 3 == 1,
            has_gap_before_stream: number % 7 == 3,
            deploys_stream_late: number % 5 == 2,
            has_timelines,
            has_extras: has_timelines && number % 11 < 5,
            has_ids: has_timelines && number % 8 >= 4,
            upgrades: has_timelines && number % 17 >= 14,
            folds: number % 9 < 3,
            erases: number % 19 % 6 == 1,
        }
    }

    /// How the lake and the stream are read.
    fn settings(self) -> Settings {
        let column = |is_read: bool, name: &str| Vec::from_iter(is_read.then(|| name.to_owned()));
        Settings {
            property: column(self.has_timelines, "record"),
            id_column: column(self.has_ids, "row_id"),
            ..Settings::default()
        }
    }
}

pub struct Story {
    pub plot: Plot,
    /// The longest that a storage call takes unless it stalls.
    pub pace: SignedDuration,
    pub source: Source,
    pub stream_enabled: Timestamp,
    pub episodes: Vec<Episode>,
    /// In order of arrival.
    pub records: Vec<Record>,
    /// The same, as the stream reads them.
    pub events: Vec<RawEvent>,
    pub editions: Vec<Edition>,
}

#[derive(Clone, Copy)]
pub struct Episode {
    pub start: Timestamp,
    pub burst: SignedDuration,
    pub opening: Opening,
}

/// What an episode begins with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Build,
    Rollback,
    /// Many events for one tenant.
    Rush,
}

impl Story {
    pub fn new(plot: Plot) -> Story {
        let dice = &Dice::new(!plot.number);
        let pace = SignedDuration::from_millis(dice.pick(&[50, 300, 1_000]));
        let stream_enabled = START - if plot.has_gap_before_stream { minutes(1) } else { hours(3) };
        let source = Source {
            id: "simulated".to_owned(),
            stream: Some(StreamSource { enabled: stream_enabled, retention: RETENTION }),
            lanes: if plot.is_busy { 1 } else { dice.pick(&[1, 1, 2]) },
        };
        let episodes = episodes(plot, pace, dice);
        let records = record::draw(&episodes, dice);
        let builds = episodes.iter().filter(|episode| episode.opening == Opening::Build);
        let editions =
            builds.map(|build| Edition::new(plot, build.start, &records, dice)).collect();
        let events = record::read(&records, &plot.settings());
        Story { plot, pace, source, stream_enabled, episodes, records, events, editions }
    }

    /// When the present release takes over the stream, if an earlier one had it.
    pub fn upgraded(&self) -> Option<Timestamp> {
        self.plot.upgrades.then(|| self.episodes[1].start - minutes(1))
    }
}

impl Episode {
    pub fn during_burst(&self, dice: &Dice) -> Timestamp {
        self.start + dice.up_to(self.burst)
    }

    pub fn during_aftermath(&self, dice: &Dice) -> Timestamp {
        self.start + self.burst + dice.up_to(AFTERMATH)
    }
}

fn episodes(plot: Plot, pace: SignedDuration, dice: &Dice) -> Vec<Episode> {
    let mut episodes = Vec::<Episode>::new();
    for number in 0..dice.pick(&[3, 3, 4]) {
        let opening = match number {
            0 | 1 => Opening::Build,
            2 if plot.is_busy => Opening::Rush,
            _ => dice.pick(&[Opening::Build, Opening::Rollback]),
        };
        let burst = pace * PACES_PER_BURST * if opening == Opening::Rush { 6 } else { 1 };
        let start = episodes.last().map_or(START, |last| match opening {
            Opening::Rush => last.start + last.burst + AFTERMATH,
            _ => next_start(last, burst, dice),
        });
        episodes.push(Episode { start, burst, opening });
    }
    episodes
}

fn next_start(last: &Episode, burst: SignedDuration, dice: &Dice) -> Timestamp {
    let end = last.start + last.burst;
    let midnight = (end + burst).as_second().div_euclid(86_400) * 86_400 + 86_400;
    match dice.number(..10) {
        // The epoch that was replaced is still closing.
        0..2 => end + dice.up_to(minutes(3)),
        2..5 => end + minutes(10) + dice.up_to(hours(14)),
        5..8 => Timestamp::from_second(midnight).unwrap() - dice.up_to(burst),
        // The last episode's epoch stops being live, or has begun to lose its items.
        8 => last.start + RETENTION - hours(1) + dice.either_way(minutes(1)),
        _ => last.start + RETENTION + dice.up_to(hours(2)),
    }
}
