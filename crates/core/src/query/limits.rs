//! What a request may ask. `docs/reference/limits.md` states the same figures for users.

/// Bytes in an HTTP body, or in one line of `query`.
pub const MAX_REQUEST_BYTES: usize = 2 << 20;

/// Requests in one batch.
pub const MAX_BATCH: usize = 1_000;

/// Windows in one request.
pub(crate) const MAX_WINDOWS: usize = 1_000;

/// Results that `every` gives: each day of the longest horizon.
pub(crate) const MAX_PERIODS: usize = 3_660;

/// Periods of `retention`, whose figures grow with their square.
pub(crate) const MAX_COHORTS: usize = 400;

/// Groups over all periods before `limit` is applied, times the figures in each.
pub(crate) const MAX_GROUP_FIGURES: usize = 2_000_000;

/// Steps of a funnel, or events of a prefix, so that an automaton's state is one word.
pub const MAX_STEPS: usize = u64::BITS as usize;

/// The highest `up_to`.
pub(crate) const MAX_UP_TO: usize = 1_000;

/// Ids in one page of `users`.
pub const MAX_LISTED_USERS: usize = 100_000;

/// Values of one property in `properties`.
pub(crate) const MAX_LISTED_VALUES: usize = 10_000;

/// Event names in one list, such as `any`.
pub(crate) const MAX_LISTED_EVENTS: usize = 10_000;

/// Levels of nesting in `where`.
pub(crate) const MAX_WHERE_DEPTH: usize = 32;

/// Names and operators in `where`.
pub(crate) const MAX_WHERE_TERMS: usize = 2_000;

/// Bytes of event names in one response, over all of its windows.
pub(crate) const MAX_RESPONSE_NAME_BYTES: usize = 64 << 20;

/// Tenants in one page of the tenant list.
pub const MAX_TENANTS_PER_PAGE: usize = 1_000;

/// [Steps](super::Budget) for one HTTP request, or for all entries of a batch together.
pub const MAX_STEPS_OF_WORK: usize = 1_000_000_000;
