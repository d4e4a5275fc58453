//! One thread's part of the scan: decides what becomes of each row.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sparse_index_core::Day;
use sparse_index_ingest::{Batch, Role, Skips, cells};

use super::{Names, Scan, Sorts, decoded::Decoded, names::NameCache, steps::SingleEvents};
use crate::{
    BuildError, Options,
    aggregate::{Events, VisitTable},
    seen::Seen,
    sources::Intake,
    waiting::Waiting,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Counts {
    pub rows_read: u64,
    pub skips: Skips,
    /// Which of these are outside the horizon is known only when the newest day is.
    pub rows_by_day: HashMap<i32, u64>,
    pub has_times: bool,
    /// By the position of the input.
    pub seen: HashMap<usize, Seen>,
}

pub(super) struct Worker<'a> {
    options: &'a Options,
    names: &'a Names,
    runs: Option<&'a Sorts>,
    waiting: &'a Waiting,
    tenants: NameCache<'a>,
    events: NameCache<'a>,
    properties: Vec<NameCache<'a>>,
    visits: VisitTable,
    steps: Option<SingleEvents<'a>>,
    /// A later event must stay out, or it would hide the user's earlier one of the same name.
    last_day: Day,
    /// An earlier event is outside the horizon, whatever else the input has.
    first_day: Day,
    counts: Counts,
}

impl<'a> Worker<'a> {
    pub fn new(scan: &'a Scan<'_>, runs: Option<&'a Sorts>) -> Self {
        let &Scan { options, ref names, ref waiting, first_day, last_day, .. } = scan;
        Worker {
            options,
            names,
            runs,
            waiting,
            tenants: NameCache::new(&names.tenants, Role::Tenant),
            events: NameCache::new(&names.events, Role::Event),
            properties: (0..)
                .zip(&names.properties)
                .map(|(at, it)| NameCache::new(it, Role::Property(at)))
                .collect(),
            visits: VisitTable::new(),
            steps: runs
                .and_then(|runs| runs.steps.as_ref())
                .map(|runs| SingleEvents::new(runs, names, &options.timezone)),
            last_day,
            first_day,
            counts: Counts {
                rows_read: 0,
                skips: Skips::new(options.skip_bad_rows),
                rows_by_day: HashMap::default(),
                has_times: false,
                seen: HashMap::default(),
            },
        }
    }

    pub fn add(&mut self, batch: Batch<'_>, intake: Intake) -> Result<(), BuildError> {
        let roles = [Role::Tenant, Role::Event, Role::Time, Role::Value, Role::Order];
        let [tenants, events, times, values, orders] = roles.map(|role| &batch.columns[role]);
        let rules = batch.rules;
        let properties =
            (0..u8::MAX).map(Role::Property).zip(&mut self.properties).map(|(role, cache)| {
                cache.ids(&batch.columns[role], rules).map_err(batch.unusable(role))
            });
        let mut decoded = Decoded {
            tenants: self.tenants.ids(tenants, rules).map_err(batch.unusable(Role::Tenant))?,
            users: batch.ids(Role::User)?,
            events: self.events.ids(events, rules).map_err(batch.unusable(Role::Event))?,
            days: cells::days(times, rules).map_err(batch.unusable(Role::Time))?,
            values: cells::values(values, rules).map_err(batch.unusable(Role::Value))?,
            orders: cells::orders(orders, rules).map_err(batch.unusable(Role::Order))?,
            ids: cells::identities(&batch)?,
            properties: properties.collect::<Result<_, _>>()?,
        }
        .checked();
        self.names.check_limits()?;
        let erased = match &self.options.erased {
            Some((_, erased)) => decoded.erase(&batch.ids(Role::Tenant)?, erased),
            None => Vec::new(),
        };

        self.counts.rows_read += times.len() as u64;
        let (mut streak, mut later, mut is_whole) = ((Day(0), 0), Vec::new(), true);
        let mut current = Events::with_capacity(times.len());
        for row in 0..times.len() {
            let Some((tenant, user, event, day)) = decoded.row(row) else {
                is_whole = false;
                match erased.get(row) {
                    Some(true) => self.counts.skips.skipped.erased += 1,
                    _ => self.counts.skips.add_row(&batch, row, &decoded.flaws(row))?,
                }
                continue;
            };
            if day != streak.0 {
                self.count_streak(std::mem::replace(&mut streak, (day, 0)));
            }
            streak.1 += 1;
            if self.runs.is_some()
                && (self.first_day.max(intake.sets_from)..=self.last_day).contains(&day)
            {
                current.push(tenant, user, event, day);
            } else if day > self.last_day {
                later.push((row, day));
            }
        }
        self.counts.seen.entry(intake.position).or_default().add_batch(&batch, &decoded, is_whole);
        self.visits.add(current);
        if !later.is_empty() {
            self.waiting.add(&batch, &later)?;
        }
        self.count_streak(streak);
        if let Some(steps) = &mut self.steps {
            // Timelines keep the waiting events too, whole, and no window reaches those yet.
            let last_day = self.waiting.until.map_or(self.last_day, |it| it.max(self.last_day));
            steps.add(
                &batch,
                &decoded,
                intake.position,
                self.first_day.max(intake.steps_from)..=last_day,
            )?;
        }
        self.counts.rows_read += self.counts.skips.add_rest(batch)?;
        if self.visits.is_full() { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Counts, BuildError> {
        self.flush()?;
        if let Some(steps) = &mut self.steps {
            steps.flush()?;
            self.counts.has_times = steps.has_times;
        }
        Ok(self.counts)
    }

    fn count_streak(&mut self, (day, rows): (Day, u64)) {
        if rows > 0 {
            *self.counts.rows_by_day.entry(day.0).or_default() += rows;
        }
        if rows > 0 && day <= self.last_day {
            self.first_day = self.first_day.max(day.window_start(self.options.horizon_days));
        }
    }

    fn flush(&mut self) -> Result<(), BuildError> {
        let Some(runs) = self.runs else { return Ok(()) };
        self.visits.drain_into(&runs.visits, &self.names.tenants).map_err(BuildError::Write)
    }
}
