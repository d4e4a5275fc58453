use std::{path::Path, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use sparse_index_core::TimestampSchema;
use sparse_index_sql::syntax::quoted;

use crate::{
    Definition, Error, FileProblem, Lake, TableName,
    file::{Contents, Header, Partition},
    filter::{Filter, Filters},
    key::KeyType,
    lake::list_partitions,
    segment::{self, Id, Searchable},
};

/// An index in memory: which partitions hold a key, and which of the others a query may skip.
#[derive(Debug)]
pub struct PartitionIndex {
    header: Header,
    segments: Arc<[Searchable]>,
    /// The ids that are in use, ascending.
    live: Vec<Id>,
    /// For each of those, its place among the header's partitions.
    places: Vec<usize>,
    filters: Filters,
}

/// The answer to a look-up. Partitions are given by their paths, in order.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Found<'a> {
    /// The index's table.
    #[schemars(with = "String")]
    pub table: &'a TableName,
    /// Its key column.
    pub key: &'a str,
    /// Those that held one of the keys when they were read.
    pub partitions: Vec<&'a str>,
    /// Those that may hold any key by now.
    pub unsealed: Vec<&'a str>,
    /// Partitions that were made after this time are in neither list.
    #[schemars(with = "TimestampSchema")]
    pub listed_at: Timestamp,
}

impl PartitionIndex {
    /// Reads and checks the file at `path`.
    pub fn open(path: &Path) -> Result<PartitionIndex, Error> {
        let Contents { header, segments } = Contents::read(path)?;
        let segments = segments.into_iter().map(Searchable::new).collect::<Option<_>>();
        let segments =
            segments.ok_or_else(|| FileProblem::Damaged("a key is cut short").at(path))?;
        Ok(PartitionIndex::new(header, segments))
    }

    fn new(header: Header, segments: Arc<[Searchable]>) -> PartitionIndex {
        let ids = header.partitions.iter().zip(0..).filter_map(|(it, place)| Some((it.id?, place)));
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        let (live, places) = ids.into_iter().unzip();
        let partitions = header.partitions.iter().map(|it| (&*it.path, header.is_settled(it)));
        let filters = Filters::new(&Vec::from_iter(partitions));
        PartitionIndex { header, segments, live, places, filters }
    }

    /// The index of `lake` as it is now: a partition whose files are not the ones that were read is
    /// unsealed. This lists the lake and opens no file.
    ///
    /// Files are told apart by name, size and time, and never by being newer than the index. A file
    /// that was moved keeps its time, and S3 dates an upload in parts by its start.
    pub fn checked_against(&self, lake: &dyn Lake) -> Result<PartitionIndex, Error> {
        let listed = list_partitions(lake).map_err(|problem| self.definition().error(problem))?;
        let known: HashMap<_, _> = self.header.partitions.iter().map(|it| (&it.path, it)).collect();
        let partitions = listed.into_iter().map(|partition| {
            let (fingerprint, changed_at) = (partition.fingerprint(), partition.modified());
            match known.get(&partition.path) {
                Some(&read) if read.fingerprint == fingerprint => read.clone(),
                _ => Partition { path: partition.path, id: None, fingerprint, changed_at },
            }
        });
        let (definition, partitions) = (self.definition().clone(), partitions.collect());
        let header = Header { definition, partitions, ..self.header };
        Ok(PartitionIndex::new(header, self.segments.clone()))
    }

    /// What it is of.
    pub fn definition(&self) -> &Definition {
        &self.header.definition
    }

    /// It knows every file that the lake had at this time.
    pub fn listed_at(&self) -> Timestamp {
        self.header.listed_at
    }

    /// Where the rows with any of `values` are.
    pub fn lookup<'v>(
        &self,
        values: impl IntoIterator<Item = &'v str>,
    ) -> Result<Found<'_>, Error> {
        let key = |value| {
            self.key_type().parse(value).ok_or_else(|| {
                let key = &self.definition().key;
                Error::Invalid(format!("{value:?} is not a 64-bit integer, as each {key} is"))
            })
        };
        let keys = values.into_iter().map(key).collect::<Result<Vec<_>, _>>()?;
        let paths = |places: &[usize]| places.iter().map(|&place| self.path(place)).collect();
        Ok(Found {
            table: &self.definition().table,
            key: &self.definition().key,
            partitions: paths(&self.holders(&keys)),
            unsealed: paths(self.filters.unsealed()),
            listed_at: self.listed_at(),
        })
    }

    pub(crate) fn key_type(&self) -> KeyType {
        self.header.key_type
    }

    pub(crate) fn partition_count(&self) -> usize {
        self.header.partitions.len()
    }

    /// The key and the partition columns, as SQL. A filter is right only if the engine shows them
    /// as they are stored.
    pub(crate) fn columns(&self) -> String {
        let key = quoted(&self.definition().key);
        Vec::from_iter([&*key].into_iter().chain(self.filters.columns())).join(", ")
    }

    /// A condition that every row with one of `keys` passes, if there is one that prunes.
    pub(crate) fn filter<'k>(&self, keys: impl IntoIterator<Item = &'k Vec<u8>>) -> Option<Filter> {
        self.filters.keeping(&self.holders(keys))
    }

    fn holders<'k>(&self, keys: impl IntoIterator<Item = &'k Vec<u8>>) -> Vec<usize> {
        let mut places = Vec::new();
        let tidy = |places: &mut Vec<usize>| {
            places.sort_unstable();
            places.dedup();
        };
        for key in keys {
            for run in self.segments.iter().flat_map(|segment| segment.get(key)) {
                places.extend_from_slice(&self.places[segment::positions(&self.live, &run)]);
            }
            if places.len() > 2 * self.places.len() {
                tidy(&mut places);
            }
        }
        tidy(&mut places);
        places
    }

    fn path(&self, place: usize) -> &str {
        &self.header.partitions[place].path
    }
}
