//! What a cell means: the row rules, applied a column at a time.

mod days;
mod details;
mod ids;

use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};
pub use days::{days, moments};
pub use details::{identities, orders, place_identity, values};
pub(crate) use details::{order, own_identity, value};
pub(crate) use ids::whole_number;
pub use ids::{IdColumn, id_text};
use sparse_index_core::InvalidAmount;

use crate::{quote, time::InvalidTime};

/// What one cell gave.
pub type Cell<T> = Result<T, Flaw>;

/// Reads each number of a column.
#[inline]
pub fn each<N: ArrowPrimitiveType, T>(
    numbers: &PrimitiveArray<N>,
    mut read: impl FnMut(N::Native) -> Cell<T>,
) -> Vec<Cell<T>> {
    if numbers.null_count() == 0 {
        return numbers.values().iter().map(|&number| read(number)).collect();
    }
    numbers.iter().map(|number| read(number.ok_or(Flaw::Null)?)).collect()
}

/// Why a cell has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Flaw {
    #[error("is empty")]
    Null,
    #[error("is longer than {} bytes", sparse_index_core::limits::MAX_NAME_BYTES)]
    TooLong,
    #[error("is not UTF-8 text")]
    NotText,
    #[error("is not a whole number that its type holds exactly, so two ids could be one")]
    NotWhole,
    #[error("is not a time in a known spelling (--time-format takes another, such as %d.%m.%y)")]
    UnknownSpelling,
    #[error("does not match --time-format")]
    WrongFormat,
    #[error("is not a date and time that exists")]
    NoSuchTime,
    #[error(
        "is too small for an epoch time; if it counts days, pass --time-format excel for a \
         spreadsheet's, or epoch-days for those since 1970"
    )]
    SmallNumber,
    #[error(
        "could have its day or its month first; pass --time-format, such as '%d/%m/%Y %H:%M:%S' \
         or '%m/%d/%Y'"
    )]
    AmbiguousDate,
    #[error("has a year of two digits, for which --time-format needs %y, not %Y")]
    ShortYear,
    #[error(
        "is a damaged id: it was rounded as a number, so that several users may have become one. \
         Export the ids whole: in a spreadsheet, import that column as text before saving it"
    )]
    Rounded,
    #[error("is not a number such as -1234.5 (--decimal-comma reads a text file's -1.234,5)")]
    HasComma,
    #[error(transparent)]
    NotAValue(InvalidAmount),
    #[error("is not a whole number of at most 64 bits")]
    NotAnOrder,
}

impl Flaw {
    /// Whether other rows have it unnoticed, or so many that they must not be skipped.
    pub(crate) fn affects_many(self) -> bool {
        matches!(self, Flaw::AmbiguousDate | Flaw::ShortYear | Flaw::Rounded)
    }

    pub(crate) fn describe(self, column: &str, cell: &str) -> String {
        format!("column {}: {} {self}", quote(column), quote(cell))
    }
}

impl From<InvalidTime> for Flaw {
    fn from(invalid: InvalidTime) -> Flaw {
        match invalid {
            InvalidTime::Empty => Flaw::Null,
            InvalidTime::UnknownSpelling => Flaw::UnknownSpelling,
            InvalidTime::WrongFormat => Flaw::WrongFormat,
            InvalidTime::NoSuchTime => Flaw::NoSuchTime,
            InvalidTime::SmallNumber => Flaw::SmallNumber,
            InvalidTime::ShortYear => Flaw::ShortYear,
            InvalidTime::AmbiguousDate => Flaw::AmbiguousDate,
        }
    }
}
