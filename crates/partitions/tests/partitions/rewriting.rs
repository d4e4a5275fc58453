//! Which mentions of the table get a filter, and for how many keys.

use sparse_index_partitions::{PartitionIndex, Sealing, Session, Untouched, rewrite};
use sparse_index_sql::syntax::Unread;

use crate::support::*;

fn index() -> PartitionIndex {
    Fixture::with((1..=6).map(|day| format!("day={day}"))).built()
}

/// The number of keys in each filter.
fn keys(index: &PartitionIndex, sql: &str) -> Result<Vec<usize>, Untouched> {
    Ok(rewrite(sql, &session(), &[index])?.pruned.iter().map(|pruned| pruned.keys).collect())
}

#[test]
fn what_limits_the_key_is_found() {
    let cases: &[(&str, &[usize])] = &[
        ("SELECT * FROM readings WHERE 1 = id", &[1]),
        (
            r#"SELECT * FROM Hive."IOT".readings r WHERE (R."Id") IN (1, -2, NULL, BIGINT '3');"#,
            &[3],
        ),
        ("SELECT * FROM iot.readings WHERE readings.id = 1 AND v = 2 OR id = 2 AND NOT w", &[2]),
        ("SELECT * FROM readings WHERE id IN (1, 2) AND id IN (2, 3)", &[1]),
        ("SELECT * FROM readings WHERE id = 1 AND id = 2", &[0]),
        ("SELECT id FROM readings GROUP BY ROLLUP (id) HAVING id = 1", &[1]),
        ("SELECT * FROM x FULL JOIN readings r ON x.a = r.v WHERE r.id = 1", &[1]),
        ("SELECT * FROM x LEFT JOIN readings r ON r.id = 1", &[1]),
        (
            "SELECT * FROM (readings r JOIN x ON r.id = 1) CROSS JOIN UNNEST(a) WITH ORDINALITY u(b, n)",
            &[1],
        ),
        ("SELECT * FROM readings a, readings b WHERE a.id = 1 AND b.id IN (2, 3)", &[1, 2]),
        ("SELECT * FROM readings a LEFT JOIN readings b ON a.id = b.id WHERE a.id = 1", &[1, 1]),
        ("SELECT * FROM readings a LEFT JOIN readings b ON a.id = b.id AND a.id = 1", &[1]),
        ("SELECT * FROM readings a FULL JOIN readings b USING (id) WHERE id = 1", &[1, 1]),
        ("SELECT * FROM (SELECT id AS k, max(v) FROM readings GROUP BY 1) WHERE k = 1", &[1]),
        ("WITH c AS (SELECT DISTINCT r.* FROM readings r) SELECT * FROM c WHERE c.id = 1", &[1]),
        ("WITH readings AS (SELECT * FROM readings WHERE id = 1) SELECT * FROM readings", &[1]),
        ("SELECT * FROM (WITH readings AS (SELECT 1) SELECT 2), readings WHERE id = 1", &[1]),
        (
            "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY id) FROM readings) WHERE id = 1",
            &[1],
        ),
        (
            "SELECT (SELECT max(v) FROM readings WHERE id = 1) WHERE EXISTS (SELECT 1 FROM readings WHERE id IN (1, 2))",
            &[2, 1],
        ),
        ("SELECT v FROM readings WHERE id = 1 UNION SELECT v FROM readings LIMIT 1", &[1]),
        (
            "SELECT transform(ARRAY[1], x -> x + 1), count(*) FILTER (WHERE v > 0), m['a'], \
             TRY_CAST(v AS ARRAY(VARCHAR)), CAST(v AS MAP(VARCHAR, BIGINT)), t AT TIME ZONE 'UTC' \
             FROM readings WHERE t > now() - INTERVAL '1' DAY AND id = 1 OFFSET 1 FETCH FIRST 2 ROWS ONLY",
            &[1],
        ),
    ];
    let index = index();
    for (sql, expected) in cases {
        assert_eq!(keys(&index, sql).as_deref(), Ok(*expected), "{sql}");
    }
}

#[test]
fn what_does_not_prove_the_key_is_left_alone() {
    let index = index();
    for sql in [
        "SELECT * FROM readings WHERE id = 1 OR v = 2",
        "SELECT * FROM readings WHERE NOT id = 1",
        "SELECT * FROM readings WHERE id NOT IN (1) AND id <> 1 AND (id = 1) IS NULL",
        "SELECT * FROM readings WHERE id IN (1, v) AND id = 1.0 AND id = 1e0 AND id = '1'",
        "SELECT * FROM readings WHERE id = 1 AND v IS DISTINCT FROM 2 OR w",
        "SELECT * FROM readings WHERE id = 1 /* /* */ OR true /* */",
        "SELECT * FROM readings /*! WHERE id = 1 */",
        "SELECT * FROM readings r, x WHERE x.id = 1",
        "SELECT * FROM readings r (v, id) WHERE id = 1",
        "SELECT * FROM readings r LEFT JOIN x ON r.id = 1",
        "SELECT * FROM x RIGHT JOIN readings r ON r.id = 1",
        "SELECT * FROM x FULL JOIN readings r ON r.id = 1",
        "SELECT * FROM x JOIN readings r ON r.id = x.id WHERE x.id = 1",
        "SELECT * FROM x JOIN readings USING (id) WHERE id = 1",
        "SELECT * FROM readings r WHERE EXISTS (SELECT 1 FROM x WHERE r.id = 1)",
        "SELECT * FROM (SELECT v AS id FROM readings) WHERE id = 1",
        "SELECT * FROM (SELECT * FROM readings ORDER BY v LIMIT 5) WHERE id = 1",
        "SELECT * FROM (SELECT * FROM readings FETCH FIRST 5 ROWS ONLY) WHERE id = 1",
        "SELECT * FROM (SELECT id, 1 + rank() OVER (ORDER BY v) FROM readings) WHERE id = 1",
        "SELECT * FROM (SELECT id FROM readings UNION SELECT 1e0) WHERE id = 1",
        "WITH c AS (SELECT * FROM readings) SELECT * FROM c a, c b WHERE a.id = 1",
        "WITH c (v, id) AS (SELECT id, v FROM readings) SELECT * FROM c WHERE id = 1",
    ] {
        assert_eq!(keys(&index, sql), Err(Untouched::NoKeys), "{sql}");
    }
}

#[test]
fn each_other_reason_is_given() {
    let nested = format!("SELECT * FROM readings WHERE {}id = 1{}", "(".repeat(17), ")".repeat(17));
    let cases = [
        ("SELEC * FROM readings WHERE id = 1", Unread::Syntax.into()),
        ("DELETE FROM readings WHERE id = 1", Unread::Syntax.into()),
        ("INSERT INTO x SELECT * FROM readings WHERE id = 1", Unread::Syntax.into()),
        ("EXPLAIN SELECT * FROM readings WHERE id = 1", Unread::Syntax.into()),
        ("SELECT * FROM readings WHERE id = 1; SELECT 2", Unread::Syntax.into()),
        ("SELECT * FROM readings WHERE id = 1 --\rOR true", Unread::Syntax.into()),
        ("SELECT * FROM readings semi JOIN x ON true WHERE id = 1", Unread::Syntax.into()),
        ("SELECT j.* FROM (readings JOIN x ON id = 1) j", Unread::Syntax.into()),
        ("SELECT * FROM x NATURAL JOIN readings WHERE id = 1", Unread::Syntax.into()),
        (
            "WITH c AS (SELECT * FROM readings) SELECT * FROM c WHERE id = 1 UNION TABLE c",
            Unread::Syntax.into(),
        ),
        (
            "WITH RECURSIVE readings AS (SELECT * FROM readings WHERE id = 1) SELECT 1",
            Unread::Syntax.into(),
        ),
        ("WITH Readings AS (SELECT 1 id) SELECT * FROM readings WHERE id = 1", Untouched::NoTable),
        ("SELECT * FROM other.readings WHERE id = 1", Untouched::NoTable),
        ("SELECT * FROM readings TABLESAMPLE SYSTEM (5) WHERE id = 1", Unread::Syntax.into()),
        ("SELECT * FROM x sample RIGHT JOIN readings r ON r.id = 1", Unread::Syntax.into()),
        ("SELECT * FROM readings global WHERE id = 1", Unread::Syntax.into()),
        ("SELECT * FROM readings WHERE id = 1 AND v < interval OR (w)", Unread::Syntax.into()),
        (r#"SELECT "$path" FROM readings WHERE id = 1"#, Unread::HiddenColumn.into()),
        ("SELECT iot.readings.v FROM iot.readings WHERE id = 1", Untouched::QualifiedColumn),
        ("SELECT * FROM readings WHERE id IN (1, 2, 3, 4, 5)", Untouched::NothingToPrune),
        (&nested, Unread::TooLarge.into()),
    ];
    let index = index();
    for (sql, reason) in cases {
        assert_eq!(keys(&index, sql), Err(reason), "{sql}");
    }
}

#[test]
fn a_name_means_the_table_only_as_the_session_completes_it() {
    let fixture = Fixture::with(["day=1", "day=2", "day=3"]);
    for (table, written, catalog, schema, is_meant) in [
        ("c.s.t", "c.s.t", "", "", true),
        ("c.s.t", "s.t", "C", "other", true),
        ("c.s.t", "s.t", "other", "s", false),
        ("c.s.t", "t", "c", "other", false),
        ("c.s.t", "t", "", "", false),
        ("c.s.t", "s.t", "", "", false),
        ("s.t", "t", "", "s", true),
        ("s.t", "t", "any", "s", false),
        ("s.t", "s.t", "any", "", false),
        ("s.t", "c.s.t", "c", "", false),
        ("s.t", "other.s.t", "c", "s", false),
        ("c.t.t", "c.t.t", "", "", true),
        ("t", "t", "", "", true),
        ("t", "t", "c", "s", false),
        ("t", "t", "c", "", false),
        ("t", "s.t", "", "", false),
    ] {
        fixture.build_as(table, Sealing::WhenQuiet).unwrap();
        let [catalog, schema] = [catalog, schema].map(|it| (!it.is_empty()).then(|| it.to_owned()));
        let (sql, session) =
            (format!("SELECT 1 FROM {written} WHERE id = 1"), Session { catalog, schema });
        let outcome = rewrite(&sql, &session, &[&fixture.open()]);
        assert_eq!(outcome.is_ok(), is_meant, "{table} as {written} in {session:?}");
    }
}

#[test]
fn all_but_the_tables_name_survives() {
    let (before, after) =
        ("-- é\r\nselect 'é''\\\n', /* 🙂 */\t1.50 FROM ", "\r\n  where id=1 -- end");
    let name = "iot /* é */ . \"Readings\"";
    let sql = rewrite(&format!("{before}{name}{after}"), &session(), &[&index()]).unwrap().sql;
    let filter = r#"TRY_CAST("day" AS BIGINT) IN (1) OR coalesce(regexp_replace(CAST(TRY_CAST("day" AS BIGINT) AS VARCHAR), '^[1-5]$', '') <> '', true)"#;
    assert_eq!(sql, format!("{before}({name} JOIN (SELECT 1) ON ({filter})){after}"));
}

#[test]
fn all_columns_are_selected_only_where_the_query_selects_them() {
    let index = index();
    for (sql, replaced) in [
        ("SELECT * FROM readings WHERE id = 1", "(SELECT * FROM readings WHERE ("),
        ("SELECT v, * FROM (SELECT 1) x, readings r WHERE id = 1", "(SELECT * FROM readings WHERE"),
        ("SELECT count(*), x.* FROM x, readings AS r WHERE id = 1", "(readings AS r JOIN (SELECT"),
        ("SELECT * FROM (SELECT v FROM readings WHERE id = 1)", "(readings JOIN (SELECT 1) ON ("),
        ("SELECT v FROM (SELECT * FROM x), readings WHERE id = 1", "(readings JOIN (SELECT 1) ON"),
    ] {
        let sql = rewrite(sql, &session(), &[&index]).unwrap().sql;
        assert!(sql.contains(replaced), "{sql}");
    }
}

#[test]
fn a_text_key_takes_only_text() {
    let fixture = Fixture::new();
    fixture.write("p=a/0", texts(&["it's", "1"]));
    fixture.write("p=b/0", texts(&["it\\"]));
    let index = fixture.built();
    let scanned = |literal| {
        let sql = format!("SELECT 1 FROM readings WHERE id = {literal}");
        rewrite(&sql, &session(), &[&index]).ok().map(|it| it.pruned[0].scanned)
    };
    let literals = ["'it''s'", "VARCHAR 'it\\'", "'IT''S'", "1", "CHAR '1'", "U&'1'", "other"];
    assert_eq!(literals.map(scanned), [Some(1), Some(1), Some(0), None, None, None, None]);
}

#[test]
fn long_chains_overflow_no_stack() {
    let index = index();
    let chain =
        |link: &str, count| format!("SELECT * FROM readings WHERE id = 1{}", link.repeat(count));
    assert_eq!(keys(&index, &chain(" OR id=2", 20_000)), Ok(vec![2]));
    assert_eq!(keys(&index, &chain("+1", 45_000)), Err(Untouched::NoKeys));
    assert_eq!(keys(&index, &chain(" UNION SELECT 1", 15_000)), Ok(vec![1]));
    assert_eq!(keys(&index, &chain("+1", 60_000)), Err(Unread::TooLarge.into()));
}
