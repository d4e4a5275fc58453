//! Takes the compression off a stream, up to a limit on what one file may unpack to.

use std::{
    io::{self, Cursor, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use flate2::read::MultiGzDecoder;

use crate::{Error, InputFile};

/// A file may unpack to this, plus so many times its size. Real events stay under 100 times.
const FREE_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 500;
/// Of archives within archives, and of compression within compression.
pub(super) const MAX_LAYERS: usize = 3;

const UNSUPPORTED: [(&[u8], &str); 10] = [
    (b"PK\x03\x04", "a compressed zip archive"),
    (b"PAR1", "compressed Parquet"),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook"),
    (b"Obj\x01", "an Avro file"),
    (b"ORC\x0a", "an ORC file"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"BZh9", "compressed with bzip2"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4"),
    (b"\xff\x06\0\0sNaP", "compressed with Snappy"),
    (b"7z\xbc\xaf", "a 7z archive"),
];
const TAR_MARK: (usize, &[u8]) = (257, b"ustar\0");
const GNU_TAR_MARK: (usize, &[u8]) = (257, b"ustar  \0");

pub(super) type Stream = Box<dyn Read + Send>;

/// The bytes that one file, with all that is inside it, may still unpack to.
#[derive(Clone)]
pub(super) struct Allowance {
    left: Arc<AtomicU64>,
    /// How many archives it is inside.
    pub depth: usize,
}

impl Allowance {
    pub fn of(file: &InputFile) -> Allowance {
        let bytes = file.bytes.saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES);
        Allowance { left: Arc::new(bytes.into()), depth: 0 }
    }

    /// The same, for the members of an archive.
    pub fn inside(self) -> Allowance {
        Allowance { depth: self.depth + 1, ..self }
    }

    pub fn require(&self, bytes: u128) -> io::Result<()> {
        if bytes <= self.left.load(Relaxed).into() { Ok(()) } else { Err(past_the_limit()) }
    }

    pub fn take(&self, bytes: usize) -> io::Result<()> {
        let taken = self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes as u64));
        taken.map(drop).map_err(|_| past_the_limit())
    }

    pub fn limit<R: Read>(&self, unpacked: R) -> impl Read + use<R> {
        let allowance = self.clone();
        Watched(unpacked, move |bytes| allowance.take(bytes))
    }
}

fn past_the_limit() -> io::Error {
    let free = FREE_BYTES >> 20;
    let message = format!(
        "it unpacks to more than {free} MiB plus {MAX_RATIO} times its size; if that is right, \
         unpack it first"
    );
    io::Error::new(io::ErrorKind::QuotaExceeded, message)
}

/// Reports the size of each read, and fails if the report does.
pub(super) struct Watched<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(usize) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(out)?;
        self.1(bytes).map(|()| bytes)
    }
}

/// The plain content of a file. Firehose compresses what CloudWatch has compressed already.
pub(super) fn unpack(
    file: &str,
    mut stream: Stream,
    allowance: &Allowance,
) -> Result<Stream, Error> {
    // Brotli alone has no mark of its own.
    if file.to_lowercase().ends_with(".br") {
        stream =
            Box::new(allowance.limit(brotli_decompressor::Decompressor::new(stream, 64 << 10)));
    }
    let failed = |error| read_error(file, &error);
    for _ in 0..=MAX_LAYERS {
        let mut start = Vec::new();
        stream.by_ref().take(512).read_to_end(&mut start).map_err(failed)?;
        refuse_other_formats(file, &start)?;
        let whole = Cursor::new(start.clone()).chain(stream);
        stream = match start[..] {
            [0x1f, 0x8b, ..] => Box::new(allowance.limit(MultiGzDecoder::new(whole))),
            // The second is a skippable frame, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(allowance.limit(zstd::Decoder::new(whole).map_err(failed)?))
            }
            _ => return Ok(Box::new(whole)),
        };
    }
    Err(Error::of_file(file, format!("it is compressed over {MAX_LAYERS} times; unpack it first")))
}

fn refuse_other_formats(file: &str, start: &[u8]) -> Result<(), Error> {
    let has = |(at, mark): (usize, &[u8])| start.get(at..).is_some_and(|it| it.starts_with(mark));
    let tar = (has(TAR_MARK) || has(GNU_TAR_MARK)).then_some("a tar archive");
    match UNSUPPORTED.iter().find(|(mark, _)| has((0, mark))).map(|it| it.1).or(tar) {
        Some(kind) => Err(Error::of_file(
            file,
            format!("it is {kind}; unpack it, or save it as Parquet, CSV, JSON or .xlsx"),
        )),
        None => Ok(()),
    }
}

pub(super) fn read_error(file: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::QuotaExceeded => Error::of_file(file, error),
        _ => Error::of_file(
            file,
            format!(
                "it cannot be read to its end ({error}); if it is truncated or corrupt, export it \
                 again"
            ),
        ),
    }
}
