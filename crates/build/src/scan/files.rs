//! Shares the input among threads: a file each while there are enough, then chunks of the rest.

use std::{
    iter,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use sparse_index_core::lock;
use sparse_index_ingest::{Chunk, Chunks, Error, InputFile, Reader};

pub(super) struct SharedFiles<'a> {
    reader: &'a Reader,
    files: Vec<Mutex<State<'a>>>,
    next_file: AtomicUsize,
}

enum State<'a> {
    Unopened(&'a InputFile),
    Open(Chunks<'a>),
    Done,
}

impl<'a> SharedFiles<'a> {
    pub fn new(inputs: &'a [InputFile], reader: &'a Reader) -> SharedFiles<'a> {
        let files = inputs.iter().map(|file| Mutex::new(State::Unopened(file))).collect();
        SharedFiles { reader, files, next_file: AtomicUsize::new(0) }
    }

    /// The chunks for one thread, each with the position of its file.
    pub fn chunks(&self) -> impl Iterator<Item = (usize, Result<Chunk<'a>, Error>)> {
        let all = 0..self.files.len();
        let own = iter::repeat_with(|| self.next_file.fetch_add(1, Ordering::Relaxed));
        own.take_while(|&at| at < self.files.len()).chain(all).flat_map(move |at| {
            iter::from_fn(move || Some((at, self.next_chunk(&self.files[at]).transpose()?)))
        })
    }

    fn next_chunk(&self, file: &Mutex<State<'a>>) -> Result<Option<Chunk<'a>>, Error> {
        let mut state = lock(file);
        let mut chunks = match std::mem::replace(&mut *state, State::Done) {
            State::Unopened(file) => self.reader.open(file)?,
            State::Open(chunks) => chunks,
            State::Done => return Ok(None),
        };
        Ok(chunks.next().transpose()?.inspect(|_| *state = State::Open(chunks)))
    }
}
