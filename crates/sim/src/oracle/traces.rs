//! Looks through everything that is stored for the erased user's id.

use sparse_index_store::control::Table;
use sparse_index_testkit::has_trace;

use crate::{
    Promise, Seen,
    story::{ERASED, user_id},
    world::World,
};

pub fn search_for_erased(world: &World) {
    world.saw(Seen::Search);
    let mut stored = world.memory.files();
    {
        let content = world.live.content();
        stored.extend(content.journal.clone().into_iter().chain(content.rejected.clone()));
        stored
            .extend(content.items.iter().map(|(key, it)| (format!("{key:?}"), it.0.value.clone())));
    }
    for table in [Table::Blue, Table::Green] {
        world.memory.damage_pages(table, |page| {
            stored.push((
                format!("{table:?} {:?}", page.key),
                postcard::to_stdvec(&page.body).unwrap().into(),
            ));
            true
        });
    }
    let id = user_id(ERASED);
    if let Some((place, _)) =
        stored.iter().find(|(place, it)| place.contains(&id) || has_trace(it, &id))
    {
        world.violate(Promise::NoTrace, format!("{place} has {id}"));
    }
}
