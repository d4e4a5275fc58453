"""Counts that the index must answer, and near misses that it must not."""

from dataclasses import dataclass, field, replace

from .events import ANONYMOUS, BEFORE_THE_HORIZON, CLEAN, LAST, ZONE

USERS = "count(DISTINCT user_id)"
LOCAL = f"(with_timezone(event_time, 'UTC') AT TIME ZONE '{ZONE}')"


@dataclass(frozen=True)
class Query:
    table: str
    first: int
    last: int
    # An expression for a row's day, and one for its time.
    day: str
    time: str
    keys: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    user: str = "analyst"


def date(day):
    return f"DATE '2026-03-{day:02}'"


def days(draw, query):
    first, last, day = query.first, query.last, query.day
    zone = f" {ZONE}" if query.table == "local" else ""
    start, end = (f"TIMESTAMP '2026-03-{it:02} 00:00:00{zone}'" for it in (first, last + 1))
    time = "with_timezone(event_time, 'UTC')" if zone else "event_time"
    ways = [
        f"{day} BETWEEN {date(first)} AND {date(last)}",
        f"{day} > {date(first)} - INTERVAL '1' DAY AND {date(last)} >= {day}",
        f"{day} >= date_add('day', {first - last}, {date(last)}) AND {day} < {date(last + 1)}",
    ]
    ways += [f"{day} = {date(first)}"] * (first == last)
    ways += [f"{time} >= {start} AND {time} < {end}"] * (day == "date(event_time)" and not zone)
    return draw.choice(ways)


def condition(draw, query):
    return draw.choice(
        [
            f"{query.day} {draw.choice(['=', '<', '>='])} {date(draw.choice(CLEAN))}",
            "event_name IN ('Purchase', 'it''s', 'none')",
            "event_name <> 'PageView'",
            """(event_name = 'say "é"\\' OR event_name < 'Pb')""",
            "event_name = ''",
            "campaign = 'o''clock'",
            "NOT campaign = 'spring'",
            "campaign IS NULL",
            "(campaign NOT IN ('Spring ') OR campaign IS NULL)",
            "slot > 3",
            "slot IS NOT NULL",
            "advertiser_id IN (7, -3)",
            "advertiser_id BETWEEN 0 AND 100",
        ]
    )


def answerable(draw):
    table = draw.choice(["events", "events", "local"])
    day = f"CAST({LOCAL} AS DATE)" if table == "local" else draw.choice(["dt", "date(event_time)"])
    first, last = sorted(draw.choices(CLEAN[:-1], k=2))
    query = Query(table, first, last, day, LOCAL if table == "local" else "event_time")
    of = draw.choice([query.day, query.time])
    periods = [day, *(f"date_trunc('{it}', {of})" for it in ["day", "week", "month"])]
    kinds = [["advertiser_id"], ["event_name"], ["campaign", "slot"], periods]
    keys = [draw.choice(it) for it in kinds if draw.random() < 0.4]
    where = [condition(draw, query) for _ in range(draw.randrange(3))]
    if "advertiser_id" not in keys:
        where.append(f"advertiser_id = {draw.choice([7, 7, 12345, 404])}")
    if keys and first <= ANONYMOUS[-1] and last >= ANONYMOUS[0] - 1:
        where.append("user_id IS NOT NULL")
    counts = [
        USERS,
        f"{USERS} FILTER (WHERE {condition(draw, query)})",
        f"COUNT(DISTINCT CASE WHEN {condition(draw, query)} THEN user_id END)",
    ]
    return replace(query, keys=keys, where=where, counts=draw.sample(counts, draw.randint(1, 3)))


def near_miss(draw):
    query = answerable(draw)
    plain = replace(query, table="events", day="dt", keys=["advertiser_id"], counts=[USERS])
    plain = replace(plain, where=["user_id IS NOT NULL"])

    def more(**clauses):
        return replace(query, **{it: [*getattr(query, it), own] for it, own in clauses.items()})

    return draw.choice(
        [
            *(replace(plain, first=day, last=day) for day in (BEFORE_THE_HORIZON, 2, 3, 4, LAST)),
            replace(plain, first=5, last=9, keys=["advertiser_id", "campaign"]),
            replace(plain, first=19, last=19, day="date(event_time)"),
            replace(plain, first=ANONYMOUS[0], last=CLEAN[-1], where=[]),
            replace(plain, table="local", day="date(event_time)"),
            replace(plain, day=f"CAST({LOCAL} AS DATE)"),
            replace(plain, table="other"),
            replace(plain, keys=[], where=["advertiser_id IN (7, 12345)"]),
            replace(query, user="stranger"),
            more(counts="count(*)"),
            more(counts="count(user_id)"),
            more(counts="approx_distinct(user_id)"),
            more(counts="count(DISTINCT campaign)"),
            more(counts="count(DISTINCT CASE WHEN slot = 2 THEN user_id ELSE 'x' END)"),
            more(keys="country"),
            more(where="country = 'DE'"),
            more(where="lower(campaign) = 'spring'"),
            more(where="(slot = 2 OR event_name = 'Purchase')"),
            more(where="user_id <> 'u1'"),
            more(where="event_time >= TIMESTAMP '2026-03-09 12:00:00'"),
            more(where="event_time <= TIMESTAMP '2026-03-12 00:00:00'"),
            more(where="slot = 2 /* sparse-index: off */"),
        ]
    )


def written(draw, query):
    """The text, and whether the count is a subquery in it."""
    aliases = ["", "", " AS n{}", ' AS "It\'s {}"']
    columns = query.keys + query.counts
    selected = [column + draw.choice(aliases).format(at) for at, column in enumerate(columns)]
    table = draw.choice(["", "ads.", "hive.ads."]) + query.table
    text = f"SELECT {', '.join(selected)} FROM {table}"
    text += f" WHERE {' AND '.join([days(draw, query), *query.where])}"
    groups = draw.choice([query.keys, [str(it + 1) for it in range(len(query.keys))]])
    text += f" GROUP BY {', '.join(groups)}" * bool(groups)
    if draw.random() < 0.25:
        text += (
            f" HAVING {draw.choice(query.counts)} {draw.choice(['>', '<='])} {draw.randrange(9)}"
        )
    if draw.random() < 0.5:
        orders = ["", "NULLS FIRST", "DESC"]
        positions = draw.sample(range(1, len(columns) + 1), len(columns))
        text += f" ORDER BY {', '.join(f'{at} {draw.choice(orders)}' for at in positions)}"
        text += draw.choice(["", " LIMIT 5", " OFFSET 1 LIMIT 3"])
    outer = [
        "SELECT 'x', * FROM ({}) q",
        "WITH w AS ({} -- note\n) SELECT * FROM (SELECT * FROM w) q",
    ]
    return (draw.choice(outer).format(text), True) if draw.random() < 0.2 else (text, False)


def generate(draw):
    """A query, its session, and who must answer it."""
    is_a_miss = draw.random() < 0.4
    query = near_miss(draw) if is_a_miss else answerable(draw)
    text, is_nested = written(draw, query)
    session = {"user": query.user, "schema": "ads", "timezone": draw.choice(["UTC", ZONE])}
    return text, session, "trino" if is_a_miss else "index+trino" if is_nested else "index"
