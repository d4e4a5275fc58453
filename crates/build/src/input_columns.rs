//! Records the names and kinds of a build's columns, which SQL needs.

use std::{collections::BTreeMap, path::Path};

use sparse_index_core::{
    input_columns::{Attribute, InputColumns},
    ledger::Stamp,
};
use sparse_index_ingest::{ChosenColumns, InputFile, Role};

use crate::{BuildError, Built, Options, ledger, seen::Seen};

/// The names go into the pointer, which may have 4 KB.
const MAX_NAMES_BYTES: usize = 800;

/// What the listing said of each input.
#[derive(Default)]
pub(crate) struct Listing {
    /// The Hive folders, with their values.
    folders: Vec<Vec<(String, String)>>,
    stamps: Vec<Option<Stamp>>,
}

impl Listing {
    pub fn of(inputs: &[InputFile]) -> Listing {
        let folders = inputs.iter().map(InputFile::hive_columns).collect();
        Listing { folders, stamps: inputs.iter().map(InputFile::stamp).collect() }
    }

    /// `seen` is by the input's position, and `has_times` if some single event had a time of day.
    pub fn record(
        &self,
        mut seen: BTreeMap<usize, Seen>,
        has_times: bool,
        options: &Options,
        folder: &Path,
        built: &mut Built,
    ) -> Result<(), BuildError> {
        let earlier = options.base.as_ref().map(|it| it.manifest.summary.input_columns.clone());
        // The base's waiting events come after the inputs, and are recorded already.
        seen.retain(|&position, _| position < self.folders.len() || earlier.is_none());
        let are_dates = options.needs_single_events() && !has_times;
        let own = built.input.columns.first().map(|it| self.columns(it, &seen, are_dates, options));
        let columns = match (earlier, own) {
            (None, own) => own,
            (Some(Some(earlier)), Some(own)) if !seen.is_empty() => {
                Some(joined(earlier, &own, options.origin.scheduled))
            }
            (Some(earlier), _) => earlier,
        };
        built.manifest.summary.input_columns = columns.filter(|it| {
            let names = it.all().map(|(_, name)| name).chain(it.days.iter().map(|it| &**it));
            names.map(str::len).sum::<usize>() <= MAX_NAMES_BYTES
        });
        ledger::write(&self.stamps, &seen, options, folder, built)
    }

    fn columns(
        &self,
        chosen: &ChosenColumns,
        seen: &BTreeMap<usize, Seen>,
        are_dates: bool,
        options: &Options,
    ) -> InputColumns {
        let mut all = Seen::default();
        seen.values().for_each(|own| all.add(own));
        let ChosenColumns { tenant, user, event, time, .. } = chosen.clone();
        let column_of =
            |at| options.rows.columns(Role::Property(at)).first().map(|&it| it.to_owned());
        let properties = (0..u8::MAX).map_while(column_of).collect();
        let mut days = self.of_days(seen);
        days.extend(
            (are_dates || !all.has_times).then(|| time.clone()).filter(|it| !days.contains(it)),
        );
        // Of a table, the files before the horizon were never opened.
        let earliest = all.rows.days().next().filter(|day| {
            options.snapshots.is_empty() && day.date().is_some_and(|it| it.year() >= 0)
        });
        let integers = Vec::new();
        let mut columns =
            InputColumns { tenant, user, event, time, properties, integers, days, earliest };
        let integers =
            columns.all().filter(|(it, _)| *it != Attribute::Time && !all.texts.contains(it));
        columns.integers = integers.map(|(_, name)| name.to_owned()).collect();
        columns
    }

    /// The folders whose value is the day of every row in them.
    fn of_days(&self, seen: &BTreeMap<usize, Seen>) -> Vec<String> {
        let of_one = |(&position, own): (&usize, &Seen)| {
            let is_its_day = |value: &str| own.rows.days().all(|it| it.to_string() == value);
            let folders = self.folders.get(position).into_iter().flatten();
            Vec::from_iter(folders.filter(|it| is_its_day(&it.1)).map(|it| it.0.clone()))
        };
        let common = |a: Vec<_>, b: Vec<_>| a.into_iter().filter(|it| b.contains(it)).collect();
        seen.iter().map(of_one).reduce(common).unwrap_or_default()
    }
}

/// A fold's events come as text and from no folder, and are still the same table's.
fn joined(mut earlier: InputColumns, own: &InputColumns, is_a_fold: bool) -> InputColumns {
    if !is_a_fold {
        earlier.days.retain(|it| own.days.contains(it));
        earlier.integers.retain(|it| own.integers.contains(it));
    }
    InputColumns { earliest: earlier.earliest.min(own.earliest), ..earlier }
}
