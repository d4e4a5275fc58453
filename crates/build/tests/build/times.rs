use sparse_index_build::{BuildError, Options};

use crate::support::*;

fn day_of(time: &str, options: &Options) -> Result<String, BuildError> {
    let generation = build_file(format!("{HEADER}t,u,e,\"{time}\"\n"), options)?;
    Ok(generation.built.manifest.summary.as_of.to_string())
}

#[track_caller]
fn assert_days(times: &[&str], options: &Options, day: &str) {
    for time in times {
        assert_eq!(
            day_of(time, options).map_err(|error| error.to_string()).as_deref(),
            Ok(day),
            "{time}"
        );
    }
}

#[test]
fn a_time_with_no_offset_is_on_its_own_date_in_any_zone() {
    let times = [
        "2026-06-30",
        "2026/6/30",
        "2026.06.30",
        "20260630",
        "202606300230",
        "20260630023000",
        "20260630T023000",
        "2026-06-30T02:30",
        "2026-06-30 02:30:00.123456789",
        "2026/06/30 23:59:60,5",
        "2026-06-30 11:59:59 PM",
        "2026-06-30 12:00 am",
        "30 Jun 2026",
        "30-JUN-2026 02:30",
        "June 30, 2026",
        "Tuesday, June 30, 2026 2:30 PM",
        "30/06/2026",
        "6/30/2026 2:30",
        "30.06.2026",
    ];
    for zone in ["UTC", "America/Los_Angeles", "Pacific/Kiritimati"] {
        assert_days(&times, &in_zone(zone), "2026-06-30");
    }
}

#[test]
fn a_moment_is_on_the_day_of_the_index_zone() {
    // Each is 02:30 UTC on June 30, which is the evening before in Los Angeles.
    let times = [
        "2026-06-30T02:30:00Z",
        "2026-06-30 02:30:00.000 UTC",
        "2026-06-30 02:30:00+00",
        "2026-06-30T08:00:00+05:30",
        "2026-06-30 08:00:00 +0530",
        "2026-06-29 22:30:00-04",
        "2026-06-30 04:30:00 Europe/Berlin",
        "2026-06-30T04:30:00+02:00[Europe/Berlin]",
        "2026-06-30 02:30:00 +0000 UTC",
        "2026-06-30 04:30 GMT+2",
        "Tue, 30 Jun 2026 02:30:00 GMT",
        "30/Jun/2026:02:30:00 +0000",
        "1782786600",
        "1782786600.25",
        "1782786600000",
        "1782786600000000",
        "1782786600000000000",
    ];
    assert_days(&times, &in_zone("UTC"), "2026-06-30");
    assert_days(&times, &in_zone("America/Los_Angeles"), "2026-06-29");
}

#[test]
fn midnight_moves_with_daylight_saving() {
    let zone = in_zone("America/Los_Angeles");
    assert_days(&["2026-03-08T07:59:59Z"], &zone, "2026-03-07");
    assert_days(
        &["2026-03-08T08:00:00Z", "2026-03-08 02:30", "2026-03-09T06:59:59Z"],
        &zone,
        "2026-03-08",
    );
    assert_days(&["2026-03-09T07:00:00Z"], &zone, "2026-03-09");
}

#[test]
fn a_date_that_could_be_swapped_needs_a_format_even_when_skipping() {
    let content = format!("{HEADER}t,u,e,30/05/2026\nt,u,e,01/06/2026\n");
    assert_fails(build_file(&content, &skipping()), &["row 3", "01/06/2026", "--time-format"]);

    let with = |format: &str| reading(serde_json::json!({"time-format": format}));
    assert_days(&["01/06/2026"], &with("%d/%m/%Y"), "2026-06-01");
    assert_days(&["01/06/26 23:00 -0200"], &with("%m/%d/%y %H:%M %z"), "2026-01-07");
    assert_days(&["86400"], &with("%s"), "1970-01-02");
    assert_fails(
        build_file(&content, &with("%m/%d/%Y")),
        &["row 2", "does not match --time-format"],
    );
}

#[test]
fn what_is_not_clearly_a_time_is_refused() {
    for time in [
        "yesterday",
        "2026-02-30",
        "2026-06-30 25:00",
        "2026-06-30 10:00 CST",
        "2026-06",
        "46203",
        "30/06/26",
        "1.78279E+12",
        "2026-06-30T10:00+99",
        "2026-06-30é",
        "13/13/2026",
        "20261340",
    ] {
        let content = format!("{HEADER}t,u,e,{time}\n");
        assert_fails(build_file(content, &Options::default()), &["row 2", "event_time", time]);
    }
}
