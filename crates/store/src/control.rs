//! The control state: which generation is active, and which is on its way.

use std::{error::Error, fmt};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, ser};
use serde_json::value::RawValue;
use sparse_index_core::{
    GenerationId, TimestampSchema,
    erased::Erasure,
    layers::Layer,
    manifest::{Summary, Totals},
    unknown_field,
};

use crate::live::Liveness;

/// The version of the control state's format that this release writes.
pub const FORMAT: u32 = 1;

/// One of the two index tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Table {
    /// Takes the first load.
    Blue,
    /// Takes the second.
    Green,
}

impl Table {
    /// The other table.
    pub fn other(self) -> Table {
        match self {
            Table::Blue => Table::Green,
            Table::Green => Table::Blue,
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Table::Blue => "blue",
            Table::Green => "green",
        })
    }
}

/// One load of a generation into a table. Its pages are stamped with `load` and the generation's floor,
/// so the patches of one floor share a load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    /// Where the pages are.
    pub table: Table,
    /// Grows with every load.
    pub load: u64,
    /// The pages of the tenant list that have been written.
    pub tenant_list_pages: u32,
    /// Those of the lists of repeats and of paths.
    #[serde(default, skip_serializing_if = "are_none")]
    pub extra_list_pages: [u32; 2],
    /// Those of the list of timelines.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub timeline_list_pages: u32,
    /// What was loaded.
    pub summary: Summary,
}

fn are_none(pages: &[u32; 2]) -> bool {
    *pages == [0; 2]
}

pub(crate) fn is_zero<T: Default + PartialEq>(count: &T) -> bool {
    *count == T::default()
}

impl Slot {
    /// One that has no pages yet.
    pub fn new(table: Table, load: u64, summary: Summary) -> Slot {
        let (tenant_list_pages, extra_list_pages, timeline_list_pages) = Default::default();
        Slot { table, load, tenant_list_pages, extra_list_pages, timeline_list_pages, summary }
    }

    /// The pages of a layer's tenant list.
    pub fn list_pages(&self, layer: Layer) -> u32 {
        let [repeats, paths] = self.extra_list_pages;
        [self.tenant_list_pages, repeats, paths, self.timeline_list_pages][layer as usize]
    }

    /// Counts more pages of a layer's tenant list.
    pub fn add_list_pages(&mut self, layer: Layer, pages: u32) {
        let [repeats, paths] = &mut self.extra_list_pages;
        *[&mut self.tenant_list_pages, repeats, paths, &mut self.timeline_list_pages]
            [layer as usize] += pages;
    }

    /// The generation that was loaded.
    pub fn generation(&self) -> &GenerationId {
        &self.summary.generation
    }
}

/// Everything that loader and swap remember. It changes only by compare-and-swap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ControlState {
    /// Counts the changes.
    pub revision: u64,
    /// What queries read.
    pub active: Option<Slot>,
    /// When it became active.
    pub activated_at: Option<Timestamp>,
    /// What the other table holds, while it is whole.
    pub standby: Option<Slot>,
    /// The generations that rollbacks return to, the next one last.
    pub history: Vec<GenerationId>,
    /// Only a generation above this goes live by itself.
    pub high_water: Option<GenerationId>,
    /// Since a rollback, no scheduled build may go live.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// The generation on its way to being active.
    pub job: Option<Job>,
    /// Who may work on the job.
    pub lease: Option<Lease>,
    /// Generations that were turned down, oldest first.
    pub refusals: Vec<Refusal>,
    /// Which generations take streamed events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<Liveness>,
    /// The users whom no generation may have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
    /// When that took effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
    /// Generations from before that erasure may still be stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_sweep: bool,
    /// A field that a later release stored. Such a state can be read, but not rewritten.
    #[serde(skip)]
    pub unknown_field: Option<String>,
}

/// The work of making one generation active.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// The revision that created it.
    pub id: u64,
    /// Where the generation goes.
    pub slot: Slot,
    /// Why it was created.
    pub cause: Cause,
    /// The last checkpoint.
    pub stage: Stage,
    /// A run has started on it and not checkpointed: it is at work, or it died.
    pub claimed: bool,
}

impl Job {
    /// Whether it has a load of its own, and not one that is in a table already.
    pub fn fills_table(&self) -> bool {
        self.slot.load == self.id
    }
}

/// Why a job exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A new generation arrived.
    Arrival,
    /// Someone asked for this generation.
    Request,
    /// Someone asked for the generation before the active one.
    Rollback,
}

/// How far a job has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Checking the generation's files. The table is untouched.
    Verifying {
        /// The files that passed.
        files: usize,
    },
    /// Writing pages.
    Filling {
        /// The file to go on with, counting through the layers.
        file: usize,
        /// The tenants of that file that are written.
        tenants: usize,
        /// The pages of the tenants after those that are written too.
        #[serde(default, skip_serializing_if = "is_zero")]
        pages: usize,
    },
    /// Dropping the pages of earlier loads.
    Sealing {
        /// Where the store goes on.
        cursor: Option<String>,
    },
    /// Reading the table back.
    Validating {
        /// The page to go on with, counting through the tenant lists.
        list_page: u32,
        /// What has been read.
        totals: Totals,
    },
}

/// The sole right to work on the job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// Unique to one run.
    pub owner: String,
    /// After this, the run can no longer be writing.
    pub until: Timestamp,
}

/// A generation that was turned down.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[error("generation {generation} was refused: {reason}")]
pub struct Refusal {
    /// Which one.
    pub generation: GenerationId,
    /// The cause and the remedy.
    pub reason: String,
    /// When.
    #[schemars(with = "TimestampSchema")]
    pub at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    format: u32,
    checksum: u32,
    #[serde(borrow)]
    state: &'a RawValue,
}

impl ControlState {
    /// The stored form: JSON with a version and a checksum.
    pub fn to_json(&self) -> serde_json::Result<String> {
        if let Some(field) = &self.unknown_field {
            return Err(ser::Error::custom(format_args!(
                "it has the field {field:?}, which this release does not know and would lose; upgrade"
            )));
        }
        let state = serde_json::value::to_raw_value(self)?;
        let checksum = crc32fast::hash(state.get().as_bytes());
        serde_json::to_string(&Stored { format: FORMAT, checksum, state: &state })
    }

    /// Reads and checks the stored form.
    pub fn parse(json: &[u8]) -> Result<ControlState, Box<dyn Error + Send + Sync>> {
        let damaged = |cause: &dyn fmt::Display| {
            format!("it is damaged ({cause}); delete it and run `sparse-index activate`")
        };
        let Stored { format, checksum, state } =
            serde_json::from_slice(json).map_err(|error| damaged(&error))?;
        if format != FORMAT {
            let reason =
                format!("it has format {format}, and this release reads {FORMAT}; upgrade");
            return Err(reason.into());
        }
        if checksum != crc32fast::hash(state.get().as_bytes()) {
            return Err(damaged(&"its checksum does not match").into());
        }
        // Its checksum holds, so what cannot be read is a later release's.
        let state: ControlState = serde_json::from_str(state.get()).map_err(|error| {
            format!("it has something that this release does not know ({error}); upgrade")
        })?;
        let stored = serde_json::json!({"format": format, "checksum": checksum, "state": state});
        Ok(ControlState { unknown_field: unknown_field(json, &stored)?, ..state })
    }
}
