"""One Trino node, whose catalogs keep their metadata in folders."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import trino
from trino.exceptions import TrinoQueryError

from tests.aws.harness.processes import background, free_port, wait_for

Row = list[Any]

# Each of these users has one column denied or masked, in any table. Others may do anything.
RESTRICTED_COLUMNS = {
    "denied_tag": {"name": "tag", "allow": False},
    "denied_hour": {"name": "hour", "allow": False},
    "masked_id": {"name": "id", "mask": "id % 5"},
    "masked_hour": {"name": "hour", "mask": "0"},
    "masked_v": {"name": "v", "mask": "-v"},
    "denied_user": {"name": "user_id", "allow": False},
    "denied_country": {"name": "country", "allow": False},
    "masked_user": {"name": "user_id", "mask": "substr(user_id, 1, 2)"},
}


@dataclass(frozen=True)
class Endpoint:
    """Anything that speaks Trino's protocol."""

    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def connect(self, **options: Any) -> Any:
        defaults = {"user": "analyst", "catalog": "hive", "schema": "iot", "timezone": "UTC"}
        connect: Any = trino.dbapi.connect
        return connect(host="127.0.0.1", port=self.port, **(defaults | options))

    def run(self, sql: str, **options: Any) -> tuple[list[Row], dict[str, Any]]:
        """The rows, and the query's statistics."""
        with self.connect(**options) as connection:
            cursor = connection.cursor()
            return cursor.execute(sql).fetchall(), cursor.stats

    def add_table(
        self, name: str, lake: Path, columns: str, partitioned_by: Mapping[str, str]
    ) -> None:
        """`name` is `schema.table`."""
        typed = "".join(f", {column} {kind}" for column, kind in partitioned_by.items())
        self.run(f"CREATE SCHEMA IF NOT EXISTS {name.partition('.')[0]}")
        self.run(
            f"CREATE TABLE {name} ({columns}{typed}) WITH (format = 'PARQUET', "
            f"external_location = 'file://{lake}', partitioned_by = ARRAY{list(partitioned_by)})"
        )
        if partitioned_by:
            self.sync(name)

    def sync(self, name: str) -> None:
        """Makes the catalog's partitions those of the folder."""
        schema, table = name.split(".")
        self.run(f"CALL system.sync_partition_metadata('{schema}', '{table}', 'FULL')")


@dataclass(frozen=True)
class Server(Endpoint):
    process_id: int

    def bytes_read(self) -> int:
        """All that the process has read so far, by Linux's count."""
        counters = Path(f"/proc/{self.process_id}/io").read_text().split()
        return int(counters[counters.index("rchar:") + 1])


@contextmanager
def running(prefix: Path, folder: Path, *, for_speed: bool = False) -> Iterator[Server]:
    """`prefix` is what `scripts/install-trino` prints."""
    home, server, log = prefix / "opt" / "trino-server", Endpoint(free_port()), folder / "trino.log"
    for name in ("plugins", "catalogs"):
        (folder / name).mkdir()
    for plugin in ("hive", "delta-lake"):
        (folder / "plugins" / plugin).symlink_to(home / "plugin" / plugin)

    def catalog(connector: str) -> dict[str, str]:
        place = {"hive.metastore.catalog.dir": f"file://{folder}/{connector}"}
        return {"connector.name": connector, **place}

    delta = catalog("delta_lake") | {
        "hive.metastore": "file",
        "delta.register-table-procedure.enabled": "true",
    }
    hive = catalog("hive") | {
        "hive.metastore": "file",
        # Without it, most of a query's time goes to reading a file for each partition.
        "hive.metastore-cache-ttl": "1h" if for_speed else "0s",
        "hive.metastore-cache-maximum-size": "100000",
    }
    node = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": str(server.port),
        "http-server.log.enabled": "false",
        "discovery.uri": server.url,
        "plugin.dir": f"{folder}/plugins",
        "catalog.config-dir": f"{folder}/catalogs",
        "access-control.config-files": f"{folder}/access.properties",
    }
    access = {"access-control.name": "file", "security.config-file": f"{folder}/rules.json"}
    (folder / "rules.json").write_text(json.dumps(_access_rules()))
    catalogs = {"catalogs/hive": hive, "catalogs/delta": delta}
    for name, settings in (catalogs | {"config": node, "access": access}).items():
        lines = (f"{key}={value}\n" for key, value in settings.items())
        (folder / f"{name}.properties").write_text("".join(lines))

    # The tests' queries are too short to repay Java's optimizing compiler.
    java = [str(prefix / "bin" / "java"), *([] if for_speed else ["-XX:TieredStopAtLevel=1"])]
    java += ["-Xmx3G", "-Dfile.encoding=UTF-8", "-Djdk.attach.allowAttachSelf=true"]
    java += [f"-Dconfig={folder}/config.properties", "-cp", f"{home}/lib/*"]
    environment = os.environ | {"AWS_EC2_METADATA_DISABLED": "true", "LC_ALL": "C.UTF-8"}
    with background([*java, "io.trino.server.TrinoServer"], environment, log) as process:

        def has_started() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"Trino ended with {process.returncode}\n{log.read_text()}")
            return "SERVER STARTED" in log.read_text()

        wait_for("Trino to start", has_started)
        wait_for("a node to offer the catalog", lambda: _reads_hive(server))
        yield Server(server.port, process.pid)


def _access_rules() -> dict[str, Any]:
    restricted: list[dict[str, Any]] = [
        {"user": user, "privileges": ["SELECT"], "columns": [column]}
        for user, column in RESTRICTED_COLUMNS.items()
    ]
    for user, rows in [("filtered", "country = 'DE'"), ("filtered_for_now", "country <> 'FR'")]:
        restricted.append({"user": user, "privileges": ["SELECT"], "filter": rows})
    restricted.append({"user": "denied_all", "privileges": []})
    others = {"privileges": ["SELECT", "INSERT", "DELETE", "OWNERSHIP", "GRANT_SELECT"]}
    return {"tables": [*restricted, others], "procedures": [{"privileges": ["EXECUTE"]}]}


def _reads_hive(server: Endpoint) -> bool:
    try:
        server.run("CREATE SCHEMA IF NOT EXISTS startup")
        server.run("CREATE TABLE IF NOT EXISTS startup.probe AS SELECT 1 AS one")
        return bool(server.run("SELECT one FROM startup.probe")[0])
    except TrinoQueryError as error:
        if error.error_name != "NO_NODES_AVAILABLE":
            raise
        return False
