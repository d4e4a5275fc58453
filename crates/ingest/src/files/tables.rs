//! Tables whose folders also hold deleted rows, and so must never be read as plain files.

use std::{fmt, fs, path::Path};

use crate::Error;

/// Of the file that has one version of an Iceberg table.
const VERSION_ENDING: &str = ".metadata.json";

/// A format of such tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are their names")]
pub enum TableFormat {
    Delta,
    Hudi,
    Iceberg,
}

impl TableFormat {
    /// The one that a file or folder of this name belongs to.
    fn of_name(name: &str) -> Option<TableFormat> {
        match name {
            "_delta_log" => Some(TableFormat::Delta),
            ".hoodie" => Some(TableFormat::Hudi),
            _ if name.contains(VERSION_ENDING) => Some(TableFormat::Iceberg),
            _ => None,
        }
    }

    /// Fails if a local `path` names a table.
    pub fn refuse(path: &Path) -> Result<(), Error> {
        let is_a_version = path.to_string_lossy().ends_with(VERSION_ENDING);
        let folder = path.parent().and_then(Path::parent).filter(|_| is_a_version);
        TableFormat::refuse_within(folder.unwrap_or(path), path)
    }

    /// Fails if a local `folder`, to which the path `given` has led, is a table's.
    pub(super) fn refuse_within(folder: &Path, given: &Path) -> Result<(), Error> {
        TableFormat::of_folder(folder).map_or(Ok(()), |format| {
            Err(format.met_at(&given.to_string_lossy(), &folder.to_string_lossy(), folder == given))
        })
    }

    fn of_folder(folder: &Path) -> Option<TableFormat> {
        let logs = ["_delta_log", ".hoodie"].into_iter().filter(|log| folder.join(log).is_dir());
        let metadata = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
        let files = metadata.map(|file| file.file_name().display().to_string());
        logs.map(String::from).chain(files).find_map(|name| TableFormat::of_name(&name))
    }

    /// That of the table to which a remote file belongs, with the table's folder.
    pub(super) fn of_url(url: &str) -> Option<(TableFormat, &str)> {
        let mut ends = url.match_indices('/').map(|(end, _)| end);
        ends.find_map(|end| {
            let format = TableFormat::of_name(url[end + 1..].split('/').next()?)?;
            let folder = &url[..end];
            Some((
                format,
                folder
                    .strip_suffix("/metadata")
                    .filter(|_| format == TableFormat::Iceberg)
                    .unwrap_or(folder),
            ))
        })
    }

    /// The error for a `path` that reaches into the table at `root`, unless it names all of it.
    pub(super) fn met_at(self, path: &str, root: &str, is_root: bool) -> Error {
        let names_a_version = self == TableFormat::Iceberg && path.ends_with(VERSION_ENDING);
        let remedy = match self {
            TableFormat::Hudi => {
                "export it to plain Parquet first, for instance with Athena's UNLOAD"
            }
            _ if is_root || names_a_version => {
                return Error::Table { path: path.to_owned(), format: self };
            }
            _ => "give the table's own folder as a path by itself",
        };
        Error::of_file(
            path,
            format!("{root} is {self} table, whose folder also holds deleted rows; {remedy}"),
        )
    }
}

impl fmt::Display for TableFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self:?}", if *self == TableFormat::Iceberg { "an" } else { "a" })
    }
}
