//! Partition indexes over HTTP: look-ups, rewrites, and a proxy that rewrites Trino's queries.

mod failure;
mod forward;
mod indexes;
mod late_files;
mod links;
mod probe;
mod routes;
mod upstream;

pub use forward::{Masks, proxy};
pub use indexes::{IndexFile, Indexes, Outcome};
pub use late_files::{LateFiles, OpenLake};
pub use routes::{document, routes};
pub use upstream::{Upstream, UpstreamError};
