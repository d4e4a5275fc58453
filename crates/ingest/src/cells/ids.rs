//! Ids and names are text, whatever type their column has.

use arrow_array::{
    Array, ArrayRef, StringViewArray,
    cast::AsArray,
    types::{Decimal128Type, Float64Type},
};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType};
use sparse_index_core::{limits::MAX_NAME_BYTES, similar};

use super::{Cell, Flaw};
use crate::{Role, Rules};

const HALF_MANTISSA_DIGITS: u32 = 11;

/// A column as text.
pub struct IdColumn<'a> {
    source: &'a dyn Array,
    /// Null where the source is null or has no faithful text.
    text: StringViewArray,
    /// What is wrong in the second case.
    flaw: Flaw,
    role: Role,
    rules: &'a Rules,
}

impl<'a> IdColumn<'a> {
    /// Fails if the column's type has no text.
    pub fn new(
        column: &'a ArrayRef,
        role: Role,
        rules: &'a Rules,
    ) -> Result<IdColumn<'a>, ArrowError> {
        let (text, flaw) = match column.data_type() {
            DataType::Null => (StringViewArray::new_null(column.len()), Flaw::Null),
            // pandas turns integers into floats when some are null.
            DataType::Float16 => (floats(column, HALF_MANTISSA_DIGITS)?, Flaw::NotWhole),
            DataType::Float32 => (floats(column, f32::MANTISSA_DIGITS)?, Flaw::NotWhole),
            DataType::Float64 => (floats(column, f64::MANTISSA_DIGITS)?, Flaw::NotWhole),
            &DataType::Decimal128(_, scale @ 1..=38) => (decimals(column, scale), Flaw::NotWhole),
            DataType::FixedSizeBinary(16) => (uuids(column), Flaw::NotText),
            DataType::Binary | DataType::FixedSizeBinary(_) => {
                let bytes = cast(column, &DataType::Binary)?;
                let text = bytes.as_binary::<i32>().iter().map(|id| std::str::from_utf8(id?).ok());
                (text.collect(), Flaw::NotText)
            }
            _ => (cast(column, &DataType::Utf8View)?.as_string_view().clone(), Flaw::NotText),
        };
        let mut ids = IdColumn { source: column, text, flaw, role, rules };
        if rules.settings.merge_similar_names
            && matches!(role, Role::Tenant | Role::User | Role::Event)
        {
            ids.merge_similar();
        }
        Ok(ids)
    }

    /// The text of a cell.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<&str> {
        if self.text.is_null(row) {
            return Err(if self.source.is_null(row) { Flaw::Null } else { self.flaw });
        }
        id_text(self.text.value(row), self.role, self.rules)
    }

    /// Whether the cell has no text, and so no fingerprint.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.text.is_null(row)
    }

    /// Within one column, equal fingerprints mean equal text, and none is `u128::MAX`. Equal cells
    /// that were decoded from a dictionary have equal fingerprints.
    pub fn fingerprints(&self) -> &[u128] {
        self.text.views()
    }

    /// A cell that is null or flawed stays as it is, and so does one that would become so.
    fn merge_similar(&mut self) {
        let (role, rules) = (self.role, self.rules);
        let common = |text| {
            id_text(text, role, rules).ok()?;
            let common = if role == Role::User { similar::user(text) } else { similar::name(text) };
            id_text(&common, role, rules).is_ok().then_some(common)
        };
        let merged = self.text.iter().map(|text| Some(common(text?).unwrap_or(text?.into())));
        self.text = merged.collect();
    }
}

/// What a cell of text means.
#[inline(always)]
pub fn id_text<'t>(text: &'t str, role: Role, rules: &Rules) -> Cell<&'t str> {
    let is_an_id = !matches!(role, Role::Event | Role::Time);
    match text {
        text if rules.is_null(text) => Err(Flaw::Null),
        text if text.len() > MAX_NAME_BYTES => Err(Flaw::TooLong),
        text if may_be_rounded(text) && is_an_id && is_rounded(text) && rules.suspects_damage => {
            Err(Flaw::Rounded)
        }
        text => Ok(text),
    }
}

/// One comparison, whose outcome the processor can foresee.
#[inline(always)]
fn may_be_rounded(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'+', _, _])
}

/// Whether it is spelled as `9.91214E+15` is.
#[cold]
fn is_rounded(text: &str) -> bool {
    match text.as_bytes() {
        [b'1'..=b'9', fraction @ .., b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9'] => {
            let mut digits = fraction.iter().skip(1);
            matches!(fraction, [] | [b'.' | b',', ..]) && digits.all(u8::is_ascii_digit)
        }
        _ => false,
    }
}

/// The integer that a float with so many bits of mantissa stands for, if it can be only one.
pub(crate) fn whole_number(number: f64, mantissa_bits: u32) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < (1u64 << mantissa_bits) as f64)
        .then_some(number as i64)
}

fn floats(column: &ArrayRef, mantissa_bits: u32) -> Result<StringViewArray, ArrowError> {
    let numbers = cast(column, &DataType::Float64)?;
    let text = |number: f64| match whole_number(number, mantissa_bits) {
        None if number.is_nan() => Some(String::new()),
        whole => whole.map(|whole| whole.to_string()),
    };
    Ok(numbers.as_primitive::<Float64Type>().iter().map(|number| text(number?)).collect())
}

fn decimals(column: &ArrayRef, scale: i8) -> StringViewArray {
    let one = 10i128.pow(scale as u32);
    let text = |units: i128| (units % one == 0).then(|| (units / one).to_string());
    column.as_primitive::<Decimal128Type>().iter().map(|units| text(units?)).collect()
}

/// Spelled as SQL engines spell them.
fn uuids(column: &ArrayRef) -> StringViewArray {
    let text = |bytes: &[u8]| {
        let mut text = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
        [8, 13, 18, 23].into_iter().for_each(|at| text.insert(at, '-'));
        Some(text)
    };
    column.as_fixed_size_binary().iter().map(|bytes| text(bytes?)).collect()
}
