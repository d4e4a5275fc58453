import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.trino.lakes", "tests.trino.events")

from . import events  # noqa: E402
from .harness.proxy import proxying  # noqa: E402
from .harness.server import RESTRICTED_COLUMNS, running  # noqa: E402
from .lakes import BINARY, COLUMNS, index, write_readings  # noqa: E402

os.environ["NO_PROXY"] = "127.0.0.1"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if "TRINO_PREFIX" not in os.environ:
        pytest.fail("Trino is not installed; run `scripts/test trino`")
    with running(Path(os.environ["TRINO_PREFIX"]), tmp_path_factory.mktemp("trino")) as server:
        yield server


@pytest.fixture(scope="session")
def proxy(server, tmp_path_factory):
    """Has two indexes of `iot.readings`, and none of `other.readings`."""
    folder = tmp_path_factory.mktemp("lakes")
    for seed, schema in enumerate(["iot", "other"]):
        lake = write_readings(folder / schema, seed)
        server.add_table(f"{schema}.readings", lake, COLUMNS, {"dt": "date", "hour": "integer"})
    server.run("CREATE VIEW sensors AS SELECT id, 13 - id v FROM UNNEST(sequence(0, 9)) t(id)")
    indexes = [index(folder / "iot", "iot.readings", key) for key in ("id", "tag")]
    with proxying(BINARY, server.url, folder / "log", "--partitions", *indexes) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def counting(server, tmp_path_factory):
    """Answers `ads.events` by days of UTC, and `ads.local`, which has no folders, by local days."""
    folder, days = tmp_path_factory.mktemp("events"), range(1, events.LAST + 1)
    lake = events.write_days(folder / "events", days, odd=True)
    flat = events.write_days(folder / "local", days[5:18], odd=True, folder="{}.parquet")
    indexes = [
        f"--index=hive.ads.events={events.build(lake, '--horizon', len(days) - 1)}",
        f"--index=hive.ads.local={events.build(flat, '--timezone', events.ZONE)}",
    ]
    events.write(lake / f"dt=2026-03-{events.LAST}/late", events.rows_of(events.LAST, seed=1))
    for name in ("events", "other"):
        server.add_table(f"ads.{name}", lake, events.COLUMNS, {"dt": "date"})
    server.add_table("ads.local", flat, events.COLUMNS, {})
    users = ["analyst", "filtered", "filtered_for_now", "denied_all", *RESTRICTED_COLUMNS]
    users = [f"--index-user={it}" for it in users]
    with proxying(BINARY, server.url, folder / "log", *indexes, *users) as proxy:
        yield proxy
