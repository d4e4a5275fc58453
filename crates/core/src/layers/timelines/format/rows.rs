//! Single events, on their way into or out of a segment's blocks.

use std::{io, sync::Arc};

use super::{Block, Column, Encoder, amount, block::UNITS_PER_WHOLE};
use crate::{Amount, Day, EventId, Identity, limits::MAX_PROPERTIES, query::MICROS_PER_DAY};

type Encoded = Vec<(Column, Vec<u8>)>;

/// One event, in a shard's numbers.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// In microseconds since the epoch.
    pub time: i64,
    /// What was done.
    pub event: EventId,
    /// In the index's zone.
    pub day: Day,
    /// Who did it.
    pub user: u32,
    /// Where [`Rows`] has its [`Details`].
    pub details: u32,
}

/// What else an event may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Details {
    /// Its place among events of one time.
    pub order: Option<i64>,
    /// What it was worth.
    pub value: Option<Amount>,
    /// The number of each property's value.
    pub properties: [u32; MAX_PROPERTIES],
    /// Which event it is.
    pub id: Identity,
    /// It equals a row that an earlier build read, and no id says whether they are one.
    pub may_be_a_copy: bool,
}

/// Numbers that take no room after the last that is not 0.
#[derive(Default)]
struct Sparse<T>(Vec<T>);

impl<T: Copy + Default + PartialEq> Sparse<T> {
    #[inline]
    fn set(&mut self, at: usize, number: T) {
        if number != T::default() {
            self.0.resize(at, T::default());
            self.0.push(number);
        }
    }

    #[inline]
    fn get(&self, row: &Row) -> T {
        self.0.get(row.details as usize).copied().unwrap_or_default()
    }

    /// The list for some rows, unless it is blank.
    fn of<'r>(
        &self,
        rows: impl Iterator<Item = &'r Row>,
        number: impl Fn(T) -> i64,
    ) -> Option<Vec<i64>> {
        let list =
            (!self.0.is_empty()).then(|| Vec::from_iter(rows.map(|it| number(self.get(it)))));
        list.filter(|list| list.iter().any(|&number| number != 0))
    }
}

/// The details of some rows, a column each, so that those which no row has cost nothing.
#[derive(Default)]
pub struct Rows {
    count: usize,
    orders: Sparse<i64>,
    /// A position in `amounts`, from 1.
    values: Sparse<u32>,
    amounts: Vec<Amount>,
    ids: Sparse<Identity>,
    copies: Sparse<bool>,
    properties: Vec<Sparse<u32>>,
}

impl Rows {
    /// With so many properties.
    pub fn new(properties: usize) -> Rows {
        Rows { properties: (0..properties).map(|_| Sparse::default()).collect(), ..Rows::default() }
    }

    /// Keeps the details of one more row, and gives its [`Row::details`].
    #[inline]
    pub fn keep(&mut self, details: &Details) -> u32 {
        let at = self.count;
        self.orders.set(at, details.order.map_or(0, |order| order ^ i64::MIN));
        if let Some(value) = details.value {
            self.amounts.push(value);
            self.values.set(at, self.amounts.len() as u32);
        }
        self.ids.set(at, details.id);
        self.copies.set(at, details.may_be_a_copy);
        self.properties.iter_mut().zip(details.properties).for_each(|(all, own)| all.set(at, own));
        self.count += 1;
        at as u32
    }

    /// Those that were kept for `row`.
    pub fn details(&self, row: &Row) -> Details {
        Details {
            order: order_of(self.orders.get(row)),
            value: self.value(self.values.get(row)),
            properties: std::array::from_fn(|at| {
                self.properties.get(at).map_or(0, |it| it.get(row))
            }),
            id: self.ids.get(row),
            may_be_a_copy: self.copies.get(row),
        }
    }

    pub(crate) fn id(&self, row: &Row) -> Identity {
        self.ids.get(row)
    }

    fn value(&self, position: u32) -> Option<Amount> {
        Some(self.amounts[position.checked_sub(1)? as usize])
    }

    /// The number of visits and the blocks of a segment with these `rows`, which are in its order.
    pub fn encode(&self, rows: &[Row], encoder: &mut Encoder) -> io::Result<(u32, Encoded)> {
        let ([mut events, mut days, mut lengths, mut users, mut counts], [mut firsts, mut gaps]) =
            <([Vec<i64>; 5], [Vec<i64>; 2])>::default();
        let mut heads = Vec::new();
        for run in rows.chunk_by(|a, b| (a.event, a.day) == (b.event, b.day)) {
            let (Row { event, day: Day(day), .. }, before, mut user) = (run[0], heads.len(), 0);
            for visit in run.chunk_by(|a, b| self.is_one_visit(a, b)) {
                heads.push(&visit[0]);
                users.push((visit[0].user - std::mem::replace(&mut user, visit[0].user)).into());
                counts.push(visit.len() as i64);
                firsts
                    .push(visit[0].time.wrapping_sub(i64::from(day).wrapping_mul(MICROS_PER_DAY)));
                gaps.extend(visit.windows(2).map(|pair| pair[1].time.wrapping_sub(pair[0].time)));
            }
            events.push(event.into());
            days.push(day.into());
            lengths.push((heads.len() - before) as i64);
        }

        let mut blocks = vec![
            (Column::VISITS, encoder.block([events, days, lengths, users, counts])?),
            (Column::TIMES, encoder.block([firsts, gaps])?),
        ];
        if let Some(has_value) = self.values.of(rows.iter(), |position| (position != 0).into()) {
            let amounts =
                || rows.iter().map(|it| self.value(self.values.get(it)).unwrap_or_default());
            let wholes = amounts().map(|Amount(it)| (it / UNITS_PER_WHOLE) as i64).collect();
            let fractions = amounts().map(|Amount(it)| (it % UNITS_PER_WHOLE) as i64).collect();
            blocks.push((Column::VALUES, encoder.block([has_value, wholes, fractions])?));
        }
        let plain = [
            (Column::ORDERS, self.orders.of(rows.iter(), |order| order)),
            (Column::IDS, self.ids.of(rows.iter(), |id| id.plain().0.cast_signed())),
            (Column::COPIES, self.copies.of(heads.iter().copied(), i64::from)),
        ];
        let properties = self.properties.iter().enumerate();
        let properties = properties
            .map(|(at, it)| (Column::property(at), it.of(heads.iter().copied(), i64::from)));
        for (column, list) in plain.into_iter().chain(properties) {
            blocks
                .extend(list.map(|list| encoder.block([list])).transpose()?.map(|it| (column, it)));
        }
        Ok((heads.len() as u32, blocks))
    }

    #[inline]
    fn is_one_visit(&self, a: &Row, b: &Row) -> bool {
        a.user == b.user
            && self.copies.get(a) == self.copies.get(b)
            && self.properties.iter().all(|property| property.get(a) == property.get(b))
    }

    /// The rows of a segment that has these blocks, in its order.
    pub fn decode(&mut self, blocks: &[(Column, Arc<Block>)]) -> Vec<Row> {
        let mut columns = [&[][..]; Column::COUNT];
        blocks.iter().for_each(|(column, block)| columns[usize::from(column.0)] = block.numbers());
        let lists = |Column(column)| columns[usize::from(column)];
        let number = |column, at: u32| lists(column).first().map_or(0, |it| it.get(at as usize));
        let mut rows = Vec::new();
        let Some(Block::Visits(visits)) = blocks.first().map(|(_, block)| &**block) else {
            return rows;
        };
        for (run, visit) in
            visits.runs.iter().flat_map(|it| it.visits.clone().map(move |at| (it, at)))
        {
            let properties = std::array::from_fn(|at| number(Column::property(at), visit) as u32);
            visits.clock(run.day, lists(Column::TIMES)).each_row(visit, |row, time| {
                let details = self.keep(&Details {
                    order: order_of(number(Column::ORDERS, row)),
                    value: amount(lists(Column::VALUES), row),
                    properties,
                    id: Identity(number(Column::IDS, row).cast_unsigned()),
                    may_be_a_copy: number(Column::COPIES, visit) != 0,
                });
                let user = visits.users[visit as usize];
                rows.push(Row { time, event: run.event, day: run.day, user, details });
            });
        }
        rows
    }
}

fn order_of(stored: i64) -> Option<i64> {
    (stored != 0).then_some(stored ^ i64::MIN)
}
