//! A zip archive, which is read as the folder that it would unpack to.

use std::{
    fmt,
    fs::File,
    io::{self, BufReader, Seek},
    iter,
    sync::Arc,
};

use tempfile::NamedTempFile;
use zip::ZipArchive;

use super::{
    Chunk, Chunks, Reader,
    unpack::{Allowance, MAX_LAYERS, read_error},
    workbook,
};
use crate::{
    Error, InputFile,
    files::{Source, is_bookkeeping},
};

const MAX_MEMBERS: usize = 1_000_000;

pub(super) type Archive = ZipArchive<BufReader<File>>;

pub(super) fn open<'a>(
    reader: &'a Reader,
    file: &InputFile,
    allowance: Allowance,
) -> Result<Chunks<'a>, Error> {
    let content = on_disk(file).map_err(|error| read_error(&file.name, &error))?;
    let mut archive = ZipArchive::new(BufReader::new(content)).map_err(|it| damaged(file, it))?;
    let declared = allowance.require(archive.decompressed_size().unwrap_or(0));
    declared.map_err(|error| file.error(error))?;
    if allowance.depth >= MAX_LAYERS || archive.len() > MAX_MEMBERS {
        return Err(file.error(format!(
            "it is inside {MAX_LAYERS} other archives, or has over {MAX_MEMBERS} members; unpack it first"
        )));
    } else if archive.index_for_name("xl/workbook.xml").is_some() {
        return workbook::open(reader, file, archive, &allowance);
    } else if ["xl/workbook.bin", "META-INF/manifest.xml"]
        .iter()
        .any(|it| archive.index_for_name(it).is_some())
    {
        return Err(file.error("it is a workbook of another kind; save it as .xlsx or CSV"));
    }

    let (file, members) = (file.clone(), archive.len());
    let inside = allowance.inside();
    Ok(Box::new((0..members).flat_map(move |position| -> Chunks<'a> {
        let member = unpack_member(reader, &file, &mut archive, position, &inside);
        let opened =
            member.and_then(|it| it.map(|it| reader.open_within(&it, inside.clone())).transpose());
        // The members' own sizes are not shares of the archive's.
        let share = file.bytes / members as u64;
        let done =
            iter::once_with(move || Ok(Chunk { bytes: share, batches: Box::new(iter::empty()) }));
        match opened {
            Ok(chunks) => {
                let chunks = chunks.into_iter().flatten();
                Box::new(chunks.map(|chunk| Ok(Chunk { bytes: 0, ..chunk? })).chain(done))
            }
            Err(error) => Box::new(iter::once_with(|| Err(error))),
        }
    })))
}

/// The library needs to seek, so an archive in an object store is copied first.
fn on_disk(file: &InputFile) -> io::Result<File> {
    if let Source::Local(path) = &file.source {
        return File::open(&**path);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file.stream()?, &mut copy)?;
    copy.rewind().map(|()| copy)
}

/// A member in a temporary file, whose name is never taken from the archive.
fn unpack_member(
    reader: &Reader,
    file: &InputFile,
    archive: &mut Archive,
    position: usize,
    allowance: &Allowance,
) -> Result<Option<InputFile>, Error> {
    let inner = archive.name_for_index(position).transpose().map_err(|it| damaged(file, it))?;
    let inner = inner.unwrap_or_default().replace('\\', "/");
    let name = format!("{}/{inner}", file.name);
    let mut parts = inner.trim_start_matches('/').split('/').filter(|&it| it != "." && it != "..");
    if parts.any(is_bookkeeping) || reader.rules.excluded.has(&name, &file.name) {
        return Ok(None);
    }
    let member = archive.by_index(position).map_err(|cause| {
        Error::of_file(&name, format!("it cannot be unpacked ({cause}); unpack the archive first"))
    })?;
    let mut copy = NamedTempFile::new().map_err(|cause| {
        Error::of_file(&name, format!("there is no room to unpack it ({cause}); set TMPDIR"))
    })?;
    let bytes = io::copy(&mut allowance.limit(member), &mut copy);
    let bytes = bytes.map_err(|error| read_error(&name, &error))?;
    let source = Source::Local(Arc::new(copy.into_temp_path()));
    Ok(Some(InputFile::new(name.into(), bytes, source)))
}

pub(super) fn damaged(file: &InputFile, cause: impl fmt::Display) -> Error {
    file.error(format!(
        "it cannot be opened ({cause}); if it is truncated or corrupt, export it again"
    ))
}
