//! DynamoDB's TTL and the bucket's lifecycle rule. Each removes only some of what has expired.

use std::sync::Arc;

use sparse_index_store::live::Family;

use crate::{Plant, Seen, store::is_of, story::RETENTION, world::World};

pub async fn sweep(world: Arc<World>) {
    remove(&world, 0.5);
}

/// Removes this share of what has expired.
pub fn remove(world: &World, share: f64) {
    let (now, content) = (world.time.now(), &mut *world.live.content());
    let states_go_early = world.has_plant(Plant::ExpireStatesEarly);
    let items = content.items.extract_if(.., |key, (_, expires)| {
        let is_early = states_go_early && is_of(Family::User, &key.partition);
        (is_early || expires.is_some_and(|expires| expires <= now)) && world.dice.chance(share)
    });
    world.saw_times(Seen::ItemExpired, items.count() as u64);

    let journalled = world.state().journalled.clone();
    for (_, key) in journalled.iter().filter(|&&(stored, _)| stored + RETENTION <= now) {
        if world.dice.chance(share) && content.journal.remove(key).is_some() {
            world.saw(Seen::JournalExpired);
        }
    }
}
