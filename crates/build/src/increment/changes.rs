//! The users of one part who differ from the floor's: those of the base's overlay, and of the input.

use sparse_index_core::Day;
use sparse_index_generation::UserRows;

use crate::{
    BuildError,
    aggregate::{Sorted, Users},
};

/// The last day of each of a user's events.
pub(super) type State<'a> = Vec<(&'a str, Day)>;

/// One such user.
pub(super) struct Change<'a> {
    pub tenant: &'a str,
    pub id: String,
    /// Their state in the base, if the floor's is out of date.
    pub overlaid: Option<State<'a>>,
    /// What the input adds to it.
    pub events: State<'a>,
    /// What replaces both, if one of their rows has moved.
    pub corrected: Option<State<'a>>,
}

pub(super) struct Changes<'a> {
    sorted: &'a Sorted,
    arrivals: Users<'a>,
    /// The row groups that are left, and the next row of the first.
    overlay: (&'a [UserRows], usize),
}

impl<'a> Changes<'a> {
    pub fn new(sorted: &'a Sorted, arrivals: Users<'a>, overlay: &'a [UserRows]) -> Changes<'a> {
        Changes { sorted, arrivals, overlay: (overlay, 0) }
    }

    /// In order of tenant and user.
    pub fn next(&mut self) -> Result<Option<Change<'a>>, BuildError> {
        let (groups, row) = self.overlay;
        let (overlaid, arrival) = (groups.first(), self.arrivals.current());
        let keys = [overlaid.map(|it| it.key(row)), arrival.as_ref().map(|it| (it.tenant, it.id))];
        let Some(first) = keys.into_iter().flatten().min() else { return Ok(None) };
        let (overlaid, arrival) = (
            overlaid.filter(|_| keys[0] == Some(first)),
            arrival.filter(|_| keys[1] == Some(first)),
        );
        let corrected = arrival.as_ref().and_then(|user| self.sorted.correction(user));
        let change = Change {
            tenant: overlaid
                .map(|it| it.key(row).0)
                .or(arrival.as_ref().map(|it| it.tenant))
                .unwrap_or(""),
            id: first.1.to_owned(),
            overlaid: overlaid.map(|rows| state(rows, row)),
            events: arrival.iter().flat_map(|user| user.events()).collect(),
            corrected: corrected.map(|it| it.iter().map(|(name, &day)| (&**name, day)).collect()),
        };
        if let Some(rows) = overlaid {
            self.overlay = if row + 1 < rows.len() { (groups, row + 1) } else { (&groups[1..], 0) };
        }
        if arrival.is_some() {
            self.arrivals.advance()?;
        }
        Ok(Some(change))
    }
}

pub(super) fn state(rows: &UserRows, row: usize) -> State<'_> {
    rows.state(row).map(|(event, day)| (rows.event_names()[event as usize].as_str(), day)).collect()
}
