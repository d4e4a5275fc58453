//! An index from a key to the partitions of a lake that hold it, and the SQL rewrite that uses it.
//!
//! ```text
//! lake --> scan --> segment --> file --> index --> filter --> sql
//! files    keys     sorted      stored   look-up   condition  spliced into the query
//! ```
//!
//! A rewritten query returns the same rows as the original: only partitions that the index has
//! read whole, and that have since been quiet, are ever left out. Call
//! [`PartitionIndex::checked_against`] before each rewrite, unless those never change.

mod error;
mod file;
mod filter;
mod index;
mod key;
mod lake;
mod parallel;
mod report;
mod scan;
mod segment;
mod spread;
mod sql;
mod table;
mod update;

pub use error::{Error, FileProblem};
pub use file::Definition;
pub use index::{Found, PartitionIndex};
pub use lake::{Folder, Lake, LakeFile};
pub use report::Report;
pub use spread::{Workers, read_keys};
pub use sql::{Pruned, Rewritten, Untouched, rewrite};
pub use table::{Session, TableName};
pub use update::{Sealing, Update, build};
