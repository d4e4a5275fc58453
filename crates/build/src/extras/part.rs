//! One range of users: sums their repeats, and their paths in each window.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use sparse_index_core::{
    Day, EventId, Tally, TenantRows, Values, limits::MAX_PATH_EVENTS, paths::PathTally, repeats,
};

use crate::{
    BuildError, Options,
    aggregate::{Journeys, Step, UserKey},
};

/// What all parts share.
pub(super) struct Job<'a> {
    pub journeys: &'a Journeys<'a>,
    /// By rank.
    pub event_names: &'a [Arc<str>],
    pub options: &'a Options,
    pub as_of: Day,
}

/// Some users of one tenant, who may have more in other parts.
pub(super) struct Summed<'a> {
    pub name: &'a str,
    pub repeats: Option<TenantRows>,
    /// One for each window, with events by rank.
    pub windows: Vec<PathTally>,
}

struct OpenTenant<'a> {
    name: &'a str,
    repeats: Tally,
    /// By an event's rank and the number of times.
    label_ids: HashMap<(u32, u8), EventId>,
    windows: Vec<PathTally>,
}

/// Kept from user to user, for their memory.
#[derive(Default)]
struct Scratch {
    state: Vec<(EventId, Day)>,
    path: Vec<EventId>,
}

impl<'a> Job<'a> {
    pub fn sum_part(
        &self,
        start: UserKey<'_>,
        end: Option<UserKey<'_>>,
    ) -> Result<Vec<Summed<'a>>, BuildError> {
        let first_day = self.as_of.window_start(self.options.horizon_days);
        let (mut tenants, mut open) = (Vec::new(), None::<OpenTenant<'a>>);
        let mut scratch = Scratch::default();
        self.journeys.for_each(start, end, |name, steps| {
            if let Some(finished) = open.take_if(|open| open.name != name) {
                tenants.push(finished.finish()?);
            }
            let tenant = open.get_or_insert_with(|| self.open(name));
            steps.retain(|step| step.day >= first_day);
            if self.options.extras.has_repeats() {
                self.add_repeats(tenant, steps, &mut scratch.state);
            }
            self.add_paths(tenant, steps, &mut scratch.path);
            tenant.repeats.check_size().map_err(BuildError::of_tenant(name))
        })?;
        tenants.extend(open.map(OpenTenant::finish).transpose()?);
        Ok(tenants)
    }

    fn open(&self, name: &'a str) -> OpenTenant<'a> {
        let extras = &self.options.extras;
        let window = |_| PathTally::new(extras.max_path_length.into(), MAX_PATH_EVENTS);
        let windows = extras.path_windows.iter().map(window).collect();
        OpenTenant { name, repeats: Tally::default(), label_ids: HashMap::default(), windows }
    }

    /// Doing an event at least `n` times has the day of its `n`-th latest time.
    fn add_repeats(
        &self,
        tenant: &mut OpenTenant<'_>,
        steps: &mut [Step],
        state: &mut Vec<(EventId, Day)>,
    ) {
        steps.sort_unstable_by_key(|step| (step.event, Reverse(step.day)));
        state.clear();
        for same in steps.chunk_by(|a, b| a.event == b.event) {
            for (step, times) in same.iter().zip(1..=self.options.extras.count_up_to) {
                let label = || repeats::label(&self.event_names[step.event as usize], times);
                let id = tenant.label_ids.entry((step.event, times));
                state.push((*id.or_insert_with(|| tenant.repeats.event_id(&label())), step.day));
            }
        }
        tenant.repeats.add_user(state);
    }

    fn add_paths(
        &self,
        tenant: &mut OpenTenant<'_>,
        steps: &mut Vec<Step>,
        path: &mut Vec<EventId>,
    ) {
        steps.retain(|step| step.moment.is_some());
        steps.sort_unstable();
        for (&days, window) in self.options.extras.path_windows.iter().zip(&mut tenant.windows) {
            let (start, mut values) = (self.as_of.window_start(days), Values::default());
            path.clear();
            for step in steps.iter().filter(|step| step.day >= start) {
                path.push(step.event);
                step.value.into_iter().for_each(|value| values += value.into());
            }
            if !path.is_empty() {
                window.add_path(path, values);
                if self.options.has_values() {
                    window.add_set(path, self.options.extras.count_up_to, values);
                }
            }
        }
    }
}

impl<'a> OpenTenant<'a> {
    fn finish(self) -> Result<Summed<'a>, BuildError> {
        let repeats = self.repeats.finish().map_err(BuildError::of_tenant(self.name))?;
        let repeats = (repeats.users() > 0).then_some(repeats);
        Ok(Summed { name: self.name, repeats, windows: self.windows })
    }
}
