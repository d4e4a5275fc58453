use std::{collections::BTreeMap, mem};

use arrow_array::{Decimal128Array, Int32Array, Int64Array, RecordBatch, StringArray};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use sparse_index_core::{
    Amount, Values,
    layers::paths::{Group, Trie, TrieBuilder},
    limits::MAX_PATH_WINDOWS,
};

use super::{AMOUNT_TYPE, AMOUNTS, KINDS};
use crate::typed::{List, Result, column, typed};

/// Reads one file of `paths/` and hands over each tenant with its windows, in the file's order.
///
/// A tenant's rows may come in any order.
pub fn read_paths(
    file: Bytes,
    mut each_tenant: impl FnMut(String, BTreeMap<u16, Trie>) -> Result<()>,
) -> Result<()> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?.build()?;
    let mut finish = |tenant: Option<String>, windows: BTreeMap<u16, TrieBuilder>| {
        let Some(tenant) = tenant else { return Ok(()) };
        let tries = windows.into_iter().map(|(days, rows)| rows.finish().map(|trie| (days, trie)));
        let tries: std::result::Result<_, _> = tries.collect();
        let tries = tries.map_err(|error| format!("tenant {tenant:?}: {error}"))?;
        each_tenant(tenant, tries)
    };
    let (mut current, mut windows) = (None, BTreeMap::new());
    for batch in reader {
        let batch = batch?;
        let tenants: &StringArray = typed("tenant", column(&batch, "tenant")?)?;
        let days: &Int32Array = typed("window_days", column(&batch, "window_days")?)?;
        let kinds: &StringArray = typed("kind", column(&batch, "kind")?)?;
        let events = List::<StringArray>::new(&batch, "events")?;
        let groups = Groups::new(&batch)?;
        for row in 0..batch.num_rows() {
            if current.as_deref() != Some(tenants.value(row)) {
                finish(current.replace(tenants.value(row).to_owned()), mem::take(&mut windows))?;
            }
            let kind = KINDS.iter().find(|(_, name)| *name == kinds.value(row));
            let &(kind, _) = kind.ok_or("a row's `kind` is not whole, cut or set")?;
            let names = events.range(row).map(|at| events.values.value(at));
            let window = windows.entry(u16::try_from(days.value(row))?).or_default();
            window.add(kind, names, groups.get(row)?)?;
            if windows.len() > MAX_PATH_WINDOWS {
                return Err("a tenant has too many windows".into());
            }
        }
    }
    finish(current, windows)
}

struct Groups<'a> {
    users: &'a Int64Array,
    counts: &'a Int64Array,
    amounts: [&'a Decimal128Array; 3],
}

impl<'a> Groups<'a> {
    fn new(batch: &'a RecordBatch) -> Result<Groups<'a>> {
        let [sum, min, max] = AMOUNTS.map(|name| -> Result<&Decimal128Array> {
            let amounts = column(batch, name)?;
            if *amounts.data_type() != AMOUNT_TYPE {
                return Err(format!("the column `{name}` is not a {AMOUNT_TYPE}").into());
            }
            typed(name, amounts)
        });
        Ok(Groups {
            users: typed("users", column(batch, "users")?)?,
            counts: typed("value_count", column(batch, "value_count")?)?,
            amounts: [sum?, min?, max?],
        })
    }

    fn get(&self, row: usize) -> Result<Group> {
        let [sum, min, max] = self.amounts.map(|amounts| Amount(amounts.value(row)));
        let values = match u64::try_from(self.counts.value(row))? {
            0 => Values::default(),
            count => Values { count, sum, range: Some((min, max)) },
        };
        Ok(Group { users: self.users.value(row).try_into()?, values })
    }
}
