//! Numbers for tenants, event names and the values of properties, shared by all threads.

use std::sync::{Arc, Mutex};

use arrow_array::{Array, ArrayRef, cast::AsArray, types::Int64Type};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType};
use foldhash::HashMap;
use sparse_index_core::lock;
use sparse_index_ingest::{
    Role, Rules,
    cells::{Cell, Flaw, IdColumn, each, id_text},
    quote,
};

use crate::BuildError;

/// Past these, the column is almost surely the wrong one, and memory would grow with the rows.
const MAX_TENANTS: usize = 5_000_000;
const MAX_EVENT_NAMES: usize = 2_000_000;
const MAX_PROPERTY_VALUES: usize = 2_000_000;

/// The tenants, the events, and the values of each property.
pub(crate) type NameLists = Vec<Vec<Arc<str>>>;

pub(crate) struct Names {
    pub tenants: Interner,
    pub events: Interner,
    pub properties: Vec<Interner>,
}

impl Names {
    pub fn new(properties: &[&str]) -> Names {
        let interner = |what, limit, flag| Interner { what, limit, flag, table: Mutex::default() };
        let of_property = |name: &&str| {
            let values =
                interner(format!("values of {}", quote(name)), MAX_PROPERTY_VALUES, "--property");
            // So that no value is 0, both as an id and as a rank.
            values.intern("");
            values
        };
        Names {
            tenants: interner("tenants".to_owned(), MAX_TENANTS, "--tenant-column"),
            events: interner("event names".to_owned(), MAX_EVENT_NAMES, "--event-column"),
            properties: properties.iter().map(of_property).collect(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &Interner> {
        [&self.tenants, &self.events].into_iter().chain(&self.properties)
    }

    /// Those of each kind, by id.
    pub fn lists(&self) -> NameLists {
        self.all().map(|it| lock(&it.table).names.clone()).collect()
    }

    /// Numbers any that are new, in order.
    pub fn extend(&self, lists: &NameLists) {
        for (interner, list) in self.all().zip(lists) {
            list.iter().for_each(|name| _ = interner.intern(name));
        }
    }

    pub fn check_limits(&self) -> Result<(), BuildError> {
        self.all().try_for_each(|&Interner { ref what, limit, flag, ref table }| {
            match lock(table).names.len() <= limit {
                true => Ok(()),
                false => Err(BuildError::TooManyNames { what: what.clone(), limit, flag }),
            }
        })
    }
}

pub(crate) struct Interner {
    what: String,
    limit: usize,
    flag: &'static str,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    ids: HashMap<Arc<str>, u32>,
    names: Vec<Arc<str>>,
}

impl Interner {
    pub fn intern(&self, name: &str) -> (Arc<str>, u32) {
        let table = &mut *lock(&self.table);
        if let Some((name, &id)) = table.ids.get_key_value(name) {
            return (name.clone(), id);
        }
        let (name, id) = (Arc::<str>::from(name), table.names.len() as u32);
        table.ids.insert(name.clone(), id);
        table.names.push(name.clone());
        (name, id)
    }

    pub fn len(&self) -> usize {
        lock(&self.table).names.len()
    }

    /// The given ids with their names, in order of name.
    pub fn sorted(&self, ids: impl Iterator<Item = u32>) -> Vec<(Arc<str>, u32)> {
        let table = lock(&self.table);
        let mut named: Vec<_> = ids.map(|id| (table.names[id as usize].clone(), id)).collect();
        drop(table);
        named.sort_unstable();
        named
    }

    /// All ids with their names, in order of name.
    pub fn into_sorted(self) -> Vec<(Arc<str>, u32)> {
        let count = self.len() as u32;
        self.sorted(0..count)
    }
}

/// One thread's way to an [`Interner`], which takes no lock for a name that it has met.
pub(super) struct NameCache<'a> {
    shared: &'a Interner,
    role: Role,
    by_text: HashMap<Arc<str>, u32>,
    by_integer: HashMap<i64, Cell<u32>>,
    /// By their lowest bits. Ids are mostly dense, so these seldom displace each other.
    recent_integers: Vec<Option<(i64, u32)>>,
}

/// Keeps each thread's cache small when there are millions of names.
const MAX_CACHED: usize = 200_000;
const RECENT_SLOTS: usize = 256;
const RECENT_INTEGERS: usize = 16_384;

impl<'a> NameCache<'a> {
    pub fn new(shared: &'a Interner, role: Role) -> NameCache<'a> {
        let (by_text, by_integer) = Default::default();
        NameCache {
            shared,
            role,
            by_text,
            by_integer,
            recent_integers: vec![None; RECENT_INTEGERS],
        }
    }

    /// The number of each cell's name.
    pub fn ids(&mut self, column: &ArrayRef, rules: &Rules) -> Result<Vec<Cell<u32>>, ArrowError> {
        if self.by_text.len() + self.by_integer.len() > MAX_CACHED {
            *self = NameCache::new(self.shared, self.role);
        }
        if column.data_type().is_signed_integer() {
            let integers = cast(column, &DataType::Int64)?;
            return Ok(each(integers.as_primitive::<Int64Type>(), |integer| {
                self.integer(integer, rules)
            }));
        }
        let texts = IdColumn::new(column, self.role, rules)?;
        // A few names make up most rows, and comparing fingerprints is cheaper than hashing text.
        let mut recent = [(u128::MAX, Err(Flaw::Null)); RECENT_SLOTS];
        let mut ids = vec![Err(Flaw::Null); column.len()];
        for (row, (id, &fingerprint)) in ids.iter_mut().zip(texts.fingerprints()).enumerate() {
            let slot = &mut recent[slot_of(fingerprint)];
            if texts.is_null(row) {
                *id = texts.get(row).and(Err(Flaw::Null));
                continue;
            }
            if slot.0 != fingerprint {
                *slot = (fingerprint, texts.get(row).map(|name| self.text(name)));
            }
            *id = slot.1;
        }
        Ok(ids)
    }

    fn text(&mut self, name: &str) -> u32 {
        if let Some(&id) = self.by_text.get(name) {
            return id;
        }
        let (name, id) = self.shared.intern(name);
        self.by_text.insert(name, id);
        id
    }

    #[inline]
    fn integer(&mut self, integer: i64, rules: &Rules) -> Cell<u32> {
        match self.recent_integers[integer as usize % RECENT_INTEGERS] {
            Some((recent, id)) if recent == integer => Ok(id),
            _ => self.other_integer(integer, rules),
        }
    }

    #[inline(never)]
    fn other_integer(&mut self, integer: i64, rules: &Rules) -> Cell<u32> {
        let id = (*self.by_integer.entry(integer).or_insert_with(|| {
            let name = integer.to_string();
            Ok(self.shared.intern(id_text(&name, self.role, rules)?).1)
        }))?;
        self.recent_integers[integer as usize % RECENT_INTEGERS] = Some((integer, id));
        Ok(id)
    }
}

fn slot_of(fingerprint: u128) -> usize {
    let folded = fingerprint as u64 ^ (fingerprint >> 64) as u64;
    (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - RECENT_SLOTS.ilog2())) as usize
}
