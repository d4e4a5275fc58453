//! An index on AWS: generations and the journal in S3, tables and the control state in DynamoDB,
//! and the pointer in SSM. `docs/internals/data-model.md` describes the items. It links no Arrow.

mod attributes;
mod backlog;
mod batch;
mod config;
mod control;
mod deltas;
mod error;
mod generations;
mod journal;
mod objects;
mod pointer;
mod prefix;
mod requests;
mod retries;
mod s3;
mod sdk;
mod sockets;
mod stack;
mod stream_config;
mod tables;
pub mod telemetry;

pub use backlog::{Backlog, Delivery, Leftover};
pub use config::{Config, InvalidConfig};
pub use error::OpenError;
pub use generations::generation_of_manifest;
pub use objects::{S3Object, S3Objects};
pub use prefix::Prefix;
pub use stack::Stack;
pub use stream_config::StreamConfig;
