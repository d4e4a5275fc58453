use std::fmt;

use serde::{Deserialize, Serialize};

use crate::TableFormat;

/// Why the input cannot be read. Each problem is a cause and a remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option is malformed, or some do not go together.
    #[error("{0}")]
    Options(String),
    /// A path gives no files, or a file cannot be read as a whole.
    #[error("{}: {problem}", on_one_line(.file))]
    File {
        /// Its path.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A file does not have the columns that the options ask for.
    #[error("{}: {problem}", on_one_line(.file))]
    Columns {
        /// Its path.
        file: String,
        /// What it lacks, and what it has.
        problem: String,
    },
    /// A path is a table's, and so must be read through that format's own library.
    #[error(
        "{}: this is {format} table, whose folder also holds deleted rows; read it with the command \
         of the Python package, which `pip install 'sparse-index[lakes]'` gives, or export it to \
         plain Parquet first",
        on_one_line(.path)
    )]
    Table {
        /// As it was given.
        path: String,
        /// Iceberg or Delta.
        format: TableFormat,
    },
    /// A row cannot be read.
    #[error("{0}; correct it, or pass --skip-bad-rows")]
    Row(BadRow),
    /// A row shows that many are misread or lost, so skipping it would not help.
    #[error("{0}")]
    Misread(BadRow),
}

impl Error {
    /// The file and the row, by which the first of several errors is told.
    pub fn place(&self) -> Option<(&str, u64)> {
        match self {
            Error::Row(bad) | Error::Misread(bad) => Some((&bad.file, bad.row)),
            Error::File { file, .. } | Error::Columns { file, .. } => Some((file, u64::MAX)),
            Error::Options(_) | Error::Table { .. } => None,
        }
    }

    /// A `problem` with a file as a whole.
    pub fn of_file(file: &str, problem: impl fmt::Display) -> Error {
        Error::File { file: file.to_owned(), problem: problem.to_string() }
    }
}

/// A row that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BadRow {
    /// The file's path.
    pub file: String,
    /// From 1. In a text file it is the line, counting the header.
    pub row: u64,
    /// The cell, if one is to blame, and what is wrong.
    pub problem: String,
}

impl BadRow {
    pub(crate) fn new(file: &str, row: u64, problem: impl fmt::Display) -> BadRow {
        BadRow { file: file.to_owned(), row, problem: problem.to_string() }
    }
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, row {}: {}", on_one_line(&self.file), self.row, self.problem)
    }
}

/// Users' text for a message: quoted, with control characters escaped, and not too long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A file's name, which must not pass for a further line of its message.
pub(crate) fn on_one_line(name: &str) -> String {
    name.replace('\n', "\\n")
}
