//! The parts of paths that whole builds do not reach: the cap on a trie, and reading of text.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;

use proptest::{prelude::*, test_runner::RngSeed};
use sparse_index_core::{
    Amount, InvalidAmount, Values,
    layers::paths::{self, Group, InvalidPattern, Kind, PathTally, Pattern, TrieBuilder},
    page::Body,
};

/// The users of each distinct path at the longest length, of 16 and its halves, that fits.
fn by_halving(paths: &[Vec<u32>], max_events: usize) -> BTreeMap<(&[u32], Kind), u64> {
    let cut_at = |length: usize| {
        let mut rows = BTreeMap::new();
        for path in paths {
            let kind = if path.len() > length { Kind::Cut } else { Kind::Whole };
            *rows.entry((&path[..path.len().min(length)], kind)).or_default() += 1;
        }
        rows
    };
    let fits = |rows: &BTreeMap<(&[u32], Kind), u64>| {
        rows.keys().map(|(path, _)| path.len()).sum::<usize>() <= max_events
    };
    [16, 8, 4, 2].into_iter().map(cut_at).find(fits).unwrap_or_else(|| cut_at(1))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_cap_shortens_paths_alike_however_the_users_are_divided(
        parts in prop::collection::vec(
            prop::collection::vec(prop::collection::vec(0..2u32, 1..20), 0..20),
            1..4,
        ),
        max_events in 1..400usize,
    ) {
        let mut whole = PathTally::new(16, max_events);
        for part in &parts {
            let mut own = PathTally::new(16, max_events);
            part.iter().for_each(|path| own.add_path(path, Values::default()));
            whole.merge(own);
        }
        let rows = whole.rows().into_iter().map(|(kind, path, group)| ((path, kind), group.users));
        let paths = parts.concat();
        prop_assert_eq!(BTreeMap::from_iter(rows), by_halving(&paths, max_events));
    }

    #[test]
    fn no_text_makes_a_pattern_panic(text in r#"[ab .()\[\]{}|*+?^$",0-9\\é]{0,14}"#) {
        if let Ok(pattern) = text.parse::<Pattern>() {
            prop_assert!(pattern.names().count() <= 14);
        }
    }
}

#[test]
fn a_trie_has_the_documented_bytes() {
    let mut builder = TrieBuilder::default();
    let group = Group { users: 3, values: Amount(2).into() };
    builder.add(Kind::Cut, ["b", "a"].into_iter(), group).unwrap();
    builder.add(Kind::Set, ["b", "a"].into_iter(), group).unwrap();
    let trie = builder.finish().unwrap();
    let pages = paths::pack("t:1", 7, &trie).unwrap();
    let (names, nodes) = ([2, 1, b'a', 1, b'b'], [2, 1, 1, 0, 0, 0, 2, 0, 3]);
    let values = [1, 4, 1, 4, 4];
    let bytes = [&names[..], &nodes, &[1, 1], &values, &[1, 2, 0, 1, 3], &values].concat();
    assert_eq!(pages[0].key.partition, "Paths:t:1:7");
    assert_eq!(pages[0].body, Body::Slice { pages: 1, bytes });
    assert_eq!(paths::unpack(&pages).unwrap(), trie);
}

#[test]
fn a_pattern_has_names_of_any_spelling() {
    let pattern: Pattern = r#"^page.view ("a \"b\" (c)"|検索)+ . [^x-1 "."]$"#.parse().unwrap();
    assert!(pattern.names().eq(["page.view", "a \"b\" (c)", "検索", "x-1", "."]));
}

#[test]
fn points_and_stacked_repeats_with_one_reading_are_taken() {
    for (text, names) in [
        ("page.view+ .*v1.2.done", &["page.view", "v1.2.done"][..]),
        (r#"(Done.|.start) "etc."* [a. .b]"#, &["Done.", ".start", "etc.", "a.", ".b"]),
        ("a .*? b?? a{0,2}? (b+)? a{2}{3}", &["a", "b"]),
    ] {
        assert_eq!(Vec::from_iter(text.parse::<Pattern>().unwrap().names()), names);
    }
}

#[test]
fn a_pattern_that_is_malformed_or_too_large_is_refused() {
    for (text, cause) in [
        (" ", "it is empty"),
        ("(a", "unclosed group"),
        ("a) (b", "has no ("),
        ("[a", "has no ]"),
        ("[^]", "no event"),
        ("[a .]", ". stands where"),
        ("a]", "] stands where"),
        ("* a", "missing expression"),
        ("a{x}", "a count is"),
        ("a{1 2}", "a count is"),
        ("Purchase.*AddToCart", "apart: Purchase .* AddToCart."),
        ("^a.+b.{2}c$", "apart: ^a .+ b .{2} c$."),
        ("(a|b).c é.?", "apart: (a|b). c é .?."),
        ("page.*", "no wildcards"),
        ("a b{2}? c", "write (event{2})?"),
        ("a b + ? c", "write (event+)?"),
        ("a .{1,}? c", "write (event{1,})?"),
        ("a{3,1}", "invalid repetition"),
        ("\"a", "JSON string"),
        (&("(".repeat(99) + "a" + &")".repeat(99)), "nested"),
    ] {
        let error = text.parse::<Pattern>().unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    for text in ["a .{30} $", "((a{1000}){1000}){1000}", &"a ".repeat(9_000)] {
        assert_eq!(text.parse::<Pattern>().unwrap_err(), InvalidPattern::TooLarge, "{text}");
    }
    let names = String::from_iter((0..201).map(|name| format!("e{name} ")));
    assert_eq!(names.parse::<Pattern>().unwrap_err(), InvalidPattern::TooManyNames);
}

#[test]
fn amounts_are_decimal() {
    for (text, units) in [
        ("12.5", 12_500_000_000_000),
        ("-.25", -250_000_000_000),
        ("+3.", 3_000_000_000_000),
        ("1E3", 1_000_000_000_000_000),
        ("15e-13", 2),
        ("-0.0000000000015", -2),
        ("4e-13", 0),
        ("1e-300", 0),
        ("0e999", 0),
        ("999999999999999.999999999999", 10i128.pow(27) - 1),
    ] {
        assert_eq!(text.parse(), Ok(Amount(units)), "{text}");
    }
    for text in ["", ".", "-", "1,5", "$1", "1 000", "NaN", "inf", "1e", "0x10", "1.2.3", "--1"] {
        assert_eq!(text.parse::<Amount>(), Err(InvalidAmount::NotANumber), "{text}");
    }
    assert_eq!("1e15".parse::<Amount>(), Err(InvalidAmount::TooLarge));

    let mut values = Values::from("0.1".parse::<Amount>().unwrap());
    values += "0.2".parse::<Amount>().unwrap().into();
    assert_eq!(values.sum.to_f64(), 0.3);
}
