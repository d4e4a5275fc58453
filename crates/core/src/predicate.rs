use crate::{EventId, EventSet, SetList};

/// A test of a user's event set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Predicate {
    /// The user did at least one of these events. An empty set matches no one.
    Any(EventSet),
    /// The user did every one of these events. An empty set matches everyone.
    All(EventSet),
    /// Every part holds.
    And(Vec<Predicate>),
    /// At least one part holds.
    Or(Vec<Predicate>),
    /// The part does not hold.
    Not(Box<Predicate>),
}

impl Predicate {
    /// Matches every user.
    pub const EVERYONE: Predicate = Predicate::And(Vec::new());
    /// Matches no user.
    pub const NO_ONE: Predicate = Predicate::Or(Vec::new());

    /// Every part holds. Parts that only name events are joined, as each part is a pass over the sets.
    pub fn and(parts: Vec<Predicate>) -> Predicate {
        Predicate::And(join(parts, Quantifier::All, Quantifier::Any))
    }

    /// At least one part holds. Parts are joined as in [`Predicate::and`].
    pub fn or(parts: Vec<Predicate>) -> Predicate {
        Predicate::Or(join(parts, Quantifier::Any, Quantifier::All))
    }

    /// Tests the first `count` of `sets`. `spend` is told of the steps ahead, and may refuse them.
    pub(crate) fn test_each<E>(
        &self,
        sets: &SetList,
        count: usize,
        spend: &impl Fn(usize) -> Result<(), E>,
    ) -> Result<Vec<bool>, E> {
        let mut wide = Vec::new();
        self.add_wide_events(&mut wide);
        if !wide.is_empty() {
            spend(sets.steps())?;
        }
        self.test(&sets.masks()[..count], &Holders::new(&wide, sets, count), spend)
    }

    /// The tree is walked once, not once per set, so that each node is a loop that vectorises.
    fn test<E>(
        &self,
        masks: &[u64],
        holders: &Holders,
        spend: &impl Fn(usize) -> Result<(), E>,
    ) -> Result<Vec<bool>, E> {
        spend(masks.len())?;
        Ok(match self {
            Predicate::Any(wanted) => {
                let mut passes = match wanted.mask {
                    0 => vec![false; masks.len()],
                    wanted => masks.iter().map(|mask| mask & wanted != 0).collect(),
                };
                let sets = wanted.wide.iter().flat_map(|&event| holders.of(event));
                sets.for_each(|&set| passes[set as usize] = true);
                passes
            }
            Predicate::All(wanted) => {
                let has_narrow = |mask: u64| !mask & wanted.mask == 0;
                let lists = || wanted.wide.iter().map(|&event| holders.of(event));
                let Some(fewest) = lists().min_by_key(|sets| sets.len()) else {
                    return Ok(masks.iter().map(|&mask| has_narrow(mask)).collect());
                };
                let mut passes = vec![false; masks.len()];
                for &set in fewest.iter().filter(|&&set| has_narrow(masks[set as usize])) {
                    passes[set as usize] = lists().all(|sets| sets.binary_search(&set).is_ok());
                }
                passes
            }
            Predicate::And(parts) => {
                let tested = parts.iter().map(|part| part.test(masks, holders, spend));
                combine(tested, |a, b| a & b)?.unwrap_or_else(|| vec![true; masks.len()])
            }
            Predicate::Or(parts) => {
                let tested = parts.iter().map(|part| part.test(masks, holders, spend));
                combine(tested, |a, b| a | b)?.unwrap_or_else(|| vec![false; masks.len()])
            }
            Predicate::Not(part) => {
                let mut passes = part.test(masks, holders, spend)?;
                passes.iter_mut().for_each(|pass| *pass = !*pass);
                passes
            }
        })
    }

    fn add_wide_events(&self, events: &mut Vec<EventId>) {
        match self {
            Predicate::Any(set) | Predicate::All(set) => events.extend(&set.wide),
            Predicate::And(parts) | Predicate::Or(parts) => {
                parts.iter().for_each(|part| part.add_wide_events(events));
            }
            Predicate::Not(part) => part.add_wide_events(events),
        }
    }
}

fn combine<E>(
    mut tested: impl Iterator<Item = Result<Vec<bool>, E>>,
    operator: impl Fn(bool, bool) -> bool,
) -> Result<Option<Vec<bool>>, E> {
    let Some(mut passes) = tested.next().transpose()? else { return Ok(None) };
    for others in tested {
        passes.iter_mut().zip(others?).for_each(|(pass, other)| *pass = operator(*pass, other));
    }
    Ok(Some(passes))
}

#[derive(Clone, Copy)]
enum Quantifier {
    Any,
    All,
}

impl Quantifier {
    fn of(self, events: Vec<EventId>) -> Predicate {
        match self {
            Quantifier::Any => Predicate::Any(events.into_iter().collect()),
            Quantifier::All => Predicate::All(events.into_iter().collect()),
        }
    }

    /// The events, if `part` says no more than this of them. Of one event, both say the same.
    fn events_in(self, part: &Predicate) -> Option<&EventSet> {
        match (self, part) {
            (Quantifier::Any, Predicate::Any(set)) | (Quantifier::All, Predicate::All(set)) => {
                Some(set)
            }
            (_, Predicate::Any(set) | Predicate::All(set)) if set.iter().count() == 1 => Some(set),
            _ => None,
        }
    }
}

/// Makes one part of those that are `plain`, and one of those that deny `denied`.
fn join(mut parts: Vec<Predicate>, plain: Quantifier, denied: Quantifier) -> Vec<Predicate> {
    // The usual few filters gain nothing.
    if parts.len() <= 3 {
        return parts;
    }
    let (mut done, mut not_done) = (Vec::new(), Vec::new());
    parts.retain(|part| {
        let joined = match part {
            Predicate::Not(part) => denied.events_in(part).map(|set| not_done.extend(set.iter())),
            part => plain.events_in(part).map(|set| done.extend(set.iter())),
        };
        joined.is_none()
    });
    parts.extend((!done.is_empty()).then(|| plain.of(done)));
    parts.extend((!not_done.is_empty()).then(|| Predicate::Not(Box::new(denied.of(not_done)))));
    parts
}

/// The sets that hold each of some wide events. One pass finds them for a whole predicate.
#[derive(Default)]
struct Holders {
    /// By event: one more than its position in `sets`, or 0 if it is not wanted.
    places: Vec<u32>,
    /// Each is ascending.
    sets: Vec<Vec<u32>>,
}

impl Holders {
    fn new(wanted: &[EventId], sets: &SetList, count: usize) -> Holders {
        let Some(&last) = wanted.iter().max() else { return Holders::default() };
        let mut places = vec![0; last as usize + 1];
        wanted.iter().zip(1..).for_each(|(&event, place)| places[event as usize] = place);
        let mut holders = vec![Vec::new(); wanted.len()];
        for (set, position) in sets.iter().zip(0..count as u32) {
            for event in set.wide_events() {
                if let Some(&place @ 1..) = places.get(event as usize) {
                    holders[place as usize - 1].push(position);
                }
            }
        }
        Holders { places, sets: holders }
    }

    fn of(&self, event: EventId) -> &[u32] {
        &self.sets[self.places[event as usize] as usize - 1]
    }
}
