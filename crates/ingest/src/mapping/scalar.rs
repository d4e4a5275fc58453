//! DynamoDB's strings and numbers as text, so that the number 7 and the string `7` are one id.

use std::borrow::Cow;

use serde_json::Value;
use sparse_index_core::limits::MAX_NAME_BYTES;

use crate::{cells, time::InvalidTime};

/// DynamoDB's numbers are under 10^126.
const MAX_WHOLE_DIGITS: i64 = 126;

/// Why a value cannot be used. Each completes a sentence about the attribute, and none repeats the
/// value, which may be personal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("is missing")]
    Missing,
    #[error("is null")]
    Null,
    #[error("is empty")]
    Empty,
    #[error("is neither a string nor a number")]
    WrongType,
    #[error("is not a whole number")]
    NotWhole,
    #[error("is longer than {MAX_NAME_BYTES} bytes")]
    TooLong,
    #[error("does not begin with {0:?}")]
    NoPrefix(String),
    #[error(transparent)]
    NotATime(#[from] InvalidTime),
    #[error(transparent)]
    NotADetail(#[from] cells::Flaw),
}

pub(super) struct Scalar<'a> {
    /// A string, or a number's whole part in plain digits.
    pub text: Cow<'a, str>,
    /// A number's digits after the point, empty if it is whole. Those of one under 1 are shifted.
    pub fraction: String,
}

impl Scalar<'_> {
    pub fn read(value: &Value) -> Result<Scalar<'_>, Flaw> {
        match value.as_object().and_then(|typed| typed.iter().next()) {
            Some((kind, Value::String(text))) if kind == "S" => {
                Ok(Scalar { text: text.into(), fraction: String::new() })
            }
            Some((kind, Value::String(text))) if kind == "N" => number(text).ok_or(Flaw::WrongType),
            Some((kind, _)) if kind == "NULL" => Err(Flaw::Null),
            _ => Err(Flaw::WrongType),
        }
    }
}

/// Works on the digits, as 38 of them are more than a float holds.
fn number(text: &str) -> Option<Scalar<'static>> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (before, after) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all_digits = [before, after].concat();
    if all_digits.is_empty() || !all_digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits = all_digits.trim_start_matches('0');
    let width = digits.len() as i64 - after.len() as i64 + i64::from(exponent.parse::<i32>().ok()?);
    if digits.is_empty() || width <= 0 {
        return Some(Scalar { text: "0".into(), fraction: digits.to_owned() });
    }
    let width = (width <= MAX_WHOLE_DIGITS).then_some(width as usize)?;
    let (whole, fraction) = digits.split_at(width.min(digits.len()));
    let sign = if mantissa.starts_with('-') { "-" } else { "" };
    Some(Scalar {
        text: format!("{sign}{whole:0<width$}").into(),
        fraction: fraction.trim_end_matches('0').to_owned(),
    })
}
