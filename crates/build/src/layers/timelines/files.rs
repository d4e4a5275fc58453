//! The files that one part puts its blocks in.

use std::{io, path::Path};

use sparse_index_core::{
    layers::timelines::{
        format::{Column, Encoder, FileName, Place},
        write::Output,
    },
    manifest::DataFile,
};
use sparse_index_generation::write_whole;

/// A file is made in memory, and a loader checks it there.
const BYTES_PER_FILE: usize = 16 << 20;

pub(super) struct BlockFiles<'a> {
    encoder: Encoder,
    folder: &'a Path,
    part: u32,
    content: Vec<u8>,
    written: Vec<DataFile>,
}

impl<'a> BlockFiles<'a> {
    pub fn new(folder: &'a Path, part: u32) -> io::Result<BlockFiles<'a>> {
        Ok(BlockFiles {
            encoder: Encoder::new()?,
            folder,
            part,
            content: Vec::new(),
            written: Vec::new(),
        })
    }

    pub fn finish(mut self) -> io::Result<Vec<DataFile>> {
        self.flush().map(|()| self.written)
    }

    fn name(&self) -> FileName {
        FileName { home: None, number: (self.part, self.written.len() as u32) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.content.is_empty() {
            self.written.push(write_whole(
                self.folder,
                self.name().path(),
                String::new(),
                &self.content,
            )?);
            self.content.clear();
        }
        Ok(())
    }
}

impl Output for BlockFiles<'_> {
    fn encoder(&mut self) -> &mut Encoder {
        &mut self.encoder
    }

    fn put(&mut self, _: Column, block: &[u8], files: &mut Vec<FileName>) -> io::Result<Place> {
        if self.content.len() + block.len() > BYTES_PER_FILE {
            self.flush()?;
        }
        let place = Place::new(self.name(), files, self.content.len() as u64, block)?;
        self.content.extend_from_slice(block);
        Ok(place)
    }
}
