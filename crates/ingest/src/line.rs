//! Reads one line of JSON Lines as one event, by a build's rules, for events that come singly.

use sparse_index_core::{Day, EventTime, raw::RawEvent};

use crate::{
    Role, Rules,
    cells::{Flaw, id_text},
    columns::{Header, Mismatch, each_slot},
    quote,
    read::json::{Rows, leaves},
};

/// 0000-01-01. An earlier date, which only a `--time-format` can give, could not be read back.
const EARLIEST_DAY: Day = Day(-719_528);

/// Each line chooses its own columns, as a file of that one line would. So what it means does not
/// depend on the lines that it happens to come with.
pub struct LineReader<'a> {
    rules: &'a Rules,
    rows: Rows<'a>,
}

impl<'a> LineReader<'a> {
    /// Of `rules`, it uses the columns, the times and the null values.
    pub fn new(rules: &'a Rules) -> LineReader<'a> {
        LineReader { rules, rows: Rows::new(rules, &[]) }
    }

    /// The event, or why a build would skip the line or stop at it.
    pub fn read(&mut self, line: &[u8]) -> Result<RawEvent, String> {
        let not_text = |_| format!("{} is not UTF-8 text", quote(&String::from_utf8_lossy(line)));
        let (line, rules) = (str::from_utf8(line).map_err(not_text)?, self.rules);
        if !line[self.rows.read(line)?..].trim().is_empty() {
            return Err(format!("{} is not a JSON object, but has more after one", quote(line)));
        }
        let (wanted, chosen) = (&rules.wanted, self.rows.chosen());
        let missing =
            Vec::from_iter(Role::NEEDED.into_iter().filter(|&it| wanted.lacks(it, chosen)));
        if !missing.is_empty() {
            let names = Vec::from_iter(leaves(line).into_iter().map(|(name, _)| name));
            let mismatch = Mismatch { missing, doubled: Vec::new() };
            return Err(mismatch.lines(Header::of_text(&names, &[]), wanted).join("; "));
        }
        let cells = self.rows.cells(chosen)?;
        let text = |role: Role| id_text(&cells[role], role, rules).map_err(|it| (role, it));
        let event = || {
            let (tenant, user, name) = (text(Role::Tenant)?, text(Role::User)?, text(Role::Event)?);
            let time = event_time(text(Role::Time)?, rules).map_err(|flaw| (Role::Time, flaw))?;
            let [tenant, user, name] = [tenant, user, name].map(str::to_owned);
            Ok(RawEvent { tenant, user, name, time, arrived: None })
        };
        let outcome =
            event().map_err(|(role, flaw): (Role, Flaw)| (role, flaw, cells[role].to_string()));
        outcome.map_err(|(role, flaw, cell)| {
            let names = each_slot(chosen & wanted.of_role(role)).map(|slot| self.rows.name(slot));
            flaw.describe(&Vec::from_iter(names).join(" or "), &cell)
        })
    }
}

fn event_time(text: &str, rules: &Rules) -> Result<EventTime, Flaw> {
    match rules.times.parse(text)?.into() {
        EventTime::Date(day) if day < EARLIEST_DAY => Err(Flaw::NoSuchTime),
        time => Ok(time),
    }
}
