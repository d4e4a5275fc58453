//! The stream function's binary, on the sample events and a fake of AWS.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod dynamodb;
mod index;
mod json_records;
