//! Says which columns a file lacks, which it has, and what to pass.

use std::cmp::Reverse;

use super::{Header, Origin, Wanted, letters};
use crate::{Error, Preset, Role, quote};

const MAX_LISTED_COLUMNS: usize = 50;

/// Why some names will not do as a header.
#[derive(Default)]
pub(crate) struct Mismatch {
    pub missing: Vec<Role>,
    /// Slots.
    pub doubled: Vec<usize>,
}

impl Mismatch {
    /// `advice` is any further line.
    pub fn of(
        &self,
        file: &str,
        header: Header<'_>,
        wanted: &Wanted,
        advice: Option<String>,
    ) -> Error {
        let lines = self.lines(header, wanted).into_iter().chain(advice);
        let problem =
            lines.fold("its columns do not match".to_owned(), |all, it| all + "\n  " + &it);
        Error::Columns { file: file.to_owned(), problem }
    }

    pub fn lines(&self, header: Header<'_>, wanted: &Wanted) -> Vec<String> {
        let missing = self.missing.iter().map(|&role| {
            let names = Vec::from_iter(wanted.paths(wanted.of_role(role)).map(quote)).join(", ");
            let or_none = if role == Role::Tenant { " or --no-tenant" } else { "" };
            format!("no {role} column ({names}): pass {}{or_none}", role.flag())
        });
        let doubled = self.doubled.iter().map(|&at| {
            let (role, name) = (wanted.slots[at].role, quote(&wanted.slots[at].path));
            format!(
                "the {role} column {name} is doubled: rename one, or pass the exact spelling of one \
                 to {}",
                role.flag()
            )
        });
        let has_preset = wanted.slots.iter().any(|slot| slot.origin == Origin::Preset);
        let preset = fitting_preset(header).filter(|_| !has_preset).map(Mismatch::suggest);
        Vec::from_iter(missing.chain(doubled).chain([self.found(header, wanted)]).chain(preset))
    }

    /// The likely ones come first.
    fn found(&self, header: Header<'_>, wanted: &Wanted) -> String {
        let folders = header.folders.iter().map(|(name, _)| name);
        let mut names = Vec::from_iter(header.names.iter().chain(folders));
        names.sort_by_cached_key(|name| {
            Reverse(self.missing.iter().map(|&role| likeness(name, role, wanted)).max())
        });
        let listed = Vec::from_iter(names.iter().take(MAX_LISTED_COLUMNS).map(|name| quote(name)));
        let more = match names.len() - listed.len() {
            0 => String::new(),
            more => format!(", and {more} more of {}", names.len()),
        };
        format!("the columns found are {}{more}", listed.join(", "))
    }

    pub fn suggest(preset: Preset) -> String {
        format!("it looks like an export that --preset {} reads", preset.name())
    }
}

fn fitting_preset(header: Header<'_>) -> Option<Preset> {
    let header = Header { holds_more: &|_| false, ..header };
    let has = |path: &str| !matches!(header.find(path, Origin::Preset), Ok(None));
    let has_role = |preset: Preset, role| preset.columns(role).iter().any(|path| has(path));
    // Not the event, which the first records of an export may lack.
    let fits = |&preset: &Preset| has(preset.telltale()) && has_role(preset, Role::Time);
    Preset::ALL.into_iter().find(fits)
}

/// How likely a column is to be the one that is missing. Zero is not at all.
fn likeness(name: &str, role: Role, wanted: &Wanted) -> u8 {
    let words: &[&str] = match role {
        Role::Tenant => &["tenant", "advertiser", "account", "org", "app", "site", "project"],
        Role::User => {
            &["user", "uid", "distinct", "visitor", "customer", "actor", "device", "client"]
        }
        Role::Event => &["event", "action", "activity", "type"],
        Role::Time => &["time", "tstamp", "date", "created", "occurred"],
        Role::Value => &["value", "price", "revenue", "amount", "total"],
        Role::Order => &["seq", "order", "index"],
        Role::Id => &["uuid", "insert", "message"],
        Role::Property(_) => &[],
    };
    let name = String::from_iter(letters(name));
    let is_near = |path: &str| {
        let path = String::from_iter(letters(path));
        name.ends_with(&path)
            || (name.len() < 100 && strsim::damerau_levenshtein(&name, &path) <= 2)
    };
    let has_word = words.iter().any(|word| name.contains(word));
    let is_an_id = matches!(role, Role::Tenant | Role::User) && name.ends_with("id");
    4 * u8::from(wanted.paths(wanted.of_role(role)).any(is_near))
        + 2 * u8::from(has_word)
        + u8::from(is_an_id || (role == Role::Time && name == "ts"))
}
