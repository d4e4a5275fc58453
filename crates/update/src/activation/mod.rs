//! The load and swap workflows, which take a written generation to being the active one.
//!
//! ```text
//! plan or request --> verifying --> filling --> sealing --> validating --> replaying --> active
//!                     \___________ Run::load __________/    \__________ Run::swap __________/
//! ```
//!
//! Every step may run twice, at once with another, or die at any storage call. Only the holder of
//! the lease writes to a table, only ever to the inactive one, and the active slot changes in one
//! compare-and-swap of the control state.

mod after_swap;
mod epochs;
mod erased;
mod fill;
mod plan;
mod run;
mod state;
mod upload;
mod validate;

pub(crate) use epochs::new_epoch;
pub(crate) use plan::read_manifest;
pub use plan::{DEFAULT_MAX_SHRINK_PERCENT, RequestError};
pub use run::{Next, Report, Run};
pub(crate) use state::update as update_state;
pub use upload::upload;
pub(crate) use upload::{upload_files, upload_rest};
pub use validate::check_active;
