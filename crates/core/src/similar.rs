//! Names that differ only by case, spaces or Unicode form, or as `101.0` differs from `101`.
//!
//! Such names have one *common spelling*. An index that merges them stores that.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::limits::MAX_NAME_BYTES;

/// The common spelling of a tenant or an event, which also drops a full stop at its end.
pub fn name(name: &str) -> Cow<'_, str> {
    let plain = match user(name) {
        plain if plain.is_ascii() && !plain.bytes().any(|it| it.is_ascii_uppercase()) => plain,
        plain => within_limits(plain.to_lowercase().nfkc().collect(), name),
    };
    match plain.strip_suffix('.').filter(|word| word.ends_with(char::is_alphanumeric)) {
        Some(word) => without_zero_fraction(word).to_owned().into(),
        None => plain,
    }
}

/// The common spelling of a user's id, whose case may matter.
#[inline]
pub fn user(id: &str) -> Cow<'_, str> {
    // Without a short cut, the loop vectorises.
    if id.bytes().fold(true, |is_plain, byte| is_plain & byte.is_ascii_graphic()) {
        return without_zero_fraction(id).into();
    }
    let is_blank = |sign: char| sign.is_whitespace() || matches!(sign, '\u{200b}' | '\u{feff}');
    let plain = String::from_iter(id.nfkc().filter(|&sign| !is_blank(sign)).nfkc());
    within_limits(without_zero_fraction(&plain).to_owned(), id)
}

/// pandas writes integers as floats when some are null.
#[inline]
fn without_zero_fraction(text: &str) -> &str {
    let is_integer = |whole: &&str| {
        let digits = whole.strip_prefix('-').unwrap_or(whole);
        whole.len() + 1 < text.len()
            && !digits.is_empty()
            && digits.bytes().all(|it| it.is_ascii_digit())
    };
    text.trim_end_matches('0').strip_suffix('.').filter(is_integer).unwrap_or(text)
}

fn within_limits(common: String, original: &str) -> Cow<'_, str> {
    if (1..=MAX_NAME_BYTES).contains(&common.len()) { common.into() } else { original.into() }
}
