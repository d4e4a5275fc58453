//! The delta table, as weak as DynamoDB may be: a transaction shows item by item, and a read of
//! several items is not one moment.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use sparse_index_store::{Commit, Deltas, Item, ItemKey, Result, Write, live::Family};

use crate::{
    Seen,
    process::{LONGEST_STALL, Process},
    world::World,
};

/// Whether a partition holds items of this family.
pub fn is_of(family: Family, partition: &str) -> bool {
    partition.split(':').nth(1) == Some(family.name())
}

#[async_trait]
impl Deltas for Process {
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        let is_torn = keys.len() > 1 && self.world.strikes(|weather| weather.tearing);
        let mut items = Vec::new();
        for keys in keys.chunks(if is_torn { keys.len().div_ceil(2) } else { keys.len().max(1) }) {
            let effect = async {
                keys.iter().for_each(|key| look_at(&self.world, &key.partition));
                self.world.live.get(keys).await
            };
            items.extend(self.read(fmt::from_fn(|f| write!(f, "{keys:?}")), effect).await?);
        }
        Ok(items)
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>> {
        let world = &self.world;
        let effect = async {
            look_at(world, &start.partition);
            let early = world.live.read_from(start, limit).await?;
            if early.len() == limit || !world.strikes(|weather| weather.tearing) {
                return Ok(early);
            }
            world.time.sleep(world.dice.up_to(world.story.pace * 8)).await;
            let mut late = world.live.read_from(start, limit + 1).await?;
            if late.len() < early.len() + 2 {
                return Ok(early);
            }
            world.saw(Seen::TornRead);
            late.remove(early.len());
            Ok(late)
        };
        self.read(fmt::from_fn(|f| write!(f, "from {start:?}")), effect).await
    }

    async fn last(&self, partition: &str) -> Result<Option<Item>> {
        let effect = async {
            look_at(&self.world, partition);
            let last = self.world.live.last(partition).await?;
            let is_checkpoint = last.is_some() && is_of(Family::Checkpoint, partition);
            self.world.saw_times(Seen::CheckpointRead, is_checkpoint.into());
            Ok(last)
        };
        self.read(fmt::from_fn(|f| write!(f, "the last of {partition}")), effect).await
    }

    async fn commit(&self, writes: Vec<Write>, expires: Option<Timestamp>) -> Result<Commit> {
        let is_torn = self.world.strikes(|weather| weather.tearing);
        let gap = is_torn.then(|| self.latency(LONGEST_STALL) * 3);
        let effect = transact(self.world.clone(), writes.clone(), expires, gap);
        self.write(fmt::from_fn(|f| write!(f, "{writes:?}")), LONGEST_STALL, effect).await
    }
}

/// With a `gap`, the items land that far apart, and each is locked until it has.
async fn transact(
    world: Arc<World>,
    mut writes: Vec<Write>,
    expires: Option<Timestamp>,
    gap: Option<SignedDuration>,
) -> Result<Commit> {
    let is_locked = writes.iter().any(|write| world.state().locked.contains(&write.item.key));
    if is_locked || world.strikes(|weather| weather.throttle) {
        world.saw(if is_locked { Seen::Conflict } else { Seen::Throttle });
        return Ok(Commit::Lost { current: Vec::new() });
    }
    if let Some(lost) = world.live.content().check(&writes) {
        let is_name = is_of(Family::EventMapping, &writes[0].item.key.partition);
        world.saw(if is_name { Seen::NameRace } else { Seen::LostRace });
        return Ok(lost);
    }
    world.dice.shuffle(&mut writes);
    world.state().locked.extend(writes.iter().map(|write| write.item.key.clone()));
    for (position, Write { item, .. }) in writes.iter().enumerate() {
        if let Some(gap) = gap.filter(|_| position > 0) {
            world.time.sleep(gap).await;
        }
        world.live.content().items.insert(item.key.clone(), (item.clone(), expires));
        world.state().locked.remove(&item.key);
    }
    if world.strikes(|weather| weather.ambiguity) {
        world.saw(Seen::FalseConflict);
        return Ok(Commit::Lost { current: writes.into_iter().map(|write| write.item).collect() });
    }
    Ok(Commit::Stored)
}

fn look_at(world: &World, partition: &str) {
    let is_half_seen = world.state().locked.iter().any(|key| key.partition == partition);
    world.saw_times(Seen::HalfSeen, is_half_seen.into());
}
