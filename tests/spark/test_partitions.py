"""The Spark job's partition index, read and updated by the binary."""

import json
import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparse_index_spark.cli import partitions as main
from tests.docs.commands import BINARY

INTEGERS = [-(2**63), -300, -1, 0, 1, 127, 128, 255, 256, 2**63 - 1, *range(1000, 1060)]
TEXTS = ["", "a", "ab", "a b", "z", "é", "日本", "x" * 200, *(f"s{n}" for n in range(60))]


def partitions(*arguments):
    command = [BINARY, "partitions", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def write(file, keys, name="id"):
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"other": range(len(keys)), name: keys}), file)


def spark_build(lake, key="id"):
    out = lake.with_name("index")
    return main(
        [str(lake), "--table", "hive.iot.t", "--key", key, "--out", str(out), "--sealed"]
    ), out


@pytest.mark.parametrize("keys", [INTEGERS, TEXTS])
def test_it_finds_what_was_written_and_an_update_has_nothing_to_read(lake, keys):
    draw, held = random.Random(1), {}
    for number in range(300):
        path = f"at={['eu', 'a%3Ab é'][number % 2]}/day={number:03}"
        held[path] = [keys[-1], None, *draw.sample(keys, 6)]
        write(lake / path / "a", held[path][:4])
        write(lake / path / "nested" / "b", held[path][4:], name="ID")
    (lake / "_SUCCESS").write_text("done")
    lake.with_name("index").write_text("an older index")

    status, index = spark_build(lake)
    assert status == 0
    for key in keys[:12]:
        expected = sorted(path for path, found in held.items() if key in found)
        assert partitions("lookup", index, "--", key).splitlines() == expected, key
    found = json.loads(partitions("lookup", index, "0", "--json"))
    assert found["unsealed"] == ["at=a%3Ab é/day=299"]
    report = json.loads(partitions("update", index, "--json"))
    assert (report["partitions"], report["read"], report["dropped"]) == (300, 0, 0)


@pytest.mark.parametrize(
    ("files", "key", "message"),
    [
        (["a"], "id", "folders such as dt="),
        (["dt=1/a", "dt=2/hour=1/a"], "id", "different columns"),
        (["dt=1/a", "_delta_log/a"], "id", "Delta table"),
        (["dt=1/a"], "sensor", "has other, id; check --key"),
    ],
)
def test_a_wrong_lake_is_refused_and_nothing_is_written(lake, capsys, files, key, message):
    for file in files:
        write(lake / file, [1])
    status, index = spark_build(lake, key)
    assert status == 1 and message in capsys.readouterr().err and not index.exists()
