//! Gives each conversion to one touch.

use foldhash::HashMap;

use super::Result;
use crate::{
    Amount,
    layers::timelines::{
        bits::Ranked,
        format::{Column, amount},
        gather::Moment,
        scan::Scan,
        sight::Sight,
        tally::{Grouped, Tally},
    },
    query::{Attribution, Model},
};

/// Counts the users with a conversion that has a touch, those conversions, and those without one.
pub(super) fn attribute<'a>(sight: Sight<'a, '_>, asked: &'a Attribution) -> Result<Grouped<'a>> {
    let scan @ Scan { job, segments, .. } = sight.scan;
    let [conversions, touches] = job.conversions_and_touches(asked, sight.window);
    let ranked = Ranked::new(&sight.audience_with(&conversions)?);
    let (conversions, mut touches) =
        (sight.gather::<Moment>(&conversions, &ranked)?, sight.gather(&touches, &ranked)?);
    let (filter, deciding) = (scan.filter(&job.request.properties)?, job.deciding_properties());

    let (mut whole, mut groups) = (Credit::default(), HashMap::<usize, Credit<'a>>::default());
    let mut unattributed = 0;
    for user in 0..ranked.count() {
        let touches = touches.of_mut(user);
        break_ties(scan, touches, deciding);
        for conversion in conversions.of(user) {
            let Some(touch) = winner(asked, touches, conversion) else {
                unattributed += 1;
                continue;
            };
            if filter.passes(&segments[touch.segment as usize], touch.visit) {
                let values = segments[conversion.segment as usize].lists(Column::VALUES);
                let value = amount(values, conversion.row);
                whole.add(user, value);
                if let Some(property) = job.by {
                    groups.entry(value_of(scan, touch, property)).or_default().add(user, value);
                }
            }
        }
    }
    let named = |(value, credit): (usize, Credit<'a>)| {
        Some((scan.value(job.by?, value), credit.into_tally(0)))
    };
    Ok(Grouped {
        whole: whole.into_tally(unattributed),
        groups: groups.into_iter().filter_map(named).collect(),
    })
}

fn value_of(scan: &Scan<'_, '_>, row: &Moment, property: usize) -> usize {
    scan.segments[row.segment as usize].number(Column::property(property), row.visit) as usize
}

/// Orders tied touches by name, and then by the values of so many of the first properties.
fn break_ties(scan: &Scan<'_, '_>, touches: &mut [Moment], properties: usize) {
    let key = |&row: &Moment| {
        let values = (0..properties).map(move |it| scan.value(it, value_of(scan, &row, it)));
        [&*scan.shard.events[row.event as usize]].into_iter().chain(values)
    };
    let ties = touches.chunk_by_mut(|a, b| a.at == b.at).filter(|tied| tied.len() > 1);
    ties.take_while(|_| properties > 0).for_each(|tied| tied.sort_by(|a, b| key(a).cmp(key(b))));
}

fn winner<'m>(
    asked: &Attribution,
    touches: &'m [Moment],
    conversion: &Moment,
) -> Option<&'m Moment> {
    let earliest = asked.within.map_or(i64::MIN, |it| conversion.at.micros - it.micros);
    let touches = &touches[..touches.partition_point(|touch| touch.at <= conversion.at)];
    let touches = &touches[touches.partition_point(|touch| touch.at.micros < earliest)..];
    let mut others = touches.iter().filter(|touch| !touch.is(conversion));
    match asked.model {
        Model::First => others.next(),
        Model::Last => others.next_back(),
    }
}

#[derive(Default)]
struct Credit<'a> {
    users: u64,
    conversions: u64,
    last_user: Option<usize>,
    values: Tally<'a>,
}

impl<'a> Credit<'a> {
    fn add(&mut self, user: usize, value: Option<Amount>) {
        self.users += u64::from(self.last_user.replace(user) != Some(user));
        self.conversions += 1;
        value.into_iter().for_each(|value| self.values.add_value(value));
    }

    fn into_tally(self, unattributed: u64) -> Tally<'a> {
        Tally { counts: vec![self.users, self.conversions, unattributed], ..self.values }
    }
}
