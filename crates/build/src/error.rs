use std::io;

use sparse_index_core::{GenerationId, InvalidRows};

use crate::{InputReport, waiting};

/// Why a build stopped. The index is as it was.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The options do not go together.
    #[error("{0}")]
    Options(String),
    /// The input cannot be read.
    #[error(transparent)]
    Input(#[from] sparse_index_ingest::Error),
    /// Names are spelled in two ways, and nothing says whether they are one.
    #[error(
        "some {what} differ only by {by}, which would split their counts: {examples}\n  pass \
         --merge-similar-names to count them as one, or --keep-similar-names to keep them apart"
    )]
    SimilarNames {
        /// Which names.
        what: String,
        /// How they differ.
        by: &'static str,
        /// Some pairs of them.
        examples: String,
    },
    /// Too many events are dated after the as-of day for the generation to keep them.
    #[error(
        "more than {} distinct events, or {} MiB of them, are dated after the as-of day, and cannot \
         all wait for their day; check the time column, or pass a later --as-of, or --as-of \
         without --complete-until to leave them out",
        waiting::MAX_EVENTS,
        waiting::MAX_BYTES >> 20
    )]
    TooManyWaiting,
    /// Every row was skipped, or there was none.
    #[error("there are no events to index: {}", .0.explain_nothing_counted())]
    NoEvents(Box<InputReport>),
    /// There are too many distinct tenants or event names.
    #[error("the input has more than {limit} distinct {what}; check that {flag} is the right one")]
    TooManyNames {
        /// What was counted.
        what: String,
        /// The most that is allowed.
        limit: usize,
        /// The option that chooses the column.
        flag: &'static str,
    },
    /// One tenant is past a limit.
    #[error(
        "tenant {tenant:?} cannot be indexed: {problem}; check --event-column, group rare event \
         names, or shorten --horizon"
    )]
    Tenant {
        /// Its id.
        tenant: String,
        /// Which limit.
        problem: InvalidRows,
    },
    /// The input cannot be merged into a generation.
    #[error("cannot add to generation {generation}: {problem}; build in full, from all events")]
    Base {
        /// Which one.
        generation: GenerationId,
        /// The cause.
        problem: String,
    },
    /// Storage did not give a file of that generation.
    #[error("could not read the generation to add to; if it was replaced meanwhile, build again")]
    ReadBase(#[source] io::Error),
    /// Its caller asked it to.
    #[error("the build was stopped")]
    Stopped,
    /// The generation or a spill file cannot be written.
    #[error("could not write the generation: {0}; check the free space and the permissions")]
    Write(#[from] io::Error),
}

impl BuildError {
    pub(crate) fn of_tenant(tenant: &str) -> impl Fn(InvalidRows) -> BuildError {
        move |problem| BuildError::Tenant { tenant: tenant.to_owned(), problem }
    }
}
