//! Gives a generation repeats and paths.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    fs,
};

use sparse_index_core::{
    Amount, Day, Tally, Values,
    layers::{paths::PathTally, repeats},
    limits::MAX_PATH_EVENTS,
    manifest::Extras,
};
use sparse_index_generation::{PathsWriter, SetsWriter};

use crate::Build;

/// A user's events by position in the sorted names, in order of day and name.
type Journey = Vec<(Day, u32)>;

impl Build {
    /// Counts events up to twice, and keeps paths of up to `length` events for the horizon. Each
    /// event is worth 1.
    pub fn with_extras(mut self, length: usize) -> Build {
        let summary = self.manifest.summary.clone();
        let names = Vec::from_iter(BTreeSet::from_iter(self.events.iter().map(|it| &it.name)));
        let mut tenants = BTreeMap::<&str, BTreeMap<&str, Journey>>::new();
        for event in self.events.iter().filter(|event| event.day >= summary.first_day()) {
            let journey = tenants.entry(&event.tenant).or_default().entry(&event.user).or_default();
            journey.push((event.day, names.binary_search(&&event.name).unwrap() as u32));
            journey.sort_unstable();
        }

        let scratch = tempfile::tempdir().unwrap();
        let mut repeats = SetsWriter::for_repeats(scratch.path());
        let mut paths = PathsWriter::new(scratch.path(), names.iter().collect());
        for (tenant, users) in tenants {
            let (mut counted, mut walked) =
                (Tally::default(), PathTally::new(length, MAX_PATH_EVENTS));
            for journey in users.values() {
                add_repeats(&mut counted, journey.clone(), &names);
                add_path(&mut walked, journey);
            }
            repeats.push(tenant, &counted.finish().unwrap()).unwrap();
            let rows = walked.rows().into_iter().map(|row| (summary.horizon_days, row));
            paths.push(tenant, rows).unwrap();
        }

        let ((repeats, mut totals), (paths, more)) =
            (repeats.finish().unwrap(), paths.finish().unwrap());
        totals += more;
        for file in repeats.iter().chain(&paths) {
            let content = fs::read(scratch.path().join(&file.path)).unwrap();
            self.files.insert(file.path.clone(), content.into());
        }
        (self.manifest.repeats, self.manifest.paths) = (repeats, paths);
        self.manifest.summary.extras = Some(Extras {
            built_by: summary.generation,
            as_of: summary.as_of,
            horizon_days: summary.horizon_days,
            count_up_to: 2,
            path_windows: vec![summary.horizon_days],
            has_values: true,
            totals,
        });
        self
    }
}

fn add_repeats(tally: &mut Tally, mut journey: Journey, names: &[&String]) {
    journey.sort_unstable_by_key(|&(day, event)| (event, Reverse(day)));
    let latest = journey.chunk_by(|a, b| a.1 == b.1).flat_map(|same| same.iter().zip(1..=2));
    let state = latest.map(|(&(day, event), times)| {
        (tally.event_id(&repeats::label(names[event as usize], times)), day)
    });
    let mut state: Vec<_> = state.collect();
    tally.add_user(&mut state);
}

fn add_path(tally: &mut PathTally, journey: &Journey) {
    let (mut path, mut values) = (Vec::new(), Values::default());
    for &(_, event) in journey {
        path.push(event);
        values += "1".parse::<Amount>().unwrap().into();
    }
    tally.add_path(&path, values);
    tally.add_set(&mut path, 2, values);
}
