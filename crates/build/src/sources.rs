//! The files that timelines have read, by checksum. A row with no id of its own is known by its
//! place in its file, so a file that comes again adds nothing.

use std::{collections::BTreeMap, io, path::Path};

use serde::{Deserialize, Serialize};
use sparse_index_core::{Day, any_day, manifest::DataFile, threads::in_order};
use sparse_index_generation::write_whole;
use sparse_index_ingest::InputFile;

use crate::{Base, BuildError, Options, Warning};

/// Each entry is a checksum and a day, little-endian.
const PATH: &str = "timelines/sources.v1.bin";
const ENTRY_BYTES: usize = size_of::<u128>() + size_of::<i32>();
const ALWAYS: Day = Day(i32::MIN);

#[derive(Default)]
pub(crate) struct Sources {
    /// With the last day that was taken of each, since `--as-of` leaves later ones out.
    known: BTreeMap<u128, Day>,
    /// For each input.
    intakes: Vec<Intake>,
}

/// The first day to take of one file, and its position among the inputs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Intake {
    pub(crate) position: usize,
    #[serde(with = "any_day")]
    pub(crate) sets_from: Day,
    #[serde(with = "any_day")]
    pub(crate) steps_from: Day,
}

impl Intake {
    /// All of the input at `position`.
    pub fn whole(position: usize) -> Intake {
        Intake { position, sets_from: ALWAYS, steps_from: ALWAYS }
    }
}

/// For each input, whether another has its size, and so may have its content.
pub fn likenesses(inputs: &[InputFile]) -> Vec<bool> {
    let mut sizes = BTreeMap::<u64, usize>::new();
    inputs.iter().for_each(|input| *sizes.entry(input.bytes()).or_default() += 1);
    inputs.iter().map(|input| sizes[&input.bytes()] > 1).collect()
}

/// Those of each input, if the build needs them.
pub(crate) fn checksums(
    inputs: &[InputFile],
    options: &Options,
) -> Result<Vec<Vec<u128>>, BuildError> {
    let (alike, tasks) =
        (likenesses(inputs), if options.writes_timelines() { inputs.len() } else { 0 });
    let read = |at: usize| options.go_on().and_then(|()| Ok(inputs[at].checksums(alike[at])?));
    in_order(tasks, options.threads_within_memory(), read, |each| each.collect())
}

impl Sources {
    /// Adds `inputs`, of which the build takes the days up to `until`, to those of its base.
    pub fn new(
        inputs: &[InputFile],
        checksums: Vec<Vec<u128>>,
        options: &Options,
        until: Day,
    ) -> Result<Sources, BuildError> {
        let mut known = options.base.as_ref().map(of_base).transpose()?.unwrap_or_default();
        let intake = |(position, (input, checksums)): (usize, (&InputFile, Vec<u128>))| {
            // The base's waiting events, which its timelines have already.
            if input.is_waiting() {
                return Intake { steps_from: Day(i32::MAX), ..Intake::whole(position) };
            }
            let taken = checksums.iter().filter_map(|it| known.get(it).copied()).max();
            known.extend(checksums.iter().map(|&it| (it, taken.unwrap_or(until).max(until))));
            let from = taken.map_or(ALWAYS, |Day(taken)| Day(taken.saturating_add(1)));
            Intake { position, sets_from: from, steps_from: from }
        };
        let intakes = inputs.iter().zip(checksums).enumerate().map(intake).collect();
        Ok(Sources { known, intakes })
    }

    pub fn intake(&self, input: usize) -> Intake {
        self.intakes.get(input).copied().unwrap_or(Intake::whole(input))
    }

    pub fn warning(&self) -> Option<Warning> {
        let repeated = self.intakes.iter().filter(|intake| intake.sets_from != ALWAYS).count();
        (repeated > 0).then_some(Warning::RepeatedFiles(repeated))
    }

    /// Writes them into a generation's `folder`, if there are any.
    pub fn write(&self, folder: &Path) -> io::Result<Option<DataFile>> {
        let entry = |(checksum, Day(day)): (&u128, &Day)| {
            [&checksum.to_le_bytes()[..], &day.to_le_bytes()].concat()
        };
        let content = Vec::from_iter(self.known.iter().flat_map(entry));
        (!content.is_empty())
            .then(|| write_whole(folder, PATH.to_owned(), String::new(), &content))
            .transpose()
    }
}

fn of_base(base: &Base) -> Result<BTreeMap<u128, Day>, BuildError> {
    let Some((home, file)) = base.manifest.all_files().find(|(_, file)| file.path == PATH) else {
        return Ok(BTreeMap::new());
    };
    let content = base.read_in(home, file)?;
    let entries =
        content.as_chunks::<ENTRY_BYTES>().0.iter().map(|&[checksum @ .., a, b, c, d]| {
            (u128::from_le_bytes(checksum), Day(i32::from_le_bytes([a, b, c, d])))
        });
    Ok(entries.collect())
}
