use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.3fZ";

/// Names one build: the UTC time at which it began and a random suffix, such as
/// `20260630T120000.000Z-0a1b2c3d`. A greater id is a newer generation. It is safe in a path.
///
/// A fold of the journal adds its own time to the id of a build, and so joins that build's family.
/// It outranks the family's earlier folds, but no build that began later, however long that takes.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline, description = "")]
pub struct GenerationId {
    text: String,
    started: Timestamp,
}

/// Text that is not a [`GenerationId`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a generation, which looks like 20260630T120000.000Z-0a1b2c3d")]
pub struct InvalidGenerationId(String);

impl GenerationId {
    /// The id of a build that began at `started`.
    pub fn new(started: Timestamp, random: u32) -> GenerationId {
        let started = whole_milliseconds(started);
        GenerationId { text: format!("{}-{random:08x}", started.strftime(TIME_FORMAT)), started }
    }

    /// The id of a fold in this one's family that began at `started`.
    pub fn fold(&self, started: Timestamp) -> GenerationId {
        let started = whole_milliseconds(started);
        GenerationId {
            text: format!("{}-{}", self.family(), started.strftime(TIME_FORMAT)),
            started,
        }
    }

    /// The id of the build that heads its family.
    pub fn family(&self) -> &str {
        self.text.match_indices('-').nth(1).map_or(&self.text, |(end, _)| &self.text[..end])
    }

    /// When that build began.
    pub fn family_started(&self) -> Timestamp {
        self.family().parse().map_or(self.started, |build: GenerationId| build.started)
    }

    /// When the build or the fold began.
    pub fn started(&self) -> Timestamp {
        self.started
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

fn whole_milliseconds(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

impl FromStr for GenerationId {
    type Err = InvalidGenerationId;

    fn from_str(text: &str) -> Result<GenerationId, InvalidGenerationId> {
        let time =
            |text| Offset::UTC.to_timestamp(DateTime::strptime(TIME_FORMAT, text).ok()?).ok();
        let parse = || {
            let mut parts = text.split('-');
            let (started, random) = (time(parts.next()?)?, parts.next()?);
            let build = GenerationId::new(started, u32::from_str_radix(random, 16).ok()?);
            match parts.next() {
                Some(folded) => Some(build.fold(time(folded)?)),
                None => Some(build),
            }
        };
        parse().filter(|id| id.text == text).ok_or_else(|| InvalidGenerationId(text.to_owned()))
    }
}

impl TryFrom<String> for GenerationId {
    type Error = InvalidGenerationId;

    fn try_from(text: String) -> Result<GenerationId, InvalidGenerationId> {
        text.parse()
    }
}

impl From<GenerationId> for String {
    fn from(id: GenerationId) -> String {
        id.text
    }
}

impl fmt::Display for GenerationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
