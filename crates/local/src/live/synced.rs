//! A record, outside `live.redb`, of what was acknowledged. redb takes a damaged last commit for
//! one that a crash cut short, and goes back to the one before. Only this can tell the two apart.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use crate::files;

pub(super) const FILE_NAME: &str = "live.synced";

/// How much a file has been given.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub syncs: u64,
    pub batches: u64,
}

/// What the file with this `source` last acknowledged. That is nothing without a readable record.
pub(super) fn read(root: &Path, source: &str) -> io::Result<Progress> {
    let line = files::if_present(fs::read(root.join(FILE_NAME)))?.unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    let mut numbers = line.split(' ').skip(2).map(|number| number.parse().unwrap_or(0));
    let (syncs, batches) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let progress = Progress { syncs, batches };
    Ok(if line == spell(source, progress) { progress } else { Progress::default() })
}

/// In place and unsynced: a power cut can only leave it behind the file, which refuses nothing.
pub(super) fn write(root: &Path, source: &str, progress: Progress) -> io::Result<()> {
    let file = File::options().create(true).write(true).truncate(false).open(root.join(FILE_NAME));
    file?.write_all(spell(source, progress).as_bytes())
}

fn spell(source: &str, Progress { syncs, batches }: Progress) -> String {
    let fields = format!("1 {source} {syncs:020} {batches:020}");
    format!("{fields} {:08x}\n", crc32fast::hash(fields.as_bytes()))
}
