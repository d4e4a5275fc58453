"""The limits are lowered, since inputs that reach the real ones are large."""

import random
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparse_index_spark import limits
from tests.spark.builds import binary, job, new_index, refusal
from tests.spark.generation import Generation, states_of

TODAY = datetime.now(UTC).date()


def save(lake: Path, rows: list[tuple[str, str, str, date]]) -> Path:
    columns = ["tenant", "user_id", "event", "dt"]
    pq.write_table(pa.table(list(zip(*rows, strict=True)), columns), lake / "0.parquet")
    return lake


@pytest.mark.parametrize(
    ("limit", "most", "options", "expected"),
    [
        ("MAX_TENANT_EVENTS", 2, "", "event names"),
        ("MAX_TENANT_EVENTS", 3, "--count-up-to 2", "event names"),
        ("MAX_TENANT_ROWS", 2, "", "index rows"),
        ("MAX_VALUE_SETS", 2, "--paths 1 --value-column user_id", "sets with values"),
    ],
)
def test_a_job_that_passes_a_limit_leaves_nothing(
    lake: Path, monkeypatch: pytest.MonkeyPatch, limit: str, most: int, options: str, expected: str
) -> None:
    monkeypatch.setattr(limits, limit, most)
    save(lake, [("a", "1", "x", TODAY), *(("b", name, name, TODAY) for name in "1123")])
    error = refusal(lake, *options.split())
    assert f'tenant "b" cannot be indexed: it has more than {most} {expected}' in error


def test_large_files_are_split_and_too_many_waiting_events_stop_the_job(
    lake: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20_000)
    monkeypatch.setattr(limits, "MAX_WAITING_EVENTS", 1)
    chance = random.Random(1)
    events = [("t", chance.randbytes(50).hex(), "x", TODAY) for _ in range(1_500)]
    later = [("t", user, "x", TODAY + timedelta(days=9)) for user in "ab"]
    index = new_index(save(lake, events + later))
    assert "cannot all wait" in refusal(lake, "--complete-until-lag=0s")
    built = Generation(index, job(lake, "--out", index, "--json", f"--as-of={TODAY}").json())
    assert built.states() == states_of(events)
    assert max(file.stat().st_size for file in built.files("users")) <= 20_000
    assert (built.manifest["complete_until"], built.waiting()) == (None, b"")
    assert binary("activate", index).status == 0
