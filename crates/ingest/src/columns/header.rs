//! Finds the wanted columns among a table's own and those of its Hive folders.

use std::sync::Arc;

use sparse_index_core::DEFAULT_TENANT;

use super::{Keys, Mismatch, Names, Origin, Slots, Wanted, each_slot, same_name, splits};
use crate::{ByRole, Role};

/// The columns of a table.
#[derive(Clone, Copy)]
pub(crate) struct Header<'a> {
    pub names: &'a [String],
    /// The `name=value` folders above its file. A column of the table wins over one of these.
    pub folders: &'a [(String, String)],
    /// Whether a column may be given by its position, from 1.
    pub takes_positions: bool,
    /// Whether the column at a position can hold a path below it.
    pub holds_more: &'a dyn Fn(usize) -> bool,
}

/// Where some cells are.
#[derive(Clone)]
pub(crate) enum Place {
    Column(usize),
    /// Below the column at this position, at a path that is also given as keys.
    Within(usize, String, Keys),
    /// The same value in every row.
    Constant(String),
}

impl Place {
    pub fn column(&self) -> Option<usize> {
        match *self {
            Place::Column(at) | Place::Within(at, ..) => Some(at),
            Place::Constant(_) => None,
        }
    }
}

/// Where a table has each role's cells.
#[derive(Default)]
pub(crate) struct Layout {
    /// A row takes the first that has a value. A role that is not needed has none.
    pub places: ByRole<Vec<Place>>,
    pub names: Arc<Names>,
    pub chosen: Slots,
}

/// A column that several of a header's names are spellings of.
pub(crate) struct Doubled;

impl<'a> Header<'a> {
    /// Of text, any cell of which may be JSON.
    pub fn of_text(names: &'a [String], folders: &'a [(String, String)]) -> Header<'a> {
        Header { names, folders, takes_positions: false, holds_more: &|_| true }
    }

    pub fn locate(&self, wanted: &Wanted) -> Result<Layout, Mismatch> {
        let mut layout = Layout { places: wanted.by_role.blank(), ..Layout::default() };
        let (mut names, mut mismatch): (Names, _) = (wanted.by_role.blank(), Mismatch::default());
        for role in names.roles() {
            let mut spellings = Vec::new();
            for at in each_slot(wanted.of_role(role)) {
                let slot = &wanted.slots[at];
                match self.find(&slot.path, slot.origin) {
                    Ok(Some((spelling, place))) => {
                        spellings.push(spelling);
                        layout.places[role].push(place);
                        layout.chosen |= 1 << at;
                    }
                    Ok(None) => continue,
                    Err(Doubled) => mismatch.doubled.push(at),
                }
                if slot.origin == Origin::Usual {
                    break;
                }
            }
            let is_doubled = mismatch.doubled.iter().any(|&at| wanted.slots[at].role == role);
            if wanted.lacks(role, layout.chosen) && !is_doubled {
                mismatch.missing.push(role);
            }
            names[role] = spellings.join(" or ");
        }
        if wanted.of_role(Role::Tenant) == 0 {
            layout.places[Role::Tenant].push(Place::Constant(DEFAULT_TENANT.to_owned()));
        }
        match mismatch.missing.is_empty() && mismatch.doubled.is_empty() {
            true => Ok(Layout { names: names.into(), ..layout }),
            false => Err(mismatch),
        }
    }

    /// The column at `path`, with the file's spelling of it.
    pub(crate) fn find(
        &self,
        path: &str,
        origin: Origin,
    ) -> Result<Option<(String, Place)>, Doubled> {
        for (name, rest) in splits(path) {
            let Some(at) = self.position(name, origin)? else { continue };
            match rest {
                None => return Ok(Some((self.names[at].clone(), Place::Column(at)))),
                Some(rest) if (self.holds_more)(at) => {
                    let keys = Keys::to([&*rest]);
                    return Ok(Some((path.to_owned(), Place::Within(at, rest, keys))));
                }
                Some(_) => {}
            }
        }
        let folder = self.folders.iter().rfind(|(name, _)| same_name(name, path));
        Ok(folder.map(|(name, value)| (name.clone(), Place::Constant(value.clone()))))
    }

    fn position(&self, name: &str, origin: Origin) -> Result<Option<usize>, Doubled> {
        let positions = 0..self.names.len();
        if let Some(number) = name.parse::<usize>().ok().filter(|_| self.takes_positions) {
            return Ok(number.checked_sub(1).filter(|at| positions.contains(at)));
        }
        let mut found = Vec::from_iter(positions.filter(|&at| same_name(&self.names[at], name)));
        if origin != Origin::Usual && found.iter().any(|&at| self.names[at] == name) {
            found.retain(|&at| self.names[at] == name);
        }
        if found.len() > 1 { Err(Doubled) } else { Ok(found.pop()) }
    }
}
