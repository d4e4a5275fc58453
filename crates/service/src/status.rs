use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use sparse_index_core::{GenerationId, TimestampSchema, manifest::Summary};
use sparse_index_store::control::{ControlState, Refusal, Stage, Table};

/// The control state as `status` and `GET /v1/status` show it. A caller who is confined to some
/// tenants sees only the required fields.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Status {
    /// What queries read.
    pub active: Option<Active>,
    /// The generation on its way to being active.
    pub loading: Option<Loading>,
    /// The generations that rollbacks return to, the next one first.
    pub previous: Vec<GenerationId>,
    /// Generations that were turned down.
    pub refused: Vec<Refusal>,
    /// Whether scheduled builds are held back, as they are after a rollback.
    pub held: bool,
}

/// The active generation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Active {
    /// What it covers.
    #[serde(flatten)]
    pub summary: Summary,
    /// Where it is.
    pub table: Table,
    /// When it became active.
    #[schemars(with = "TimestampSchema")]
    pub activated_at: Option<Timestamp>,
    /// Whether streamed events are added to it. Absent if the index has never been fed any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<bool>,
    /// Why they are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_live_reason: Option<String>,
}

/// A generation that is being loaded.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Loading {
    /// Which one.
    pub generation: GenerationId,
    /// The stage of its last checkpoint.
    pub stage: &'static str,
}

impl Status {
    /// What `state` means at the time `now`.
    pub fn new(state: ControlState, now: Timestamp) -> Status {
        let (activated_at, live) = (state.activated_at, state.live.as_ref());
        let replaying = live.and_then(|live| live.opening.as_ref()?.job);
        Status {
            active: (state.active).map(|slot| {
                let reason = live.map(|live| live.epoch_for(&slot, now).err());
                Active {
                    summary: Summary { patch: None, ..slot.summary },
                    table: slot.table,
                    activated_at,
                    live: reason.as_ref().map(Option::is_none),
                    not_live_reason: reason.flatten().map(|reason| reason.to_string()),
                }
            }),
            loading: state.job.map(|job| Loading {
                generation: job.slot.summary.generation,
                stage: match job.stage {
                    _ if replaying == Some(job.id) => "replaying",
                    Stage::Verifying { .. } => "verifying",
                    Stage::Filling { .. } => "filling",
                    Stage::Sealing { .. } => "sealing",
                    Stage::Validating { .. } => "validating",
                },
            }),
            previous: state.history.into_iter().rev().collect(),
            refused: state.refusals,
            held: state.held,
        }
    }
}
