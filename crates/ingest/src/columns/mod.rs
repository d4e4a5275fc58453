//! Which columns are wanted for each role, and where a file has them.

pub(crate) mod finer;
mod header;
mod keys;
mod missing;

pub(crate) use header::{Header, Layout, Place};
pub(crate) use keys::{Child, Keys, is_exactly};
pub(crate) use missing::Mismatch;
use serde::{Deserialize, Serialize};
use sparse_index_core::limits::MAX_PROPERTIES;

use crate::{ByRole, Error, Role, Settings, quote};

const MAX_COLUMNS_PER_ROLE: usize = 8;
const MAX_PATH_PARTS: usize = 10;

/// The columns that a file is read by, as it spells them. Fallbacks are joined by "or".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChosenColumns {
    /// `None` without tenants.
    pub tenant: Option<String>,
    /// The user's.
    pub user: String,
    /// The event's.
    pub event: String,
    /// The time's.
    pub time: String,
    /// The values', if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The order's, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    /// That of each event's own id, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// For each role, what people are told that its column is called. It is empty if there is none.
pub(crate) type Names = ByRole<String>;

impl From<Names> for ChosenColumns {
    fn from(names: Names) -> ChosenColumns {
        let [tenant, user, event, time, value, order, id] =
            Role::FIXED.map(|role| names[role].clone());
        let [tenant, value, order, id] =
            [tenant, value, order, id].map(|name| (!name.is_empty()).then_some(name));
        ChosenColumns { tenant, user, event, time, value, order, id }
    }
}

/// Why a column is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Only the first of a role's usual names that exists is read.
    Usual,
    /// A row takes the first of these that has a value.
    Given,
    /// The same, but an export need not have them all.
    Preset,
}

/// A column that is looked for.
#[derive(Clone)]
pub(crate) struct Slot {
    pub path: String,
    pub role: Role,
    pub origin: Origin,
}

/// Some slots, a bit for each.
pub(crate) type Slots = u64;

/// The positions of some slots, in order.
#[inline]
pub(crate) fn each_slot(mut slots: Slots) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (slots != 0).then(|| slots.trailing_zeros() as usize)?;
        slots &= slots - 1;
        Some(first)
    })
}

/// Every column that is looked for, by role and then in order of preference.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub slots: Vec<Slot>,
    /// The same, as the keys that lead to them in JSON.
    pub keys: Keys,
    pub by_role: ByRole<Slots>,
    /// Those whose origin is [`Origin::Usual`].
    pub usual: Slots,
}

impl Wanted {
    pub fn new(settings: &Settings) -> Result<Wanted, Error> {
        let properties = settings.properties();
        if properties.len() > MAX_PROPERTIES {
            return Err(Error::Options(format!("give --property at most {MAX_PROPERTIES} names")));
        }
        if properties.contains(&"") {
            return Err(Error::Options("--property takes COLUMN or NAME=COLUMN".to_owned()));
        }
        let mut slots = Vec::new();
        for role in ByRole::new(properties.len(), drop).roles() {
            let given = settings.columns(role);
            check(role, &given)?;
            let (paths, origin) = match settings.preset {
                _ if role == Role::Tenant && settings.has_no_tenant() => continue,
                _ if role == Role::Id && settings.skips_details => continue,
                _ if !given.is_empty() => (&given[..], Origin::Given),
                Some(preset) => (preset.columns(role), Origin::Preset),
                None => (role.usual_names(), Origin::Usual),
            };
            slots.extend(paths.iter().map(|&path| Slot { path: path.to_owned(), role, origin }));
        }
        if slots.len() > Slots::BITS as usize {
            return Err(Error::Options(format!("name at most {} columns in all", Slots::BITS)));
        }
        Ok(Wanted::of(slots))
    }

    fn of(slots: Vec<Slot>) -> Wanted {
        let such_that = |test: &dyn Fn(&Slot) -> bool| -> Slots {
            (0..).zip(&slots).filter(|(_, slot)| test(slot)).map(|(at, _)| 1 << at).sum()
        };
        let properties = match slots.last() {
            Some(&Slot { role: Role::Property(last), .. }) => usize::from(last) + 1,
            _ => 0,
        };
        let by_role = ByRole::new(properties, |role| such_that(&|slot| slot.role == role));
        let usual = such_that(&|slot| slot.origin == Origin::Usual);
        Wanted { keys: Keys::to(slots.iter().map(|slot| &*slot.path)), slots, by_role, usual }
    }

    pub fn prefer(&mut self, role: Role, name: &str) {
        let is_other = |slot: &Slot| {
            !(slot.role == role && slot.origin == Origin::Usual && same_name(&slot.path, name))
        };
        self.slots.sort_by_key(|slot| (slot.role, is_other(slot)));
        *self = Wanted::of(std::mem::take(&mut self.slots));
    }

    #[inline]
    pub fn of_role(&self, role: Role) -> Slots {
        self.by_role[role]
    }

    /// Those of the `present` slots from which a role's cells are read.
    #[inline]
    pub fn choose(&self, role: Role, present: Slots) -> Slots {
        let own = present & self.of_role(role);
        if own & self.usual == 0 { own } else { own & own.wrapping_neg() }
    }

    /// Whether a role needs a column, and has none among the `chosen` slots.
    pub fn lacks(&self, role: Role, chosen: Slots) -> bool {
        // An export is whole without its ids.
        let is_optional = |at: usize| role == Role::Id && self.slots[at].origin == Origin::Preset;
        chosen & self.of_role(role) == 0 && !each_slot(self.of_role(role)).all(is_optional)
    }

    /// The paths of some slots.
    pub fn paths(&self, slots: Slots) -> impl Iterator<Item = &str> {
        each_slot(slots).map(|at| &*self.slots[at].path)
    }
}

fn check(role: Role, paths: &[&str]) -> Result<(), Error> {
    let problem = match paths.iter().find(|path| path.split(['.', '[']).count() > MAX_PATH_PARTS) {
        Some(path) => format!("{} has more than {MAX_PATH_PARTS} parts", quote(path)),
        None if paths.len() > MAX_COLUMNS_PER_ROLE => {
            format!("may be given at most {MAX_COLUMNS_PER_ROLE} times")
        }
        None => return Ok(()),
    };
    Err(Error::Options(format!("{} {problem}", role.flag())))
}

/// A name without its letter case, spaces and underscores, which do not tell columns apart.
fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|&c| c != '_' && !c.is_whitespace()).flat_map(char::to_lowercase)
}

pub(crate) fn same_name(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// Each way to read a path as a name and a path below that, the longest name first. So a column
/// that is really called `a.b` comes before the `b` in `a`. `a[0]` is another way to write `a.0`.
pub(crate) fn splits(path: &str) -> impl Iterator<Item = (&str, Option<String>)> {
    let below = path.rmatch_indices(['.', '[']).map(|(at, sign)| {
        let rest = &path[at + 1..];
        (&path[..at], Some(if sign == "[" { rest.replacen(']', "", 1) } else { rest.to_owned() }))
    });
    [(path, None)].into_iter().chain(below)
}
