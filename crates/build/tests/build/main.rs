//! Builds from real files, and compares what was written with what the rows mean.
#![allow(clippy::unwrap_used, clippy::panic)]

mod aggregation;
mod bad_input;
mod dialects;
mod exports;
mod finding_files;
mod incremental;
mod json_files;
mod lines;
mod parquet_files;
mod presets;
mod support;
mod text_files;
mod times;
mod waiting;
