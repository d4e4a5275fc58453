//! The reference workload: builds of its earlier days, the events of its later ones, and brute force.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use arrow_array::{
    cast::AsArray,
    types::{Int64Type, TimestampMillisecondType},
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;
use sparse_index_build::{Options, build};
use sparse_index_core::{EventTime, raw::RawEvent};
use sparse_index_ingest::{Excluded, find_local};
use sparse_index_testkit::{AS_OF, LiveIndex, Memory, START, ask, generation_id};

pub const LARGEST_TENANT: &str = "10000";
const CHECKED_DAYS: usize = 3;

pub struct Lake {
    /// A folder for each day, oldest first.
    days: Vec<PathBuf>,
}

impl Lake {
    pub fn open(path: &Path) -> Result<Lake> {
        let entries =
            fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))?;
        let mut days = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        days.sort();
        let is_reference = days.last().is_some_and(|last| last.ends_with(format!("dt={AS_OF}")));
        ensure!(is_reference && days.len() > CHECKED_DAYS, "{} is not a lake", path.display());
        Ok(Lake { days })
    }

    pub fn days(&self) -> usize {
        self.days.len()
    }

    /// A store with a generation of all but the last `days`.
    pub async fn build_without_last(&self, days: usize) -> Result<Memory> {
        let inputs = find_local(&self.days[..self.days.len() - days], None, &Excluded::default())?;
        let (folder, memory) = (tempfile::tempdir()?, Memory::default());
        let built = build(&inputs, &Options::default(), generation_id(1), folder.path(), &|_| ())?;
        let generations = memory.store().generations;
        sparse_index_update::activation::upload(&*generations, &built.manifest, folder.path())
            .await?;
        Ok(memory)
    }

    /// The events of the tenants that are `wanted`, in order of time.
    pub fn last_days(&self, days: usize, wanted: impl Fn(&str) -> bool) -> Result<Vec<RawEvent>> {
        let days = (0..days).rev().map(|ago| self.day(ago, &wanted));
        Ok(days.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn day(&self, ago: usize, wanted: impl Fn(&str) -> bool) -> Result<Vec<RawEvent>> {
        let file = File::open(self.days[self.days.len() - 1 - ago].join("part-0.parquet"))?;
        let mut events = Vec::new();
        for batch in ParquetRecordBatchReaderBuilder::try_new(file)?.build()? {
            let batch = batch?;
            let column = |name| batch.column_by_name(name).context("a column is missing");
            let tenants = column("advertiser_id")?.as_primitive::<Int64Type>();
            let users = column("user_id")?.as_string::<i32>();
            let names = column("event_name")?.as_string::<i32>();
            let times = column("event_time")?.as_primitive::<TimestampMillisecondType>();
            let rows = (0..batch.num_rows()).map(|row| (row, tenants.value(row).to_string()));
            events.extend(rows.filter(|(_, tenant)| wanted(tenant)).map(|(row, tenant)| {
                RawEvent {
                    details: None,
                    tenant,
                    user: users.value(row).to_owned(),
                    name: names.value(row).to_owned(),
                    time: EventTime::Instant(times.value(row) / 1_000),
                    arrived: Some(START),
                }
            }));
        }
        Ok(events)
    }

    /// Compares each wanted tenant's users of each event, over the last days, with the lake.
    pub async fn check(&self, index: &LiveIndex, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut expected = BTreeMap::<String, BTreeMap<String, BTreeSet<String>>>::new();
        for RawEvent { tenant, user, name, .. } in self.last_days(CHECKED_DAYS, wanted)? {
            expected.entry(tenant).or_default().entry(name).or_default().insert(user);
        }
        let reader = index.reader();
        for (tenant, events) in expected {
            let request = json!({"op": "events", "tenant": tenant, "days": CHECKED_DAYS});
            let response = ask(&reader, &request).await;
            let found = response["results"][0]["events"].as_array().context("no events")?;
            let is_found = |(name, users): (_, &BTreeSet<_>)| {
                found.contains(&json!({"event": name, "users": users.len()}))
            };
            ensure!(
                found.len() == events.len() && events.iter().all(is_found),
                "wrong: {response}"
            );
        }
        Ok(())
    }
}
