//! The files that timelines have read, by checksum. A row with no id of its own is known by its
//! place in its file, so a file that comes again adds nothing.

use std::{collections::BTreeMap, io, path::Path};

use sparse_index_core::{Day, manifest::DataFile};
use sparse_index_generation::write_whole;
use sparse_index_ingest::InputFile;

use crate::{Base, BuildError, Options, Warning, aggregate::in_order};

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

/// The first day to take of one file.
#[derive(Clone, Copy)]
pub(crate) struct Intake {
    pub sets_from: Day,
    pub steps_from: Day,
}

impl Sources {
    /// Adds `inputs`, of which the build takes the days up to `until`, to those of its base.
    pub fn read(
        inputs: &[InputFile],
        options: &Options,
        until: Day,
    ) -> Result<Sources, BuildError> {
        let mut known = options.base.as_ref().map(of_base).transpose()?.unwrap_or_default();
        let mut intake = |(input, checksums): (&InputFile, Vec<u128>)| {
            // The base's waiting events, which its timelines have already.
            if input.is_waiting() {
                return Intake { sets_from: ALWAYS, steps_from: Day(i32::MAX) };
            }
            let taken = checksums.iter().filter_map(|it| known.get(it).copied()).max();
            known.extend(checksums.iter().map(|&it| (it, taken.unwrap_or(until).max(until))));
            let from = taken.map_or(ALWAYS, |Day(taken)| Day(taken.saturating_add(1)));
            Intake { sets_from: from, steps_from: from }
        };
        let mut sizes = BTreeMap::<u64, usize>::new();
        inputs.iter().for_each(|input| *sizes.entry(input.bytes()).or_default() += 1);
        let checksums = |at: usize| inputs[at].checksums(sizes[&inputs[at].bytes()] > 1);
        let intakes = in_order(inputs.len(), options.threads_within_memory(), checksums, |each| {
            let each = inputs.iter().zip(each);
            each.map(|(input, own)| own.map(|own| intake((input, own)))).collect::<Result<_, _>>()
        })?;
        Ok(Sources { known, intakes })
    }

    pub fn intake(&self, input: usize) -> Intake {
        self.intakes.get(input).copied().unwrap_or(Intake { sets_from: ALWAYS, steps_from: ALWAYS })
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
