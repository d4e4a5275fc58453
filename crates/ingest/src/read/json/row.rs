//! One JSON record as a row.

use std::borrow::Cow;

use serde_json::Value;
use sparse_index_core::DEFAULT_TENANT;

use super::{Extractor, extract::syntax_error};
use crate::{
    ByRole, Role, Rules,
    columns::{Slots, each_slot, same_name},
    quote,
};

/// Reads the records of one file, one after another.
pub(crate) struct Rows<'a> {
    rules: &'a Rules,
    extractor: Extractor,
    /// The slots that a Hive folder stands in for, each with the folder's name and value.
    folders: Vec<Option<&'a (String, String)>>,
    in_folders: Slots,
}

impl<'a> Rows<'a> {
    pub fn new(rules: &'a Rules, folders: &'a [(String, String)]) -> Rows<'a> {
        let folder = |path| folders.iter().rfind(|(name, _)| same_name(name, path));
        let folders = Vec::from_iter(rules.wanted.slots.iter().map(|slot| folder(&slot.path)));
        let in_folders = (0..).zip(&folders).map(|(at, it)| Slots::from(it.is_some()) << at).sum();
        let mut extractor = Extractor::default();
        extractor.any_spelling = rules.wanted.usual;
        Rows { rules, extractor, folders, in_folders }
    }

    /// Goes on to the object with which `json` begins, and gives its length.
    #[inline]
    pub fn read(&mut self, json: &str) -> Result<usize, String> {
        self.extractor.record(json, &self.rules.wanted.keys).ok_or_else(|| {
            let error = syntax_error(json);
            let line = json.lines().next().unwrap_or(json).trim_end();
            format!("{} is not a JSON object ({error})", quote(line))
        })
    }

    pub fn spans_lines(&self) -> bool {
        self.extractor.spans_lines
    }

    /// The slots that the record is read from.
    #[inline]
    pub fn chosen(&self) -> Slots {
        let present = self.extractor.present | self.in_folders;
        let wanted = &self.rules.wanted;
        // Only a needed role has usual names, of which the first is read. Of all else, each is.
        let usual: Slots = Role::NEEDED.map(|role| wanted.choose(role, present)).iter().sum();
        usual | (present & !wanted.usual)
    }

    /// A key that the record lacks is null.
    #[inline]
    pub fn cells(&mut self, chosen: Slots) -> Result<ByRole<Cow<'_, str>>, String> {
        self.extractor.check()?;
        let mut cells: ByRole<Cow<'_, str>> = self.rules.wanted.by_role.blank();
        if self.rules.wanted.of_role(Role::Tenant) == 0 {
            cells[Role::Tenant] = DEFAULT_TENANT.into();
        }
        for slot in each_slot(chosen) {
            let role = self.rules.wanted.slots[slot].role;
            let cell = &mut cells[role];
            if self.rules.is_null(cell) {
                *cell = match self.folder(slot) {
                    Some((_, value)) => value.into(),
                    None => (self.extractor.cell(slot, role)).map_err(|problem| {
                        format!("column {}: {problem}", quote(self.name(slot)))
                    })?,
                };
            }
        }
        Ok(cells)
    }

    /// What the record calls a slot that it has.
    pub fn name(&self, slot: usize) -> &str {
        let path = &self.rules.wanted.slots[slot].path;
        let key = self.folder(slot).map_or_else(|| self.extractor.key(slot), |(name, _)| name);
        if same_name(key, path) { key } else { path }
    }

    /// A key of the record wins over a folder.
    fn folder(&self, slot: usize) -> Option<&'a (String, String)> {
        self.folders[slot].filter(|_| self.extractor.present & (1 << slot) == 0)
    }
}

/// Each dotted path of a record that does not lead to an object, with what is there.
pub(crate) fn leaves(json: &str) -> Vec<(String, Value)> {
    fn add(path: String, value: Value, found: &mut Vec<(String, Value)>) {
        let Value::Object(fields) = value else { return found.push((path, value)) };
        for (key, value) in fields {
            add(if path.is_empty() { key } else { format!("{path}.{key}") }, value, found);
        }
    }
    let mut found = Vec::new();
    serde_json::from_str(json).into_iter().for_each(|value| add(String::new(), value, &mut found));
    found.sort_by_key(|(path, _)| path.matches('.').count());
    found
}
