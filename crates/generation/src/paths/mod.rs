//! `paths/`: one Parquet row for each path, and each set with values, of each tenant and window.

mod read;
mod write;

pub use read::read_paths;
use sparse_index_core::layers::paths::Kind;
pub use write::PathsWriter;

/// How the column `kind` spells each, in the order of [`Kind`].
const KINDS: [(Kind, &str); 3] = [(Kind::Whole, "whole"), (Kind::Cut, "cut"), (Kind::Set, "set")];
const AMOUNTS: [&str; 3] = ["value_sum", "value_min", "value_max"];
const AMOUNT_TYPE: arrow_schema::DataType =
    arrow_schema::DataType::Decimal128(38, sparse_index_core::Amount::DECIMALS as i8);
