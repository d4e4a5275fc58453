//! Requests and responses, and the way from one to the other once a tenant is in memory.

mod asked;
mod budget;
mod error;
mod fields;
mod figures;
mod filter;
pub mod limits;
mod question;
mod request;
mod response;
mod snapshot;
mod suggest;
mod table;
pub mod tidy;
mod window;

pub use asked::Asked;
pub use budget::Budget;
pub use error::{Damage, ErrorObject, QueryError};
pub use fields::MICROS_PER_DAY;
pub(crate) use fields::MICROS_PER_SECOND;
pub use fields::{Name, Properties, Step, Within};
pub(crate) use figures::above;
pub use figures::{
    Credited, EventUsers, Figures, Listed, SetUsers, StepUsers, SumBounds, TimesUsers, Users,
    ValueFigures, ValueUsers,
};
pub use filter::{Condition, Term};
pub use question::{Attribution, Funnel, Op, Question, Retention};
pub(crate) use question::{Model, Ties};
pub use request::{DEFAULT_LIMIT, Request, parse_object};
pub use response::{Group, Response, WindowResult};
pub use snapshot::{Fetched, Fresh, Snapshot, require_generation};
pub use table::{Table, TableColumn, TableShape, TableValue, ValueType};
pub use window::{Dates, Every, Start, Window};
