//! The mistakes that are made between a process and its storage.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::{Timestamp, tz::TimeZone};
use sparse_index_core::{Calendar, Day, EventTime, raw};
use sparse_index_store::{
    Clock, Commit, Control, Deltas, Item, ItemKey, Journal, Result, Write,
    control::{ControlState, Slot},
    live::Family,
};

use super::Plant;
use crate::{
    process::{Process, Role},
    store::is_of,
};

/// Without a plant, it passes every call on as it is.
pub struct Planted {
    process: Arc<Process>,
    plant: Option<Plant>,
    early_control: Mutex<Option<ControlState>>,
    keys_read: Mutex<BTreeSet<ItemKey>>,
}

impl Planted {
    pub fn new(process: Arc<Process>) -> Planted {
        let plant = process.world.planting.as_ref().map(|planting| planting.plant);
        Planted { process, plant, early_control: Mutex::default(), keys_read: Mutex::default() }
    }
}

impl Clock for Planted {
    fn now(&self) -> Timestamp {
        self.process.now()
    }

    fn today(&self, zone: &TimeZone) -> Day {
        match (self.plant, self.process.role) {
            (Some(Plant::CountFutureEvents), Role::Stream) => Day(i32::MAX),
            _ => self.process.today(zone),
        }
    }
}

#[async_trait]
impl Control for Planted {
    async fn read(&self) -> Result<ControlState> {
        if let Some(early) = self.early_control.lock().unwrap().take() {
            return Ok(early);
        }
        let mut state = Control::read(&*self.process).await?;
        let Some(planting) = &self.process.world.planting else { return Ok(state) };
        match (planting.plant, self.process.role) {
            (Plant::SkipGracePeriod, Role::Stream) => {
                state.live.iter_mut().for_each(|live| live.closing.clear());
            }
            (Plant::CloseByGeneration, Role::Stream) => {
                let closed = &mut *planting.closed.lock().unwrap();
                if let Some(live) = &mut state.live {
                    closed.extend(live.closing.iter().map(|it| it.epoch.generation.clone()));
                    live.serving.take_if(|epoch| closed.contains(&epoch.generation));
                }
            }
            (Plant::IgnoreHold, _) => state.held = false,
            (Plant::IgnoreErasure, Role::Stream) => {
                state.erasure = None;
                state
                    .live
                    .iter_mut()
                    .flat_map(|live| &mut live.serving)
                    .for_each(|it| it.erasure = None);
            }
            (Plant::FollowPointer, Role::Query) => {
                let pointer = self.process.published().await?;
                let pointers = &mut *planting.pointers.lock().unwrap();
                pointers.extend(state.active.as_ref().map(|slot| (slot.load, state.clone())));
                state = pointer.and_then(|slot| pointers.get(&slot.load).cloned()).unwrap_or(state);
            }
            _ => {}
        }
        Ok(state)
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        self.process.replace(state).await
    }

    async fn publish(&self, active: &Slot) -> Result<()> {
        self.process.publish(active).await
    }

    async fn published(&self) -> Result<Option<Slot>> {
        self.process.published().await
    }
}

#[async_trait]
impl Journal for Planted {
    async fn append(&self, key: &str, mut content: Bytes) -> Result<()> {
        if self.plant == Some(Plant::ReadControlFirst) {
            let early = Control::read(&*self.process).await?;
            *self.early_control.lock().unwrap() = Some(early);
        }
        if self.plant == Some(Plant::JournalDays) {
            let mut events = raw::read(key, &content).unwrap();
            let calendar = Calendar::new(TimeZone::UTC);
            events.iter_mut().for_each(|it| it.time = EventTime::Date(calendar.day(it.time)));
            content = raw::to_batch(&events).unwrap().into();
        }
        self.process.append(key, content).await
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        match self.plant {
            Some(Plant::SkipReplay) => Ok(Vec::new()),
            Some(Plant::SkipBatches) if self.process.role == Role::Builder => {
                Ok(self.process.list(after, limit).await?.into_iter().step_by(2).collect())
            }
            _ => self.process.list(after, limit).await,
        }
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        Journal::read(&*self.process, key).await
    }

    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        self.process.set_aside(key, content).await
    }
}

#[async_trait]
impl Deltas for Planted {
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        if self.plant == Some(Plant::TrustBloomFilter) {
            self.keys_read.lock().unwrap().extend(keys.iter().cloned());
        }
        self.process.get(keys).await
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>> {
        self.process.read_from(start, limit).await
    }

    async fn last(&self, partition: &str) -> Result<Option<Item>> {
        self.process.last(partition).await
    }

    async fn commit(&self, mut writes: Vec<Write>, expires: Option<Timestamp>) -> Result<Commit> {
        let is_state = |write: &Write| is_of(Family::User, &write.item.key.partition);
        let (table, first) = (&self.process.world.live, &writes[0].item.key);
        match self.plant {
            Some(Plant::TrustBloomFilter) => {
                for write in writes.iter_mut().filter(|write| is_state(write)) {
                    if !self.keys_read.lock().unwrap().contains(&write.item.key) {
                        let found = table.content().items.get(&write.item.key).cloned();
                        write.replaces = found.map(|(item, _)| item.version);
                    }
                }
            }
            Some(Plant::SplitCommit) if writes.len() > 1 => {
                let states = writes.extract_if(.., |write| is_state(write)).collect();
                if let lost @ Commit::Lost { .. } = self.process.commit(states, expires).await? {
                    return Ok(lost);
                }
            }
            Some(Plant::OverwriteEntry) if is_of(Family::Rows, &first.partition) => {
                table.content().items.remove(first);
            }
            Some(Plant::TrimLog) if is_of(Family::Checkpoint, &first.partition) => {
                let log = first.partition.replace(Family::Checkpoint.name(), Family::Delta.name());
                let is_summed =
                    |key: &ItemKey| key.partition == log && key.position < first.position;
                table.content().items.retain(|key, _| !is_summed(key));
            }
            _ => {}
        }
        self.process.commit(writes, expires).await
    }
}
