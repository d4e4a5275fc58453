//! Reads one line of JSON Lines as one event, by a build's rules, for events that come singly.

use std::borrow::Cow;

use sparse_index_core::{
    Day, EventTime, Identity,
    raw::{RawDetails, RawEvent},
};

use crate::{
    ByRole, Role, Rules,
    cells::{self, Flaw, id_text},
    columns::{Header, Mismatch, each_slot},
    quote,
    read::json::{Rows, leaves},
    time::Moment,
};

/// 0000-01-01. An earlier date, which only a `--time-format` can give, could not be read back.
const EARLIEST_DAY: Day = Day(-719_528);

/// Each line chooses its own columns, as a file of that one line would. So what it means does not
/// depend on the lines that it happens to come with.
pub struct LineReader<'a> {
    rules: &'a Rules,
    rows: Rows<'a>,
    properties: Vec<&'a str>,
}

impl<'a> LineReader<'a> {
    /// Of `rules`, it uses the columns, the times and the null values.
    pub fn new(rules: &'a Rules) -> LineReader<'a> {
        LineReader { rules, rows: Rows::new(rules, &[]), properties: rules.settings.properties() }
    }

    /// The event, or why a build would skip the line or stop at it. It is known by its `place`
    /// unless it has an id of its own.
    pub fn read(&mut self, line: &[u8], place: Identity) -> Result<RawEvent, String> {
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
            let mut details = details(&cells, rules, &self.properties)?;
            let within =
                rules.ids_need_name_and_time().then(|| (&*name, time.micros(&rules.times.zone)));
            let own = optional(&cells, Role::Id, rules)?.map(|id| cells::own_identity(id, within));
            (details.micros, details.id) = (time.remainder(), own.unwrap_or(place));
            let (time, details) = (time.into(), Some(details));
            Ok(RawEvent { tenant, user, name, time, arrived: None, details })
        };
        let outcome =
            event().map_err(|(role, flaw): (Role, Flaw)| (role, flaw, cells[role].to_string()));
        outcome.map_err(|(role, flaw, cell)| {
            let names = each_slot(chosen & wanted.of_role(role)).map(|slot| self.rows.name(slot));
            flaw.describe(&Vec::from_iter(names).join(" or "), &cell)
        })
    }
}

fn event_time(text: &str, rules: &Rules) -> Result<Moment, Flaw> {
    let moment = rules.times.parse(text)?;
    match moment.into() {
        EventTime::Date(day) if day < EARLIEST_DAY => Err(Flaw::NoSuchTime),
        _ => Ok(moment),
    }
}

type Cells<'c> = ByRole<Cow<'c, str>>;

fn optional<'c>(
    cells: &'c Cells<'_>,
    role: Role,
    rules: &Rules,
) -> Result<Option<&'c str>, (Role, Flaw)> {
    match id_text(&cells[role], role, rules) {
        Err(Flaw::Null) => Ok(None),
        text => text.map(Some).map_err(|flaw| (role, flaw)),
    }
}

/// A line's value, order and properties.
fn details(cells: &Cells<'_>, rules: &Rules, names: &[&str]) -> Result<RawDetails, (Role, Flaw)> {
    let number = |role, spell: fn(&str) -> Result<String, Flaw>| match cells[role].trim() {
        _ if rules.wanted.of_role(role) == 0 => Ok(None),
        text if rules.is_null(text) => Ok(Some(String::new())),
        text => spell(text).map(Some).map_err(|flaw| (role, flaw)),
    };
    let property = |(at, name): (u8, &&str)| {
        Ok((name.to_string(), optional(cells, Role::Property(at), rules)?.unwrap_or("").to_owned()))
    };
    Ok(RawDetails {
        value: number(Role::Value, |text| cells::value(text).map(|_| text.to_owned()))?,
        order: number(Role::Order, |text| cells::order(text).map(|it| it.to_string()))?,
        properties: (0..).zip(names).map(property).collect::<Result<_, _>>()?,
        ..RawDetails::default()
    })
}
