//! For an index with timelines: appends events to the shared logs, with what the generation has of
//! their users. No state is kept for any user, so an event costs only its bytes.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use sparse_index_core::{
    Calendar,
    limits::MAX_DAYS_AHEAD,
    live::{Entry, Logged, Rest, Visitor, WholeRow},
};
use sparse_index_store::live::{DeltaError, SharedLog};

use super::{
    Applied,
    applier::{Applier, Dated, Origin},
    base::BaseUsers,
};

/// So many usually fit in one item.
const EVENTS_PER_ENTRY: usize = 500;

/// The tenants of an entry that is being filled, and its number of events.
type Draft<'a> = (Vec<(&'a str, Vec<Visitor<'a>>)>, usize);

impl Applier {
    pub(super) async fn append_rows(
        &self,
        events: &[Dated<'_>],
        origin: Origin<'_>,
    ) -> Result<Applied, DeltaError> {
        let today = self.today();
        let is_in_reach = |it: &&Dated<'_>| it.day.0 <= today.0.saturating_add(MAX_DAYS_AHEAD);
        let mut sorted = Vec::from_iter(events.iter().filter(is_in_reach));
        sorted.sort_by_key(|it| (&it.event.tenant, &it.event.user));
        let by_user = Vec::from_iter(sorted.chunk_by(|a, b| key(a) == key(b)));
        let users = Vec::from_iter(by_user.iter().map(|own| key(own[0])));
        let states =
            BaseUsers { shared: &self.shared, manifest: &self.manifest }.states(&users).await?;

        let logged = self.logged(origin);
        let mut drafts = BTreeMap::<u8, Vec<Draft<'_>>>::new();
        for ((own, &(tenant, user)), state) in by_user.iter().zip(&users).zip(&states) {
            let log = drafts.entry(SharedLog::number_of(&self.items, tenant)).or_default();
            for events in own.chunks(EVENTS_PER_ENTRY) {
                let open = log.pop_if(|(_, count)| *count + events.len() <= EVENTS_PER_ENTRY);
                let (tenants, count) = log.push_mut(open.unwrap_or_default());
                let last = tenants.pop_if(|(last, _)| *last == tenant);
                let base = state.iter().map(|(name, day)| (name.as_str(), day.0)).collect();
                let visitor =
                    Visitor { user, base, events: events.iter().map(|it| logged(it)).collect() };
                tenants.push_mut(last.unwrap_or((tenant, Vec::new()))).1.push(visitor);
                *count += events.len();
            }
        }
        try_join_all(Vec::from_iter(drafts.iter().map(|(&log, drafts)| self.append(log, drafts))))
            .await?;
        let waiting = events.iter().filter(|event| event.day > today).count() as u64;
        Ok(Applied { users_changed: users.len() as u64, waiting, ..Applied::default() })
    }

    async fn append(&self, number: u8, drafts: &[Draft<'_>]) -> Result<(), DeltaError> {
        for (content, _) in drafts {
            let entry = Entry::new(content).map_err(|it| DeltaError::Damaged(it.to_string()))?;
            let (value, mut losses) = (self.items.pack(&entry).await?, 0);
            while !(SharedLog { items: &self.items, number }).try_append(&value).await? {
                losses += 1;
                self.shared.pause(losses).await?;
            }
        }
        Ok(())
    }

    /// How this generation reads an event.
    fn logged<'s>(&'s self, origin: Origin<'_>) -> impl Fn(&'s Dated<'_>) -> Logged<'s> + use<'s> {
        let (summary, calendar) = (&self.manifest.summary, Calendar::new(self.zone.clone()));
        let (built, is_waiting) =
            (summary.generation.family_started(), matches!(origin, Origin::Waiting));
        move |Dated { event, day, .. }| {
            let both = summary.timelines.as_ref().and_then(|it| Some((it, event.details_for(it)?)));
            let rest = match both {
                _ if is_waiting => Rest::Built,
                None => Rest::Lacking,
                Some((timelines, details)) => {
                    let time = calendar.moment(event.time, details.micros);
                    let (value, order) = (details.value.as_ref(), details.order.as_ref());
                    Rest::Whole(WholeRow {
                        time,
                        has_time: !calendar.is_a_date_alone(time, *day),
                        id: details.id.early(event.arrived_before(Some(built))),
                        version: details.version,
                        value: value
                            .filter(|_| timelines.has_values)
                            .and_then(|it| it.parse().ok()),
                        order: order
                            .filter(|_| timelines.has_orders)
                            .and_then(|it| it.parse().ok()),
                        properties: timelines
                            .properties
                            .iter()
                            .map(|it| &*details.properties[it])
                            .collect(),
                    })
                }
            };
            Logged { name: &event.name, day: day.0, arrived: event.arrived_micros(), rest }
        }
    }
}

fn key<'a>(Dated { event, .. }: &'a Dated<'_>) -> (&'a str, &'a str) {
    (&event.tenant, &event.user)
}
