//! Shows that the index holds, for a plan, the very rows that a table of Trino's does.
//!
//! Trino is asked for the table's files, with their numbers of rows on either side of each of the
//! query's limits on days. The ledger must give the same. Trino's clock and the index's both put a
//! file's rows in order of time, so equal numbers mean equal rows, whatever the zones and roundings.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use sparse_index_core::{
    Day,
    input_columns::Attribute,
    ledger::{Entry, Stamp},
    manifest::{Summary, TableSnapshot},
};

use crate::{
    Plan,
    plan::{DayLimit, Key},
    rows::start_of,
    syntax::quoted,
};

/// Why Trino's rows may not be the index's.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Unproven {
    #[error("the query writes its period in two ways, which Trino may tell apart")]
    TwoPeriods,
    #[error("a name in the query has a double quote in it")]
    QuoteInAName,
    #[error("the index may lack rows of {0}")]
    Uncovered(Day),
    #[error("some input of these days was not plain Parquet or Delta, or lost rows")]
    NotPlain,
    #[error("the build read some cell of {0} otherwise than SQL does, such as '' as a null")]
    Altered(String),
    #[error("the build skipped rows with no {0}; leave them out with IS NOT NULL")]
    Nulls(String),
    #[error("Trino's type for {0} is not that of its files")]
    Type(String),
    #[error("the table has a file or a snapshot that the build did not read")]
    Unread,
    #[error("a file is gone, or Trino puts its rows on other days than the index does")]
    OtherRows,
}

/// Trino's own value for each period, by its first day.
pub type Periods = BTreeMap<Day, Value>;

/// Rows of one input that are alike in which limits they pass, and in their period.
type Group = (Vec<Option<bool>>, Option<Day>);
/// The size of each, by the input's position in the ledger. A table's parts count as the first.
type Census = BTreeMap<usize, BTreeMap<Group, u64>>;

/// What is left to ask Trino, once the ledger has raised no doubt.
pub struct Proof<'a> {
    plan: &'a Plan,
    ledger: &'a [Entry],
    snapshot: Option<&'a TableSnapshot>,
    /// When the build began.
    built: Timestamp,
    /// The limits that Trino may apply. After a last day of times it must count on, or two windows
    /// of equal size that are some hours apart would look alike.
    applied: Vec<&'a DayLimit>,
    /// The others.
    counted: Vec<&'a DayLimit>,
    columns: Vec<(Attribute, &'a str)>,
}

impl<'a> Proof<'a> {
    /// `snapshot` is the one that was read, if the input was a Delta table.
    pub fn new(
        plan: &'a Plan,
        summary: &Summary,
        ledger: &'a [Entry],
        snapshot: Option<&'a TableSnapshot>,
    ) -> Result<Proof<'a>, Unproven> {
        if plan.written.periods.len() > 1 {
            return Err(Unproven::TwoPeriods);
        }
        // The parser does not always print such a name so that Trino reads it alike.
        if plan.written.has_a_quote_in_a_name {
            return Err(Unproven::QuoteInAName);
        }
        let is_read = |&(attribute, _): &(Attribute, &str)| match attribute {
            Attribute::Property(_) => {
                plan.keys.contains(&Key::Value(attribute))
                    || plan.counts.iter().any(|it| it.tests.contains_key(&attribute))
            }
            attribute => attribute != Attribute::Time,
        };
        let (applied, counted) = plan.written.limits.iter().partition(|it| {
            it.is_for_all && (it.is_of_a_folder || it.window.through == Day(i32::MAX))
        });
        let columns = plan.columns.all().filter(is_read).collect();
        let proof = Proof {
            plan,
            ledger,
            snapshot,
            built: summary.generation.started(),
            applied,
            counted,
            columns,
        };
        // A row with no user adds to no count, but may be all that a group has.
        let needs_nulls = |&attribute: &Attribute| match attribute {
            Attribute::Property(_) => false,
            Attribute::User if plan.keys.is_empty() => false,
            _ => plan.counts.iter().any(|it| it.passes(attribute, None)),
        };
        let needing_nulls = Vec::from_iter(proof.columns.iter().map(|it| it.0).filter(needs_nulls));
        let has_rows = |it: &&Entry| it.rows.days().any(|day| plan.filter.window.has(day));
        ledger
            .iter()
            .filter(has_rows)
            .try_for_each(|it| proof.vouch_for(it, summary, &needing_nulls))?;
        Ok(proof)
    }

    fn vouch_for(
        &self,
        entry: &Entry,
        summary: &Summary,
        needing_nulls: &[Attribute],
    ) -> Result<(), Unproven> {
        let is_asked = |day| self.plan.counts.iter().any(|it| it.window.has(day));
        let taken = summary.first_day()..=entry.taken_through;
        if let Some(day) = entry.rows.days().find(|&day| !taken.contains(&day) && is_asked(day)) {
            return Err(Unproven::Uncovered(day));
        }
        if entry.rows.altered.contains(&Attribute::Time) {
            return Err(Unproven::NotPlain);
        }
        for (attribute, name) in &self.columns {
            if entry.rows.altered.contains(attribute) {
                return Err(Unproven::Altered((*name).to_owned()));
            } else if needing_nulls.contains(attribute) && entry.rows.nulls.contains(attribute) {
                return Err(Unproven::Nulls((*name).to_owned()));
            }
        }
        Ok(())
    }

    /// The names of the columns whose values the answer rests on.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let Plan { columns, .. } = self.plan;
        self.columns
            .iter()
            .map(|it| it.1)
            .chain([&*columns.time])
            .chain(columns.days.iter().map(|it| &**it))
    }

    /// What to ask Trino, where the plan is of `query` and `table` has the parts of its name. The
    /// result begins with the query's own columns, and Trino checks the caller's access to them.
    pub fn sql(&self, query: &str, table: &[String]) -> String {
        let origin = match self.snapshot {
            None => vec![
                r#""$path""#.to_owned(),
                r#""$file_size""#.to_owned(),
                r#"CAST(to_unixtime("$file_modified_time") * 1000 AS bigint)"#.to_owned(),
            ],
            Some(_) => Vec::new(),
        };
        let written = &self.plan.written;
        let limits = self.counted.iter().map(|it| it.sql.clone());
        let keys = Vec::from_iter(origin.into_iter().chain(limits).chain(written.periods.clone()));
        let positions = Vec::from_iter((1..=keys.len()).map(|it| it.to_string()));
        let groups = if keys.is_empty() { "()".to_owned() } else { positions.join(", ") };
        let snapshot = self.snapshot.map(|_| current_version(table, self.built));
        let listed =
            Vec::from_iter(keys.into_iter().chain(["count(*)".to_owned()]).chain(snapshot));
        let conditions = Vec::from_iter(self.applied.iter().map(|it| &*it.sql).chain(["true"]));
        let columns = Vec::from_iter(self.columns.iter().map(|it| quoted(it.1)));
        format!(
            "SELECT * FROM (SELECT * FROM (\n{query}\n), (SELECT {} FROM {table}) LIMIT 0)\n\
             RIGHT JOIN (SELECT {} FROM {table} WHERE {} GROUP BY {groups}) ON true",
            columns.join(", "),
            listed.join(", "),
            conditions.join(" AND "),
            table = written.table,
        )
    }

    /// Takes the types and the rows of Trino's answer. A new file that was written after `lately`,
    /// in milliseconds since 1970, is passed over.
    pub fn check(
        &self,
        types: &[&str],
        rows: &[Vec<Value>],
        lately: Option<i64>,
    ) -> Result<Periods, Unproven> {
        let outputs = self.plan.outputs.len();
        for (at, &(attribute, name)) in self.columns.iter().enumerate() {
            let alike: &[_] = if self.plan.is_integer(attribute) {
                &["bigint", "integer", "smallint", "tinyint"]
            } else {
                &["varchar"]
            };
            if !types.get(outputs + at).is_some_and(|it| alike.contains(it)) {
                return Err(Unproven::Type(name.to_owned()));
            }
        }
        let (mut listed, mut periods, files) = (Census::new(), Periods::new(), self.files());
        for row in rows {
            let row = row.get(outputs + self.columns.len()..).and_then(|it| self.listed(it));
            let Listed { origin, group, period, rows } = row.ok_or(Unproven::OtherRows)?;
            let input = match origin {
                Origin::Snapshot(id) => {
                    self.snapshot.filter(|it| id.is_some() && it.snapshot == id).map(|_| 0)
                }
                Origin::File(ref stamp) => files.get(stamp).copied(),
            };
            match (input, origin) {
                _ if rows == 0 => {}
                (Some(input), _) => {
                    if let Some((day, value)) = group.1.zip(period) {
                        periods.insert(day, value.clone());
                    }
                    if listed.entry(input).or_default().insert(group, rows).is_some() {
                        return Err(Unproven::OtherRows);
                    }
                }
                (None, Origin::File(stamp)) if lately.is_some_and(|it| stamp.modified > it) => {}
                (None, _) if self.is_wanted(&group) => return Err(Unproven::Unread),
                (None, _) => {}
            }
        }
        let wanted = |mut census: Census| {
            census.retain(|_, groups| groups.keys().any(|it| self.is_wanted(it)));
            census
        };
        if wanted(listed) == wanted(self.expected()) {
            Ok(periods)
        } else {
            Err(Unproven::OtherRows)
        }
    }

    /// Their positions in the ledger. Some file systems show Trino only whole seconds.
    fn files(&self) -> BTreeMap<Stamp, usize> {
        let files = (0..).zip(self.ledger).filter_map(|(at, it)| Some((it.file.as_ref()?, at)));
        let both = |(file, at): (&Stamp, usize)| {
            [
                (Stamp { modified: file.modified / 1000 * 1000, ..file.clone() }, at),
                (file.clone(), at),
            ]
        };
        files.flat_map(both).collect()
    }

    fn listed<'v>(&self, row: &'v [Value]) -> Option<Listed<'v>> {
        let (origin, rest) = match (self.snapshot, row) {
            (Some(_), [rest @ .., id]) => (Origin::Snapshot(id.as_i64()), rest),
            (None, [path, bytes, modified, rest @ ..]) => (
                Origin::File(Stamp::new(path.as_str()?, bytes.as_u64()?, modified.as_i64()?)),
                rest,
            ),
            _ => return None,
        };
        let (rows, keys) = rest.split_last()?;
        let (limits, period) = keys.split_at_checked(self.counted.len())?;
        let day = period.first().and_then(|it| it.as_str()?.get(..10)?.parse().ok());
        let group = (limits.iter().map(Value::as_bool).collect(), day);
        Some(Listed { origin, group, period: period.first(), rows: rows.as_u64()? })
    }

    fn expected(&self) -> Census {
        let every = self
            .plan
            .keys
            .iter()
            .find_map(|it| if let Key::Period(it) = it { Some(*it) } else { None });
        let mut census = Census::new();
        for (at, entry) in self.ledger.iter().enumerate() {
            let groups = census.entry(if self.snapshot.is_some() { 0 } else { at }).or_default();
            for (day, rows) in entry.rows.by_day.iter().map(|(&day, rows)| (Day(day), rows)) {
                if self.applied.iter().all(|it| it.window.has(day)) {
                    let limits = self.counted.iter().map(|it| Some(it.window.has(day))).collect();
                    *groups.entry((limits, every.map(|it| start_of(it, day)))).or_default() += rows;
                }
            }
        }
        census
    }

    /// Whether its rows pass the query's `WHERE`, as far as days go.
    fn is_wanted(&self, (passed, _): &Group) -> bool {
        self.counted
            .iter()
            .zip(passed)
            .all(|(limit, passed)| !limit.is_for_all || *passed == Some(true))
    }
}

/// One row of Trino's answer.
struct Listed<'v> {
    origin: Origin,
    group: Group,
    period: Option<&'v Value>,
    rows: u64,
}

enum Origin {
    File(Stamp),
    Snapshot(Option<i64>),
}

/// Null if the table has changed since `built`, as one that was made anew at the same version has.
fn current_version(table: &[String], built: Timestamp) -> String {
    let mut parts = table.to_vec();
    parts.last_mut().into_iter().for_each(|it| *it += "$history");
    format!(
        r#"(SELECT if(max(to_unixtime("timestamp")) * 1000 <= {}, max(version)) FROM {})"#,
        built.as_millisecond(),
        Vec::from_iter(parts.iter().map(|it| quoted(it))).join("."),
    )
}
