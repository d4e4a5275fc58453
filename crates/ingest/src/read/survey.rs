//! What the files show about their columns, which one choice must serve.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::Reader;
use crate::{
    BadRow, ByRole, ChosenColumns, Error, Role, Rules,
    columns::{Header, Layout, Mismatch, Names, Origin, Slots, each_slot, finer},
    error::on_one_line,
    quote,
};

/// Bounds the memory for the keys of JSON files that lack a column.
const MAX_DESCRIBED_FILES: usize = 1_000;

/// What a build should report of its files.
#[derive(Debug, Default)]
pub struct Findings {
    /// Each way in which they spell the chosen columns.
    pub columns: Vec<ChosenColumns>,
    /// What may not be what was meant.
    pub warnings: Vec<String>,
}

/// What some files showed.
#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub(super) columns: BTreeSet<ChosenColumns>,
    pub(super) empty_files: BTreeSet<Arc<str>>,
    /// One for each subject: that of the first file.
    warnings: BTreeMap<String, String>,
    /// For each role that goes by the usual names, the one that is in use.
    choices: ByRole<Option<Choice>>,
    /// The slots that any row was read from.
    chosen: Slots,
    json_files: BTreeMap<Arc<str>, JsonFile>,
    json_names: Names,
    described_files: usize,
}

/// Where one of the usual names was first used.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Choice {
    pub file: Arc<str>,
    /// `None` in a file whose rows all have the same columns.
    pub row: Option<u64>,
    pub slot: usize,
    pub name: String,
}

/// What a JSON file has is known only at its end.
#[derive(Default, Serialize, Deserialize)]
struct JsonFile {
    chosen: Slots,
    keys: Option<KeysFound>,
}

/// The paths in some records.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct KeysFound {
    pub names: Vec<String>,
    /// One that leads to a list of objects.
    pub list: Option<String>,
}

impl Reader {
    /// Takes the columns of a file whose rows all have the same.
    pub(super) fn note_table(&self, file: &Arc<str>, layout: &Layout) -> Result<(), Error> {
        let (wanted, mut survey) = (&self.rules.wanted, self.survey());
        survey.columns.insert(Names::clone(&layout.names).into());
        survey.chosen |= layout.chosen;
        each_slot(layout.chosen & wanted.usual).try_for_each(|slot| {
            let role = wanted.slots[slot].role;
            let name = layout.names[role].clone();
            survey.note_choice(role, Choice { file: file.clone(), row: None, slot, name })
        })
    }

    /// Stops if a column of dates was chosen by default, and reading the times beside it could
    /// change an answer. [`finer::find`] explains `cells` and `others`.
    pub(super) fn look_for_finer_times<I: IntoIterator<Item = (String, Vec<String>)>>(
        &self,
        (file, name): (&str, &str),
        cells: &[String],
        others: impl FnOnce() -> I,
    ) -> Result<(), Error> {
        let rules = &self.rules;
        let is_by_default = rules.wanted.of_role(Role::Time) & rules.wanted.usual != 0;
        let Some(finer) = is_by_default.then(|| finer::find(cells, others, rules)).flatten() else {
            return Ok(());
        };
        let problem = format!(
            "{} has only dates, and {} has times too; pass --time-column {} to read those, or \
             --time-column {} to keep to the dates",
            quote(name),
            quote(&finer.name),
            as_argument(&finer.name),
            as_argument(name),
        );
        if self.orders_events
            || !finer.is_on_same_days
            || rules.times.zone.iana_name() != Some("UTC")
        {
            return Err(Error::of_file(file, problem));
        }
        self.survey().warn("finer", file, &problem);
        Ok(())
    }
}

impl Survey {
    pub(super) fn warn(&mut self, subject: &str, file: &str, problem: &str) {
        self.keep_first(subject.to_owned(), format!("{}: {problem}", on_one_line(file)));
    }

    fn keep_first(&mut self, subject: String, warning: String) {
        let first = self.warnings.entry(subject).or_insert_with(|| warning.clone());
        *first = warning.min(std::mem::take(first));
    }

    pub(super) fn absorb(&mut self, other: Survey) -> Result<(), Error> {
        self.columns.extend(other.columns);
        self.empty_files.extend(other.empty_files);
        self.chosen |= other.chosen;
        other.warnings.into_iter().for_each(|(subject, it)| self.keep_first(subject, it));
        for (name, file) in other.json_files {
            self.note_json(&name, (file.chosen, &other.json_names), file.keys);
        }
        let choices = other.choices.roles().zip(other.choices.values().cloned());
        choices
            .filter_map(|(role, it)| Some((role, it?)))
            .try_for_each(|(role, it)| self.note_choice(role, it))
    }

    pub(super) fn note_choice(&mut self, role: Role, choice: Choice) -> Result<(), Error> {
        let earlier = self.choices[role].get_or_insert_with(|| choice.clone());
        if earlier.slot == choice.slot {
            return Ok(());
        }
        let (first, second) = ((&*earlier).min(&choice), (&*earlier).max(&choice));
        let row = first.row.map_or(String::new(), |row| format!(", row {row},"));
        let problem = format!(
            "its {role} would be read from {}, but that of {}{row} from {}; pass --{role}-column \
             with the right one, or once for each if they mean the same",
            quote(&second.name),
            on_one_line(&first.file),
            quote(&first.name),
        );
        Err(match second.row {
            Some(row) => Error::Misread(BadRow::new(&second.file, row, problem)),
            None => Error::of_file(&second.file, problem),
        })
    }

    /// Takes what some records of a JSON file had. `keys` describes them, if that is needed.
    pub(super) fn note_json(
        &mut self,
        file: &Arc<str>,
        (chosen, names): (Slots, &Names),
        keys: Option<KeysFound>,
    ) {
        self.chosen |= chosen;
        self.json_names.zip_mut(names, |known, name| {
            if known.len() < name.len() {
                known.clone_from(name);
            }
        });
        let file = self.json_files.entry(file.clone()).or_default();
        file.chosen |= chosen;
        if file.keys.is_none() && keys.is_some() && self.described_files < MAX_DESCRIBED_FILES {
            (file.keys, self.described_files) = (keys, self.described_files + 1);
        }
    }

    pub(super) fn conclude(mut self, rules: &Rules, is_a_part: bool) -> Result<Findings, Error> {
        for (name, file) in std::mem::take(&mut self.json_files) {
            self.judge(&name, file, rules)?;
            self.columns.insert(self.json_names.clone().into());
        }
        let wanted = &rules.wanted;
        let mut unseen = wanted.slots.iter().zip(0..).filter(|&(slot, at)| {
            let has_siblings = self.chosen & wanted.of_role(slot.role) != 0;
            let is_reported = !has_siblings && !matches!(slot.role, Role::Id | Role::Property(_));
            slot.origin == Origin::Given && self.chosen & (1 << at) == 0 && !is_reported
        });
        if let Some((slot, _)) = unseen.next().filter(|_| !is_a_part) {
            let (name, flag) = (quote(&slot.path), slot.role.flag());
            return Err(Error::Options(format!("no row has the column {name}; check {flag}")));
        }
        let empty = self.empty_files.first().map(|example| {
            format!(
                "{} file(s) are empty, such as {}",
                self.empty_files.len(),
                on_one_line(example)
            )
        });
        let warnings = empty.into_iter().chain(self.warnings.into_values()).collect();
        Ok(Findings { columns: self.columns.into_iter().collect(), warnings })
    }

    /// A file may hold only anonymous visitors, or only page views, if other files have more.
    fn judge(&mut self, name: &str, file: JsonFile, rules: &Rules) -> Result<(), Error> {
        let wanted = &rules.wanted;
        let lacks = |chosen, role| wanted.lacks(role, chosen);
        let missing = Vec::from_iter(Role::NEEDED.into_iter().filter(|&it| lacks(file.chosen, it)));
        let is_excused =
            |&role: &Role| matches!(role, Role::User | Role::Event) && !lacks(self.chosen, role);
        if missing.iter().all(is_excused) {
            if let Some(role) = missing.first().filter(|_| rules.settings.preset.is_none()) {
                let problem =
                    format!("no record has the {role}, so none counts; check --{role}-column");
                self.warn("absent", name, &problem);
            }
            return Ok(());
        }
        let KeysFound { names, list } = file.keys.unwrap_or_default();
        let advice = match list.filter(|_| missing.len() > 1) {
            Some(list) => {
                Some(format!("if the rows are in a list, pass --records {}", as_argument(&list)))
            }
            None if !lacks(self.chosen, Role::Time) && missing.len() > 2 => {
                Some("if it has no events, leave it out with --exclude".to_owned())
            }
            None => None,
        };
        let mismatch = Mismatch { missing, doubled: Vec::new() };
        Err(mismatch.of(name, Header::of_text(&names, &[]), wanted, advice))
    }
}

/// A name as it would be typed after an option.
fn as_argument(name: &str) -> String {
    let is_plain = name.chars().all(|sign| sign.is_alphanumeric() || "_.-".contains(sign));
    if is_plain && name.len() < 80 { name.to_owned() } else { quote(name) }
}
