//! Records the names and kinds of a build's columns, which SQL needs.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};
use sparse_index_core::{Day, input_columns::InputColumns};
use sparse_index_ingest::{Batch, ChosenColumns, InputFile, Role};

use crate::{Built, Options};

/// The names go into the pointer, which may have 4 KB.
const MAX_NAMES_BYTES: usize = 800;

/// What the rows of one input were like.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// The numbers of the days of all rows, whether or not they count.
    days: BTreeSet<i32>,
    /// The positions, among [`InputColumns::all`] less the tenant, of those that were not integers.
    texts: BTreeSet<usize>,
    has_text_tenants: bool,
    has_times: bool,
}

impl Seen {
    pub fn add_batch(&mut self, batch: &Batch<'_>, days: impl Iterator<Item = Day>, width: usize) {
        let is_text = |role| !batch.columns[role].data_type().is_integer();
        let properties = (0..u8::MAX).take(width).map(Role::Property);
        let roles = [Role::User, Role::Event, Role::Time].into_iter().chain(properties);
        self.texts.extend(roles.enumerate().filter_map(|(at, role)| is_text(role).then_some(at)));
        self.has_text_tenants |= is_text(Role::Tenant);
        self.has_times |= *batch.columns[Role::Time].data_type() != DataType::Date32;
        self.days.extend(days.map(|day| day.0));
    }

    pub fn add(&mut self, other: &Seen) {
        self.days.extend(&other.days);
        self.texts.extend(&other.texts);
        self.has_text_tenants |= other.has_text_tenants;
        self.has_times |= other.has_times;
    }
}

/// The Hive folders of each input, with their values.
#[derive(Default)]
pub(crate) struct Folders(Vec<Vec<(String, String)>>);

impl Folders {
    pub fn of(inputs: &[InputFile]) -> Folders {
        Folders(inputs.iter().map(InputFile::hive_columns).collect())
    }

    /// `seen` is by the input's position, and `has_times` if some single event had a time of day.
    pub fn record(
        &self,
        mut seen: BTreeMap<usize, Seen>,
        has_times: bool,
        options: &Options,
        built: &mut Built,
    ) {
        let earlier = options.base.as_ref().map(|it| it.manifest.summary.input_columns.clone());
        // The base's waiting events come after the inputs, and are recorded already.
        seen.retain(|&position, _| position < self.0.len() || earlier.is_none());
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
        let properties: Vec<_> = (0..u8::MAX).map_while(column_of).collect();
        let others = [&user, &event, &time].into_iter().chain(&properties).enumerate();
        let others = others.filter(|&(at, name)| !all.texts.contains(&at) && *name != time);
        let integers = tenant.iter().filter(|_| !all.has_text_tenants);
        let integers = integers.chain(others.map(|(_, name)| name)).cloned().collect();

        let mut days = self.of_days(seen);
        days.extend(
            (are_dates || !all.has_times).then(|| time.clone()).filter(|it| !days.contains(it)),
        );
        // Of a table, the files before the horizon were never opened.
        let earliest = all.days.first().map(|&day| Day(day)).filter(|day| {
            options.snapshots.is_empty() && day.date().is_some_and(|it| it.year() >= 0)
        });
        InputColumns { tenant, user, event, time, properties, integers, days, earliest }
    }

    /// The folders whose value is the day of every row in them.
    fn of_days(&self, seen: &BTreeMap<usize, Seen>) -> Vec<String> {
        let of_one = |(&position, own): (&usize, &Seen)| {
            let is_its_day = |value: &str| own.days.iter().all(|&it| Day(it).to_string() == value);
            let folders = self.0.get(position).into_iter().flatten();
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
