//! The text of a filter.

use jiff::{ToSpan, civil::date};
use sparse_index_partitions::{PartitionIndex, rewrite};

use crate::support::*;

fn filter(index: &PartitionIndex, keys: &str) -> String {
    let sql = format!("SELECT * FROM readings r WHERE id IN ({keys})");
    let sql = rewrite(&sql, &session(), &[index]).unwrap().sql;
    let (_, rest) = sql.split_once("(SELECT * FROM readings WHERE (").unwrap();
    rest.rsplit_once(")) r WHERE").unwrap().0.to_owned()
}

#[test]
fn literals_have_the_type_of_the_folders_values() {
    let cases = [
        (["h=07", "h=8", "h=9"], r#"TRY_CAST("h" AS BIGINT) IN (7)"#),
        (
            ["d=2026-01-01", "d=2026-01-02", "d=2026-01-03"],
            r#"TRY_CAST("d" AS DATE) IN (DATE '2026-01-01')"#,
        ),
        (
            ["t=2026-01-01 05%3A00%3A00.000", "t=2026-01-01 06%3A00%3A00", "t=2026-01-01 07:00:00"],
            r#"TRY_CAST("t" AS TIMESTAMP(0)) IN (TIMESTAMP '2026-01-01 05:00:00')"#,
        ),
        (["a%22b=it%27s", "a%22b=x", "a%22b=7"], r#"CAST("a""b" AS VARCHAR) IN ('it''s')"#),
        (
            ["at=eu/h=1", "at=eu/h=2", "at=eu/h=3"],
            r#"(CAST("at" AS VARCHAR), TRY_CAST("h" AS BIGINT)) IN (('eu', 1))"#,
        ),
    ];
    for (partitions, expected) in cases {
        let filter = filter(&Fixture::with(partitions).built(), "1");
        assert_eq!(filter.split_once(" OR ").unwrap().0, expected);
    }
}

#[test]
fn partitions_that_sql_may_confuse_or_cannot_name_are_never_pruned() {
    let cases: [&[&str]; 4] = [
        &["p=1.5", "p=1.50", "p=TRUE", "p=true"],
        &["p=%0A", "p=%FF", "p=", "p=__HIVE_DEFAULT_PARTITION__"],
        &["p=2026-01-01 05:00:00.1", "p=2026-01-01 05:00:00.100"],
        &["p=a%2Fb/q=c", "p=a/q=b%2Fc"],
    ];
    for doubtful in cases {
        let plain = if doubtful[0].contains("/q=") { "p=x/q=y" } else { "p=x" };
        let fixture = Fixture::with(doubtful.iter().chain([&plain]));
        fixture.build().unwrap();
        let mut expected = doubtful.to_vec();
        expected.sort_unstable();
        assert_eq!(fixture.unsealed(), expected);
    }
}

#[test]
fn a_column_whose_name_a_terminal_would_obey_is_in_no_filter() {
    let fixture = Fixture::with(["%1B[2J=a", "%1B[2J=b"]);
    fixture.build().unwrap();
    assert_eq!(fixture.unsealed().len(), 2);
}

#[test]
fn two_spellings_of_a_number_are_kept_or_unsealed_together() {
    let fixture = Fixture::with(["h=07", "h=7", "h=8", "h=9"]);
    let sql = "SELECT 1 FROM readings WHERE id = 1";
    assert_eq!(rewrite(sql, &session(), &[&fixture.built()]).unwrap().pruned[0].scanned, 3);
    fixture.date("h=7/a", fixture.now);
    fixture.build().unwrap();
    assert_eq!(fixture.unsealed(), ["h=07", "h=7", "h=9"]);
}

#[test]
fn a_filter_stays_short_over_thousands_of_hours() {
    for layout in ["dt=%F/hour=%H", "y=%Y/m=%m/d=%d/h=%H", "hour=%Y%m%d%H", "hour=%F-%H"] {
        let hours = date(2025, 11, 20).at(5, 0, 0, 0).series(1.hour()).take(2000);
        let index = Fixture::with(hours.map(|hour| hour.strftime(layout).to_string())).built();
        let half = Vec::from_iter((1..1000).map(|key| key.to_string())).join(", ");
        for keys in ["0", "1, 700, 1400", &half] {
            let filter = filter(&index, keys);
            assert!(filter.len() < 1_500, "{filter}");
        }
    }
}
