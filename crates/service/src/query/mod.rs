//! The query workflow: from a request, through the active table, to a response.

mod active;
mod answer;
mod batch;
mod budget;
mod error;
mod extras;
mod filter;
pub mod limits;
mod list;
mod live;
mod question;
mod reader;
mod request;
mod response;
mod snapshot;
mod suggest;
mod view;

pub use batch::Batch;
pub use budget::Budget;
pub use error::{Damage, QueryError};
pub use filter::Condition;
pub use list::TenantList;
pub use question::{Op, Question};
pub use reader::{Reader, ReaderOptions};
pub(crate) use request::parse_object;
pub use request::{DEFAULT_LIMIT, Request, Windows};
pub use response::{EventUsers, Figures, Response, SetUsers, StepUsers, Users, WindowResult};
pub use snapshot::Snapshot;
pub use view::View;
