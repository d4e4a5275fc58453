//! Brings what a request needs from the active table into memory.

mod active;
mod all_tenants;
mod batch;
mod files;
mod list;
mod live;
mod patch;
mod reader;
mod sql;
mod view;
mod work;

pub use batch::Batch;
pub use reader::{Reader, ReaderOptions};
pub use sql::{Provenance, SqlResponse};
pub use view::View;
pub use work::Work;
