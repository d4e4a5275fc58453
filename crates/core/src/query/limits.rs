//! What a request may ask. `docs/reference/limits.md` states the same figures for users.

/// Bytes in an HTTP body, or in one line of `query`.
pub const MAX_REQUEST_BYTES: usize = 2 << 20;

/// Requests in one batch.
pub const MAX_BATCH: usize = 1_000;

/// Windows in one request.
pub(crate) const MAX_WINDOWS: usize = 1_000;

/// Event names in one of `any`, `all` and `none`.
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
