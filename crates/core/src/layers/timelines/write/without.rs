//! Takes users out of a shard.

use super::{Draft, Earlier, merge::decode, texts};
use crate::layers::timelines::format::Shard;

impl Draft {
    /// If `shard` has numbered any user who is to go, empties it and gives the others' rows.
    pub fn without<E: Earlier>(
        shard: &mut Shard,
        is_to_go: impl Fn(&str) -> bool,
        earlier: &mut E,
    ) -> Result<Option<Draft>, E::Error> {
        let blocks = texts(shard, 0, earlier)?;
        let mut users = Vec::from_iter(blocks.iter().flat_map(|block| block.texts()).zip(0..));
        users.retain(|&(id, _): &(&str, usize)| !is_to_go(id));
        if users.len() == shard.users as usize {
            return Ok(None);
        }
        let mut draft = Draft::new(shard.texts.len() - 1);
        for list in 1..shard.texts.len() {
            let values = texts(shard, list, earlier)?;
            draft.texts[list] = values.iter().flat_map(|it| it.texts()).map(Into::into).collect();
        }
        users.sort_unstable();
        let mut numbers = vec![None; shard.users as usize];
        users.iter().zip(0..).for_each(|(&(_, old), new)| numbers[old] = Some(new));
        draft.rows = decode(&shard.segments, shard, &mut draft.details, earlier)?;
        draft.rows.retain_mut(|row| numbers[row.user as usize].map(|new| row.user = new).is_some());
        draft.sort();
        draft.texts[0] = users.iter().map(|&(id, _)| id.to_owned()).collect();

        let old = std::mem::take(shard);
        shard.first_user = draft.texts[0].first().cloned().unwrap_or_default();
        (draft.events, draft.last_tie) = (old.events, old.last_tie);
        Ok(Some(draft))
    }
}
