//! What the needed columns of a batch mean.

use sparse_index_core::{
    Amount, Day, Identity, erased::Erased, layers::timelines::format::Details,
};
use sparse_index_ingest::{
    Role,
    cells::{Cell, Flaw, IdColumn},
};

pub(crate) struct Decoded<'a> {
    pub tenants: Vec<Cell<u32>>,
    pub users: IdColumn<'a>,
    pub events: Vec<Cell<u32>>,
    pub days: Vec<Cell<Day>>,
    /// Each of these is empty without such a column.
    pub values: Vec<Cell<Option<Amount>>>,
    pub orders: Vec<Cell<Option<i64>>>,
    pub ids: Vec<Cell<Identity>>,
    pub properties: Vec<Vec<Cell<u32>>>,
}

impl Decoded<'_> {
    /// Takes the day from each row that has a flawed detail, so that the loop over good rows need
    /// not know of those.
    pub fn checked(mut self) -> Self {
        fn spoil<T>(days: &mut [Cell<Day>], cells: &[Cell<T>]) {
            for (day, cell) in days.iter_mut().zip(cells) {
                if let (Ok(_), Some(flaw)) = (&day, flaw_of(Some(cell))) {
                    *day = Err(flaw);
                }
            }
        }
        spoil(&mut self.days, &self.values);
        spoil(&mut self.days, &self.orders);
        spoil(&mut self.days, &self.ids);
        self.properties.iter().for_each(|cells| spoil(&mut self.days, cells));
        self
    }

    /// Takes the day from each row of an erased user, and says which those are.
    pub fn erase(&mut self, tenants: &IdColumn<'_>, erased: &Erased) -> Vec<bool> {
        let is_erased = |(row, day): (usize, &mut Cell<Day>)| {
            let key = tenants.get(row).ok().zip(self.users.get(row).ok());
            let is_erased = key.is_some_and(|(tenant, user)| erased.has(tenant, user));
            *day = if is_erased { Err(Flaw::Null) } else { *day };
            is_erased
        };
        self.days.iter_mut().enumerate().map(is_erased).collect()
    }

    /// The tenant, user, event and day of a row that has all four.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Option<(u32, &str, u32, Day)> {
        let (tenant, event) = (self.tenants[row].ok()?, self.events[row].ok()?);
        Some((tenant, self.users.get(row).ok()?, event, self.days[row].ok()?))
    }

    /// Fills in the rest of such a row.
    #[inline]
    pub fn details(&self, row: usize, details: &mut Details) {
        fn cell<T: Copy + Default>(cells: &[Cell<T>], row: usize) -> T {
            cells.get(row).and_then(|cell| cell.ok()).unwrap_or_default()
        }
        (details.value, details.order) = (cell(&self.values, row), cell(&self.orders, row));
        details.id = cell(&self.ids, row);
        details
            .properties
            .iter_mut()
            .zip(&self.properties)
            .for_each(|(own, all)| *own = cell(all, row));
    }

    /// Out of line, so that the loop over good rows does not carry flaws along.
    #[inline(never)]
    pub fn flaws(&self, row: usize) -> Vec<(Role, Flaw)> {
        let properties = (0..).zip(&self.properties);
        let details = [
            (Role::Value, flaw_of(self.values.get(row))),
            (Role::Order, flaw_of(self.orders.get(row))),
            (Role::Id, flaw_of(self.ids.get(row))),
        ];
        let details = Vec::from_iter(
            details
                .into_iter()
                .chain(properties.map(|(at, it)| (Role::Property(at), flaw_of(it.get(row))))),
        );
        let time = self.days[row].err().filter(|&flaw| details.iter().all(|it| it.1 != Some(flaw)));
        let needed =
            [self.tenants[row].err(), self.users.get(row).err(), self.events[row].err(), time];
        let all = Role::NEEDED.into_iter().zip(needed).chain(details);
        all.filter_map(|(role, flaw)| Some((role, flaw?))).collect()
    }
}

/// An empty detail is no flaw.
#[inline]
fn flaw_of<T>(cell: Option<&Cell<T>>) -> Option<Flaw> {
    cell?.as_ref().err().copied().filter(|&flaw| flaw != Flaw::Null)
}
