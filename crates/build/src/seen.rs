//! What SQL needs to know of each input's rows, noted as they go by.

use std::collections::BTreeSet;

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};
use sparse_index_core::{input_columns::Attribute, ledger::Rows};
use sparse_index_ingest::{Batch, Role, cells::Cell};

use crate::scan::Decoded;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub rows: Rows,
    /// Those that were not integers.
    pub texts: BTreeSet<Attribute>,
    pub has_times: bool,
}

impl Seen {
    /// `is_whole` if none of the batch's rows was skipped.
    pub fn add_batch(&mut self, batch: &Batch<'_>, decoded: &Decoded<'_>, is_whole: bool) {
        fn missing<T>(cells: &[Cell<T>]) -> usize {
            cells.iter().filter(|it| it.is_err()).count()
        }
        let of_skipped = |count: &dyn Fn() -> usize| if is_whole { 0 } else { count() };
        let users = || (0..decoded.days.len()).filter(|&it| decoded.users.get(it).is_err()).count();
        let needed = [
            (Role::Tenant, Attribute::Tenant, of_skipped(&|| missing(&decoded.tenants))),
            (Role::User, Attribute::User, of_skipped(&users)),
            (Role::Event, Attribute::Event, of_skipped(&|| missing(&decoded.events))),
            (Role::Time, Attribute::Time, of_skipped(&|| missing(&decoded.days))),
        ];
        let properties = (0..u8::MAX).zip(&decoded.properties);
        let properties =
            properties.map(|(at, it)| (Role::Property(at), Attribute::Property(at), missing(it)));
        for (role, attribute, missing) in needed.into_iter().chain(properties) {
            let column = &batch.columns[role];
            let is_altered =
                missing != column.logical_null_count() || !batch.verbatim.contains(&role);
            self.rows.altered.extend(is_altered.then_some(attribute));
            self.rows.nulls.extend((missing > 0).then_some(attribute));
            self.texts.extend((!column.data_type().is_integer()).then_some(attribute));
        }
        self.has_times |= *batch.columns[Role::Time].data_type() != DataType::Date32;
        for same in decoded.days.chunk_by(|a, b| a == b) {
            if let Ok(day) = same[0] {
                *self.rows.by_day.entry(day.0).or_default() += same.len() as u64;
            }
        }
    }

    pub fn add(&mut self, other: &Seen) {
        self.rows.add(&other.rows);
        self.texts.extend(&other.texts);
        self.has_times |= other.has_times;
    }
}
