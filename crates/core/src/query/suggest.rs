//! Finds the event name that a mistyped one was probably meant to be.

use std::collections::BTreeMap;

use super::{Budget, QueryError};

const MAX_SUGGESTIONS: usize = 5;
/// What comparing two names takes of a [`Budget`].
const STEPS_PER_NAME: usize = 100;
/// Longer names are not typed by hand, and comparing them is slow.
const MAX_TYPED_BYTES: usize = 64;

pub(super) fn suggestions<'a>(
    unknown: &[&'a str],
    names: &'a [String],
    work: &Budget,
) -> Result<BTreeMap<&'a str, &'a str>, QueryError> {
    let first = unknown.iter().take(MAX_SUGGESTIONS);
    work.spend(first.len() * names.len() * STEPS_PER_NAME)?;
    Ok(first.filter_map(|&name| Some((name, nearest(name, names)?))).collect())
}

/// A name that differs only in letter case, or else by the fewest edits, up to two.
fn nearest<'a>(typed: &str, names: &'a [String]) -> Option<&'a str> {
    if typed.len() > MAX_TYPED_BYTES {
        return None;
    }
    let max_edits = (typed.len() / 3).min(2);
    let found = (0..=max_edits).find_map(|edits| {
        names.iter().find(|name| within(typed.as_bytes(), name.as_bytes(), edits))
    });
    found.map(String::as_str)
}

/// Whether `edits` insertions, deletions, changes or swaps of neighbours turn `a` into `b`.
///
/// Many requests name events that a small tenant lacks, so this gives up at once instead of
/// filling the table of a full edit distance.
fn within(a: &[u8], b: &[u8], edits: usize) -> bool {
    if a.len().abs_diff(b.len()) > edits {
        return false;
    }
    let same = a.iter().zip(b).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    let (a, b) = (&a[same..], &b[same..]);
    if a.is_empty() || b.is_empty() {
        return true;
    }
    let Some(edits) = edits.checked_sub(1) else { return false };
    let swapped = matches!((a, b), ([a0, a1, ..], [b0, b1, ..])
        if a0.eq_ignore_ascii_case(b1) && a1.eq_ignore_ascii_case(b0));
    within(&a[1..], &b[1..], edits)
        || within(&a[1..], b, edits)
        || within(a, &b[1..], edits)
        || (swapped && within(&a[2..], &b[2..], edits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_names() {
        let names = ["AddToCart", "Lead", "Purchase", "Purchases"].map(String::from);
        for (typed, meant) in [
            ("purchases", Some("Purchases")),
            ("Purchse", Some("Purchase")),
            ("add_to_cart", Some("AddToCart")),
            ("Laed", Some("Lead")),
            ("Loud", None),
            ("Signup", None),
            ("", None),
        ] {
            assert_eq!(nearest(typed, &names), meant, "{typed}");
        }
    }

    #[test]
    fn agrees_with_a_full_edit_distance() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word =
            || (0..random.usize(..6)).map(|_| random.char('a'..='c')).collect::<String>();
        for _ in 0..5_000 {
            let (a, b) = (word(), word());
            for edits in 0..3 {
                let expected = strsim::osa_distance(&a, &b) <= edits;
                assert_eq!(within(a.as_bytes(), b.as_bytes(), edits), expected, "{a} {b} {edits}");
            }
        }
    }
}
