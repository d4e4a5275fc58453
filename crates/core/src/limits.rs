//! What an index may hold. `docs/reference/limits.md` states the same figures for users.

/// Days in the longest window.
pub const MAX_HORIZON_DAYS: u16 = 3_660;

/// Bytes in a tenant id, user id or event name, so that each fits in a DynamoDB key.
pub const MAX_NAME_BYTES: usize = 1_000;

/// Event names in one tenant.
pub(crate) const MAX_TENANT_EVENTS: usize = 100_000;

/// Rows in one tenant, which a query holds in memory together.
pub(crate) const MAX_TENANT_ROWS: usize = 20_000_000;

/// Users in one tenant, so that counts can be summed in 32-bit lanes.
pub(crate) const MAX_TENANT_USERS: i64 = i32::MAX as i64;

/// Properties of an event.
pub const MAX_PROPERTIES: usize = 16;

/// The most times that an event is counted.
pub const MAX_COUNT_UP_TO: u8 = 32;

/// Windows that have paths.
pub const MAX_PATH_WINDOWS: usize = 16;

/// Events in one path.
pub const MAX_PATH_LENGTH: u16 = 10_000;

/// Events in all distinct paths of one tenant and window, and so nodes in their trie.
pub const MAX_PATH_EVENTS: usize = 4_000_000;

/// Distinct sets with values, in one tenant and window.
pub const MAX_VALUE_SETS: usize = 2_000_000;

/// Event names that a tenant's stream may bring between full builds, within [`STREAM_PERIOD_DAYS`].
pub const MAX_STREAMED_NAMES: usize = 5_000;

/// The same for the values of all properties together.
pub const MAX_STREAMED_VALUES: usize = 250_000;

/// After so many days, those are counted afresh.
pub const STREAM_PERIOD_DAYS: i64 = 30;

/// A date further ahead is a placeholder, such as 9999-12-31, and its event is not kept waiting.
pub const MAX_DAYS_AHEAD: i32 = 36_525;

/// Users in an index's list of erased ones, which builds and writers hold in memory.
pub const MAX_ERASED_USERS: usize = 5_000_000;
