//! Runs on their way between machines that number all names alike, in order. A *piece* is some
//! records of one run that belong to one part.

use std::{io, mem};

use super::{
    RunStore, UserKey,
    record::Record,
    runs::{RunWriter, Runs},
};

/// A shuffle holds thousands of pieces in memory at once.
const PIECE_BYTES: usize = 32 << 10;
const MAX_RUN_BYTES: usize = 8 << 20;

/// Cuts runs into pieces.
pub(crate) struct Cutter {
    runs: Runs,
    done: usize,
}

type PieceOfPart = (u32, Vec<u8>);

impl Cutter {
    pub fn new(runs: RunStore) -> Cutter {
        Cutter { runs: runs.finish(), done: 0 }
    }

    /// The pieces of the next run, each after its part and with `label` as its first byte.
    pub fn next(
        &mut self,
        starts: &[UserKey<'_>],
        label: u8,
    ) -> io::Result<Option<Vec<PieceOfPart>>> {
        let Some(run) = self.runs.runs.get(self.done) else { return Ok(None) };
        let (mut pieces, mut block, mut part) = (Vec::<PieceOfPart>::new(), Vec::new(), 0);
        for at in run.blocks() {
            self.runs.read_block(run, at, &mut block)?;
            each_record(&block, |record, bytes| {
                while starts
                    .get(part as usize + 1)
                    .is_some_and(|&next| next <= (record.tenant, record.user))
                {
                    part += 1;
                }
                match pieces.last_mut() {
                    Some((own, piece)) if *own == part && piece.len() < PIECE_BYTES => {
                        piece.extend_from_slice(bytes)
                    }
                    _ => pieces.push((part, [&[label], bytes].concat())),
                }
            })?;
        }
        self.done += 1;
        Ok(Some(pieces))
    }
}

/// Makes runs of pieces that come in any order. Those that continue each other become one.
pub(crate) struct Receiver<'a> {
    runs: &'a RunStore,
    open: RunWriter,
    last: (u32, Vec<u8>),
    words: Vec<u64>,
}

impl<'a> Receiver<'a> {
    pub fn new(runs: &'a RunStore) -> Receiver<'a> {
        Receiver {
            runs,
            open: RunWriter::with_capacity(0),
            last: Default::default(),
            words: Vec::new(),
        }
    }

    /// Takes a piece without its label.
    pub fn add(&mut self, piece: &[u8]) -> io::Result<()> {
        let Record { tenant, user, .. } = Record::first(piece)?;
        if (tenant, user) <= (self.last.0, &self.last.1) || self.open.bytes() > MAX_RUN_BYTES {
            self.flush()?;
        }
        each_record(piece, |record, _| {
            self.words.clear();
            self.words.extend(record.words::<u64>());
            self.open.push(record.tenant, record.user, &self.words);
            self.last.0 = record.tenant;
            record.user.clone_into(&mut self.last.1);
        })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let run = mem::replace(&mut self.open, RunWriter::with_capacity(0));
        if run.bytes() == 0 { Ok(()) } else { self.runs.add(run) }
    }
}

fn each_record(mut records: &[u8], mut each: impl FnMut(Record<'_>, &[u8])) -> io::Result<()> {
    while !records.is_empty() {
        let record = Record::first(records)?;
        let (own, rest) = records.split_at(record.bytes());
        each(record, own);
        records = rest;
    }
    Ok(())
}
