use serde_json::json;

use super::*;
use sparse_index_core::{Day, EventTime};

const JUNE_30: EventTime = EventTime::Date(Day(20_634));
const NOON: EventTime = EventTime::Instant(1_782_820_800);

/// Reads a usual item, with some attributes added or replaced.
fn read(mapping: Value, changes: Value) -> Result<Option<RawEvent>, String> {
    let mut item = json!({
        "tenant": {"S": "shoes"}, "user_id": {"S": "u"},
        "event_name": {"S": "View"}, "event_time": {"S": "2026-06-30"},
    });
    item.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let mapping: Mapping = mapping.to_string().parse().unwrap();
    mapping.read(&item, None).map_err(|error| error.to_string())
}

fn user(value: Value) -> Result<String, String> {
    read(json!({}), json!({"user_id": value})).map(|event| event.unwrap().user)
}

#[test]
fn paths_lead_through_maps_and_lists_and_prefixes_come_off() {
    let mapping = json!({
        "tenant": {"path": "PK", "prefix": "ADV#"},
        "user": {"path": "detail.people[1][0].id"},
        "event": {"path": r"a\.b\[0\]\\.名"},
        "time": {"path": "SK", "prefix": "AT#"},
    });
    let people = json!({"L": [{"NULL": true}, {"L": [{"M": {"id": {"N": "42"}}}]}]});
    let item = json!({
        "PK": {"S": "ADV#ADV#1"}, "SK": {"S": "AT#2026-06-30T12:00:00Z"},
        "detail": {"M": {"people": people}}, r"a.b[0]\": {"M": {"名": {"S": " Lead "}}},
    });
    let RawEvent { tenant, user, name, time, .. } = read(mapping, item).unwrap().unwrap();
    assert_eq!((&*tenant, &*user, &*name, time), ("ADV#1", "42", " Lead ", NOON));
}

#[test]
fn the_first_usual_name_is_the_default_and_a_tenant_is_optional() {
    let tenant = |mapping, changes| read(mapping, changes).unwrap().unwrap().tenant;
    assert_eq!(tenant(json!({}), json!({})), "shoes");
    assert_eq!(tenant(json!({}), json!({"advertiser_id": {"N": "5"}})), "5");
    assert_eq!(tenant(json!({"noTenant": true}), json!({})), "default");

    let error = "{}".parse::<Mapping>().unwrap().read(&json!({}), None).unwrap_err();
    assert_eq!(error.to_string(), "its tenant (advertiser_id or tenant_id or tenant) is missing");
}

#[test]
fn strings_are_ids_as_they_stand() {
    for text in ["007", "7.0", "NULL", " ", &"ж".repeat(MAX_NAME_BYTES / 2)] {
        assert_eq!(user(json!({"S": text})).unwrap(), text);
    }
}

#[test]
fn every_spelling_of_a_number_gives_what_integer_arithmetic_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let magnitude = 10i128.pow(random.u32(..24));
        let units = random.i128(-magnitude..magnitude) * 10i128.pow(random.u32(..5));
        let (scale, exponent) = (random.u32(..6), random.i32(-5..6));
        let digits = format!("{:08}", units.abs());
        let (before, after) = digits.split_at(digits.len() - scale as usize);
        let text = format!("{}{before}.{after}E{exponent:+}", if units < 0 { "-" } else { "" });

        let (numerator, one) = (units * 10i128.pow((exponent + 5) as u32), 10i128.pow(scale + 5));
        let expected = (numerator % one == 0).then(|| (numerator / one).to_string());
        assert_eq!(user(json!({"N": text})).ok(), expected, "{text}");
    }
    assert_eq!(user(json!({"N": "9".repeat(38)})).unwrap(), "9".repeat(38));
}

#[test]
fn a_value_that_is_no_id_is_refused_with_its_reason() {
    let wrong_type = "is neither a string nor a number";
    for (value, reason) in [
        (json!({"NULL": true}), "is null"),
        (json!({"S": ""}), "is empty"),
        (json!({"S": "x".repeat(MAX_NAME_BYTES + 1)}), "is longer than 1000 bytes"),
        (json!({"N": "7.5"}), "is not a whole number"),
        (json!({"N": "1e-2147483648"}), "is not a whole number"),
        (json!({"N": "1e2147483647"}), wrong_type),
        (json!({"N": "seven"}), wrong_type),
        (json!({"N": "."}), wrong_type),
        (json!({"BOOL": true}), wrong_type),
        (json!({"B": "Nw=="}), wrong_type),
        (json!({"SS": ["a"]}), wrong_type),
        (json!({"S": 7}), wrong_type),
        (json!("bare"), wrong_type),
    ] {
        assert_eq!(user(value).unwrap_err(), format!("its user (user_id) {reason}"));
    }
}

#[test]
fn a_wrong_prefix_or_path_is_refused_with_its_reason() {
    for (attribute, reason) in [
        (json!({"path": "tenant", "prefix": "A#"}), r#"(tenant) does not begin with "A#""#),
        (json!({"path": "tenant", "prefix": "shoes"}), "(tenant) is empty"),
        (json!({"path": "tenant.S"}), "(tenant.S) is missing"),
        (json!({"path": "tenant[0]"}), "(tenant[0]) is missing"),
    ] {
        let error = read(json!({"tenant": attribute}), json!({})).unwrap_err();
        assert_eq!(error, format!("its tenant {reason}"));
    }
}

#[test]
fn times_are_read_as_a_build_reads_them() {
    let time = |format: Option<&str>, value| {
        let event = read(json!({"timeFormat": format}), json!({"event_time": value}));
        event.map(|event| event.unwrap().time)
    };
    for number in ["1782820800", "1782820800.75", "1782820800123", "1.7828208E+9"] {
        assert_eq!(time(None, json!({"N": number})), Ok(NOON), "{number}");
    }
    assert_eq!(time(None, json!({"N": "20260630"})), Ok(JUNE_30));
    assert_eq!(time(Some("%d|%m|%Y"), json!({"S": "30|06|2026"})), Ok(JUNE_30));
    let error = time(None, json!({"S": "01/06/2026"})).unwrap_err();
    assert_eq!(error, "its time (event_time) could have its day or its month first");
}

#[test]
fn an_item_that_fails_a_condition_is_left_out_however_bad_it_is() {
    let conditions = json!({"where": [
        {"path": "kind", "equals": ["event", "7", "true"]},
        {"path": "SK", "beginsWith": "EVT#"},
    ]});
    let item = |kind, key| json!({"kind": kind, "SK": {"S": key}, "user_id": {"S": ""}});
    for kind in [json!({"S": "event"}), json!({"N": "7.0"}), json!({"BOOL": true})] {
        assert!(read(conditions.clone(), item(kind.clone(), "EVT#1")).is_err());
        assert_eq!(read(conditions.clone(), item(kind, "PROFILE")), Ok(None));
    }
    for kind in [json!({"S": "events"}), json!({"N": "7.5"}), json!({"NULL": true})] {
        assert_eq!(read(conditions.clone(), item(kind, "EVT#1")), Ok(None));
    }
    assert_eq!(read(conditions, json!({})), Ok(None));
}

#[test]
fn a_mapping_with_a_mistake_is_refused() {
    let error = |mapping: Value| mapping.to_string().parse::<Mapping>().unwrap_err().to_string();
    for path in ["", ".a", "a.", "a..b", "a[", "a[]", "a[-1]", "a[0]b", "a]", "[0]", r"a\"] {
        assert!(error(json!({"user": {"path": path}})).contains("is not a path"), "{path}");
    }
    assert!(error(json!({"users": {"path": "a"}})).contains("unknown field `users`"));
    assert!(error(json!({"where": [{"path": "a", "is": "b"}]})).contains("unknown field `is`"));
    assert!(error(json!({"noTenant": true, "tenant": {"path": "a"}})).contains("not both"));
}
