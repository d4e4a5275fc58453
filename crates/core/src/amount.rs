//! Values as fixed-point numbers, so that a sum is exact and does not depend on its order.

use std::{ops::AddAssign, str::FromStr};

use serde::{Deserialize, Serialize};

/// A number in units of 10^-[`Amount::DECIMALS`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Amount(pub i128);

/// Why a cell is not an [`Amount`]. Each completes a sentence about the cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum InvalidAmount {
    #[error("is not a number such as -1234.5, with no unit and no separator but the point")]
    NotANumber,
    #[error("has more than {} digits before the point", Amount::WHOLE_DIGITS)]
    TooLarge,
}

impl Amount {
    /// The digits after the point that are kept.
    pub const DECIMALS: u32 = 12;
    /// The most digits before the point, so that the sum of 10^11 values fits in 38 digits.
    pub(crate) const WHOLE_DIGITS: u32 = 15;

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        // Dividing floats would round twice, and could make 0.3 into 0.30000000000000004.
        format!("{}e-{}", self.0, Amount::DECIMALS).parse().unwrap_or(f64::NAN)
    }
}

/// Reads decimal text, with or without an exponent. Further decimals round half away from zero.
impl FromStr for Amount {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Amount, InvalidAmount> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i16 = exponent.parse().map_err(|_| InvalidAmount::NotANumber)?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        if digits().next().is_none() || !digits().all(|byte| byte.is_ascii_digit()) {
            return Err(InvalidAmount::NotANumber);
        }
        // With one digit more, to round by.
        let kept = whole.len() as i64 + i64::from(exponent) + i64::from(Amount::DECIMALS) + 1;
        let mut padded = digits().chain(std::iter::repeat(b'0')).take(kept.max(0) as usize);
        let tenths = padded.try_fold(0i128, |sum, digit| {
            let sum = sum * 10 + i128::from(digit - b'0');
            (sum < 10i128.pow(Amount::WHOLE_DIGITS + Amount::DECIMALS + 1)).then_some(sum)
        });
        let units = (tenths.ok_or(InvalidAmount::TooLarge)? + 5) / 10;
        Ok(Amount(if mantissa.starts_with('-') { -units } else { units }))
    }
}

/// What some values come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Values {
    /// How many there are.
    pub count: u64,
    /// Their total.
    pub sum: Amount,
    /// The smallest and the largest, if there are any.
    pub range: Option<(Amount, Amount)>,
}

impl From<Amount> for Values {
    fn from(value: Amount) -> Values {
        Values { count: 1, sum: value, range: Some((value, value)) }
    }
}

impl AddAssign for Values {
    fn add_assign(&mut self, other: Values) {
        self.count = self.count.wrapping_add(other.count);
        self.sum.0 = self.sum.0.wrapping_add(other.sum.0);
        self.range = widest(self.range, other.range);
    }
}

pub(crate) type Extremes = Option<(Amount, Amount)>;

pub(crate) fn widest(a: Extremes, b: Extremes) -> Extremes {
    a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).or(a).or(b)
}
