//! The events. There are few users and names, so that writers collide and moves cancel out.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;
use sparse_index_core::{Day, EventTime, IdKind, Identity, raw::RawEvent};
use sparse_index_ingest::{LineReader, Rules, Settings};
use sparse_index_testkit::START;

use super::{ERASED, Episode, Opening};
use crate::dice::{Dice, hours, minutes};

/// The last tenant and the last two names are first seen in the stream.
pub const TENANTS: [&str; 3] = ["a", "b", "a:1"];
pub const NAMES: [&str; 5] = ["View", "Cart", "Buy", "Lead", "Rate"];

const USERS: usize = 4;
const USERS_IN_RUSH: usize = 8;
const EVENTS_IN_RUSH: i32 = 150;
/// How far the source's clock may be off.
const SOURCE_SKEW: SignedDuration = minutes(2);

/// An item of the source table. Its tenant and name are positions in [`TENANTS`] and [`NAMES`].
pub struct Record {
    pub tenant: usize,
    pub user: usize,
    pub name: usize,
    pub time: EventTime,
    /// When it truly reached the source.
    pub arrival: Timestamp,
    /// When the source says that it did.
    pub stamp: Timestamp,
}

impl Record {
    /// As the lake has it, and as the stream is given it.
    pub fn to_line(&self, number: usize) -> String {
        let time = match self.time {
            EventTime::Date(day) => day.to_string(),
            EventTime::Instant(second) => Timestamp::from_second(second).unwrap().to_string(),
        };
        let (tenant, user, name) =
            (TENANTS[self.tenant], user_id((self.tenant, self.user)), NAMES[self.name]);
        let line = json!({
            "tenant": tenant, "user_id": user, "event": name, "timestamp": time,
            "record": number.to_string(), "row_id": number,
        });
        format!("{line}\n")
    }

    pub fn day_in(&self, zone: &TimeZone) -> Day {
        match self.time {
            EventTime::Date(day) => day,
            EventTime::Instant(second) => day_of(Timestamp::from_second(second).unwrap(), zone),
        }
    }
}

/// Tenants share their users' ids, but for the one that is searched for once it is erased.
pub fn user_id(tenant_and_user: (usize, usize)) -> String {
    if tenant_and_user == ERASED { "forget-me".to_owned() } else { tenant_and_user.1.to_string() }
}

pub fn read(records: &[Record], settings: &Settings) -> Vec<RawEvent> {
    let rules = Rules::of_stream(settings).unwrap();
    let mut reader = LineReader::new(&rules);
    let event = |(number, record): (usize, &Record)| {
        let (line, place) = (record.to_line(number), Identity::new(IdKind::Place, number as u64));
        RawEvent { arrived: Some(record.stamp), ..reader.read(line.as_bytes(), place).unwrap() }
    };
    records.iter().enumerate().map(event).collect()
}

pub fn day_of(time: Timestamp, zone: &TimeZone) -> Day {
    zone.to_datetime(time).date().into()
}

pub fn draw(episodes: &[Episode], dice: &Dice) -> Vec<Record> {
    let skew = dice.either_way(SOURCE_SKEW);
    let record = |arrival: Timestamp| Record {
        tenant: dice.pick(&[0, 0, 0, 0, 1, 2]),
        user: dice.number(..USERS),
        name: dice.number(..NAMES.len()),
        time: event_time(arrival, dice),
        arrival,
        stamp: Timestamp::from_second((arrival + skew).as_second()).unwrap(),
    };
    let mut records = Vec::new();
    for ago in [hours(100), hours(2), minutes(10)].repeat(4) {
        let (tenant, name) = (dice.number(..2), dice.number(..3));
        records.push(Record { tenant, name, ..record(START - dice.up_to(ago)) });
    }
    for episode in episodes {
        records.extend((0..9).map(|_| record(episode.during_burst(dice))));
        records.extend((0..3).map(|_| record(episode.during_aftermath(dice))));
        if episode.opening == Opening::Rush {
            // They are dated ever later, so that most are a move. More users would leave the
            // oracle too many choices.
            records.extend((0..EVENTS_IN_RUSH).map(|nth| {
                let arrival = episode.start + episode.burst * nth / EVENTS_IN_RUSH;
                let time = arrival - hours(96) * (EVENTS_IN_RUSH - nth) / EVENTS_IN_RUSH;
                let user = USERS + dice.number(..USERS_IN_RUSH);
                let time = EventTime::Instant(time.as_second());
                Record { tenant: 0, user, time, ..record(arrival) }
            }));
        }
    }
    records.sort_by_key(|record| record.arrival);
    records
}

fn event_time(arrival: Timestamp, dice: &Dice) -> EventTime {
    let time = match dice.number(..20) {
        0..12 => arrival,
        12..18 => arrival - dice.up_to(hours(130)),
        _ => arrival + dice.up_to(hours(40)),
    };
    match dice.chance(0.1) {
        true => EventTime::Date(day_of(time, &TimeZone::UTC)),
        false => EventTime::Instant(time.as_second()),
    }
}
