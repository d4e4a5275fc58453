//! What the needed columns of a batch mean.

use sparse_index_core::{Amount, Day};
use sparse_index_ingest::cells::{Cell, Flaw, IdColumn};

pub(super) struct Decoded<'a> {
    pub tenants: Vec<Cell<u32>>,
    pub users: IdColumn<'a>,
    pub events: Vec<Cell<u32>>,
    pub days: Vec<Cell<Day>>,
    /// Empty without such a column.
    pub values: Vec<Cell<Option<Amount>>>,
    pub orders: Vec<Cell<Option<i64>>>,
}

impl Decoded<'_> {
    /// Takes the day from each row whose value or order is flawed, so that the loop over good rows
    /// need not know of those.
    pub fn checked(mut self) -> Self {
        let in_values = self.values.iter().map(|value| value.err()).enumerate();
        let in_orders = self.orders.iter().map(|order| order.err()).enumerate();
        for (row, flaw) in in_values.chain(in_orders) {
            self.days[row] = self.days[row].and_then(|day| flaw.map_or(Ok(day), Err));
        }
        self
    }

    /// The tenant, user, event and day of a row that has all four.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Option<(u32, &str, u32, Day)> {
        let (tenant, event) = (self.tenants[row].ok()?, self.events[row].ok()?);
        Some((tenant, self.users.get(row).ok()?, event, self.days[row].ok()?))
    }

    pub fn value(&self, row: usize) -> Option<Amount> {
        self.values.get(row)?.ok()?
    }

    pub fn order(&self, row: usize) -> Option<i64> {
        self.orders.get(row)?.ok()?
    }

    /// By role. Out of line, so that the loop over good rows does not carry flaws along.
    #[inline(never)]
    pub fn flaws(&self, row: usize) -> [Option<Flaw>; 6] {
        let value = self.values.get(row).and_then(|value| value.err());
        let order = self.orders.get(row).and_then(|order| order.err());
        let time = self.days[row].err().filter(|&flaw| ![value, order].contains(&Some(flaw)));
        [
            self.tenants[row].err(),
            self.users.get(row).err(),
            self.events[row].err(),
            time,
            value,
            order,
        ]
    }
}
