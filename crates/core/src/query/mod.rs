//! Requests and responses, and the way from one to the other once a tenant is in memory.

mod asked;
mod budget;
mod error;
mod filter;
pub mod limits;
mod question;
mod request;
mod response;
mod snapshot;
mod suggest;

pub use asked::Asked;
pub use budget::Budget;
pub use error::{Damage, ErrorObject, QueryError};
pub use filter::Condition;
pub use question::{Op, Question};
pub use request::{DEFAULT_LIMIT, Request, Windows, parse_object};
pub use response::{EventUsers, Figures, Response, SetUsers, StepUsers, Users, WindowResult};
pub use snapshot::{Fetched, Fresh, Snapshot, require_generation};
