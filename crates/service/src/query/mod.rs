//! Brings what a request needs from the active table into memory.

mod active;
mod all_tenants;
mod batch;
mod files;
mod list;
mod live;
mod patch;
mod reader;
mod view;

pub use batch::Batch;
pub use reader::{Reader, ReaderOptions};
pub use view::View;
