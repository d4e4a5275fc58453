//! Brings what a request needs from the active table into memory.

mod active;
mod batch;
mod files;
mod list;
mod live;
mod reader;
mod view;

pub use batch::Batch;
pub use list::TenantList;
pub use reader::{Reader, ReaderOptions};
pub use view::View;
