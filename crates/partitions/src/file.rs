//! The index's file. `docs/internals/formats.md` gives the bytes.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Error, FileProblem, TableName,
    key::KeyType,
    segment::{Id, Segment},
};

const MAGIC: &[u8; 8] = b"SPIXPART";
const VERSION: u32 = 1;

/// What an index is of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// The lake: an absolute path, or an `s3://` URL.
    pub lake: String,
    /// What queries call the table.
    pub table: TableName,
    /// The key's column.
    pub key: String,
    /// A partition is sealed once it has not changed for so long.
    pub seal_after_seconds: u32,
}

impl Definition {
    pub(crate) fn error(&self, problem: String) -> Error {
        Error::Lake { lake: self.lake.clone(), problem }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    #[serde(flatten)]
    pub definition: Definition,
    pub key_type: KeyType,
    /// When the last listing of the lake began.
    pub listed_at: Timestamp,
    pub next_id: Id,
    /// How many retired ids the segments may still hold.
    pub retired_ids: u32,
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Partition {
    /// Its folders below the lake, such as `dt=2026-06-30/hour=07`.
    pub path: String,
    /// `None` if a file of it could not be read.
    pub id: Option<Id>,
    /// Changes when one of its files is added, removed or written.
    pub fingerprint: String,
    /// In milliseconds since 1970.
    pub changed_at: i64,
}

impl Header {
    /// Whether the index knows all of the partition's keys, and no more were on their way.
    pub fn is_settled(&self, partition: &Partition) -> bool {
        let quiet_for = self.listed_at.as_millisecond().saturating_sub(partition.changed_at);
        partition.id.is_some() && quiet_for >= i64::from(self.definition.seal_after_seconds) * 1000
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub header: Header,
    /// The oldest and largest first.
    pub segments: Vec<Segment>,
}

impl Contents {
    pub fn read(path: &Path) -> Result<Contents, Error> {
        let bytes = fs::read(path).map_err(FileProblem::Read);
        bytes.and_then(|bytes| Contents::decode(&bytes.into())).map_err(|problem| problem.at(path))
    }

    fn decode(file: &Bytes) -> Result<Contents, FileProblem> {
        const CUT_SHORT: FileProblem = FileProblem::Damaged("it is cut short");
        let rest = file.strip_prefix(MAGIC).ok_or(FileProblem::Foreign)?;
        let (&version, rest) = rest.split_first_chunk().ok_or(CUT_SHORT)?;
        let found = u32::from_le_bytes(version);
        if found != VERSION {
            return Err(FileProblem::Version { found, known: VERSION });
        }
        let (mut rest, &checksum) = rest.split_last_chunk().ok_or(CUT_SHORT)?;
        if crc32fast::hash(rest) != u32::from_le_bytes(checksum) {
            return Err(FileProblem::Damaged("its checksum does not match"));
        }

        let header = serde_json::from_slice(take_section(&mut rest).ok_or(CUT_SHORT)?);
        let header = header.map_err(|_| FileProblem::Damaged("its header is malformed"))?;
        let mut segments = Vec::new();
        while !rest.is_empty() {
            segments.push(Segment(file.slice_ref(take_section(&mut rest).ok_or(CUT_SHORT)?)));
        }
        Ok(Contents { header, segments })
    }

    /// Replaces `path`, so that even after a power cut it is either old or whole. Returns its size.
    pub fn write(&self, path: &Path, _: &WriteLock) -> Result<u64, Error> {
        self.replace(path).map_err(|error| FileProblem::Write(error).at(path))
    }

    fn replace(&self, path: &Path) -> io::Result<u64> {
        // The lock makes one name enough, and so a killed writer leaves nothing for good.
        let draft = path.with_added_extension("draft");
        let mut file = File::create(&draft)?;
        let written = self.encode(&mut file).and_then(|()| file.sync_all());
        written
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| _ = fs::remove_file(&draft))?;
        Ok(file.metadata()?.len())
    }

    fn encode(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        let header = serde_json::to_vec(&self.header)?;
        let segments = self.segments.iter().map(|segment| &segment.0[..]);
        let mut checksum = crc32fast::Hasher::new();
        for section in [&header[..]].into_iter().chain(segments) {
            for bytes in [&(section.len() as u64).to_le_bytes(), section] {
                checksum.update(bytes);
                out.write_all(bytes)?;
            }
        }
        out.write_all(&checksum.finalize().to_le_bytes())
    }
}

fn take_section<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (&length, rest) = bytes.split_first_chunk()?;
    let section;
    (section, *bytes) = rest.split_at_checked(u64::from_le_bytes(length).try_into().ok()?)?;
    Some(section)
}

/// Keeps an update from putting back what a build has just replaced.
pub(crate) struct WriteLock {
    _file: File,
}

impl WriteLock {
    pub fn wait_for(index: &Path) -> Result<WriteLock, Error> {
        let file =
            File::options().create(true).append(true).open(index.with_added_extension("lock"));
        let locked = file.and_then(|file| file.lock().map(|()| WriteLock { _file: file }));
        locked.map_err(|error| FileProblem::Write(error).at(index))
    }
}
