//! What [`Settings`] come to, checked and ready for use.

use encoding_rs::{Encoding, UTF_8};
use jiff::tz::TimeZone;

use crate::{Error, Excluded, Preset, Role, Settings, columns::Wanted, quote, time::Times};

/// How MySQL, Hive, ClickHouse and PostgreSQL write a null in text.
const ESCAPED_NULL: &str = "\\N";

/// The rules for reading rows.
#[derive(Clone)]
pub struct Rules {
    pub(crate) settings: Settings,
    pub(crate) wanted: Wanted,
    pub(crate) times: Times,
    pub(crate) excluded: Excluded,
    pub(crate) quote: Option<u8>,
    pub(crate) escape: Option<u8>,
    /// Whether text may have been changed on its way, as that of a journal or a table has not.
    pub(crate) suspects_damage: bool,
}

impl Rules {
    /// The rules of an index whose days begin at midnight in `zone`.
    pub fn new(settings: &Settings, zone: &TimeZone) -> Result<Rules, Error> {
        let quote = match settings.quote.as_deref() {
            None => Some(b'"'),
            Some("none") => None,
            Some(sign) => Some(punctuation("--quote takes none or", sign)?),
        };
        let escape = settings.escape.map(|sign| punctuation("--escape takes", &sign.to_string()));
        Ok(Rules {
            wanted: Wanted::new(settings)?,
            times: Times::new(settings, zone)?,
            excluded: Excluded::new(&settings.exclude)?,
            quote,
            escape: escape.transpose()?.filter(|&escape| Some(escape) != quote),
            suspects_damage: true,
            settings: settings.clone(),
        })
    }

    /// The rules of a stream, whose events may go into an index of any zone.
    pub fn of_stream(settings: &Settings) -> Result<Rules, Error> {
        Rules::new(settings, &TimeZone::unknown())
    }

    /// Among a role's usual names, puts first the one that an index was built from.
    pub fn prefer(&mut self, role: Role, name: &str) {
        self.wanted.prefer(role, name);
    }

    /// For events that the stream has read already, or would read alike.
    pub(crate) fn for_stored_events(&self) -> Rules {
        let settings = Settings { null_value: Vec::new(), ..self.settings.clone() };
        Rules { settings, suspects_damage: false, ..self.clone() }
    }

    #[inline(always)]
    pub(crate) fn is_null(&self, text: &str) -> bool {
        text.is_empty()
            || (text == ESCAPED_NULL && self.suspects_damage)
            || self.settings.null_value.iter().any(|null| null == text)
    }

    pub(crate) fn encoding(&self) -> &'static Encoding {
        self.settings.encoding.unwrap_or(UTF_8)
    }

    /// Mixpanel takes two rows for one event only if their names and times are equal too.
    pub(crate) fn ids_need_name_and_time(&self) -> bool {
        self.is_for(Preset::Mixpanel) && self.settings.id_column.is_empty()
    }

    pub(crate) fn is_for(&self, preset: Preset) -> bool {
        self.settings.preset == Some(preset)
    }
}

fn punctuation(option: &str, given: &str) -> Result<u8, Error> {
    match *given.as_bytes() {
        [sign] if sign.is_ascii_punctuation() && !b",;|".contains(&sign) => Ok(sign),
        _ => {
            Err(Error::Options(format!("{option} one sign, such as ' or \\, not {}", quote(given))))
        }
    }
}
