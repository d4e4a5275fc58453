//! The storage traits as a [`Process`] sees them: the stores in memory, behind its faults.

mod control;
mod deltas;
mod files;
mod tables;

use std::sync::Arc;

pub use deltas::is_of;
use sparse_index_store::{Clock, Live, Store};

use crate::{Plant, dice::hours, plant::Planted, process::Process};

/// What a process hands to the product, with the run's planted mistake if it has one.
pub fn of(process: &Arc<Process>) -> (Store, Live, Arc<dyn Clock>) {
    let planted = Arc::new(Planted::new(process.clone()));
    let mut source = process.world.story.source.clone();
    if process.world.has_plant(Plant::OverstateJournal) {
        source.stream.iter_mut().for_each(|stream| stream.enabled -= hours(12));
    }
    let live = Live { journal: planted.clone(), deltas: planted.clone(), source };
    let store = Store {
        generations: process.clone(),
        tables: process.clone(),
        control: planted.clone(),
        live: Some(live.clone()),
    };
    (store, live, planted)
}
