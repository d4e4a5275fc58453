//! What the workflows rely on from any store.
//!
//! Each check takes a store that was never written, and an empty scratch folder on the same file
//! system as any that the store uses. [`contract_tests!`](crate::contract_tests) makes a test of each.

mod control;
mod generations;
mod lifecycle;
mod live;
mod tables;

pub use control::*;
pub use generations::*;
pub use lifecycle::*;
pub use live::*;
use sparse_index_core::manifest::{Summary, Totals};
use sparse_index_store::control::{Slot, Table};
pub use tables::*;

use crate::generation_id;

/// Makes a `#[tokio::test]` of every check in [`contract`](crate::contract).
///
/// The argument names an `async fn(check: impl AsyncFnOnce(&Store, &Path))` that sets up a fresh
/// store and a scratch folder, and calls `check` with them.
#[macro_export]
macro_rules! contract_tests {
    ($with_store:path) => {
        $crate::contract_tests!($with_store =>
            files_read_back
            ranges_read_back
            generations_list_oldest_first
            deleting_removes_one_generation
            pages_read_back_for_awkward_tenants
            many_pages_read_back
            full_pages_read_back
            pages_belong_to_their_slot
            sealing_drops_earlier_loads
            writing_and_sealing_can_repeat
            control_state_reads_back
            replacing_needs_the_next_revision
            contended_replacements_lose_nothing
            the_pointer_follows_the_active_slot
            generations_go_live_and_roll_back
        );
    };
    ($with_store:path => $($check:ident)+) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
        async fn $check() {
            $with_store($crate::contract::$check).await;
        }
    )+};
}

fn slot(table: Table, load: u64, generation: u32) -> Slot {
    let summary = Summary {
        timezone: "America/Los_Angeles".to_owned(),
        complete_until: Some(crate::START),
        totals: Totals { tenants: 1, users: 2, sets: 3, rows: 4 },
        ..crate::summary(generation_id(generation))
    };
    Slot { tenant_list_pages: 1, ..Slot::new(table, load, summary) }
}
