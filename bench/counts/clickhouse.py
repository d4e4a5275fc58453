"""ClickHouse, through chdb."""

from pathlib import Path

from bench.harness.lake import files


class ClickHouse:
    """An in-process ClickHouse that has the events as the view `lake`."""

    KEY_COLUMNS = "advertiser_id UInt32, event_name LowCardinality(String), dt Date"

    def __init__(self, lake: Path, scratch: Path) -> None:
        # Imported late, since it would count towards the other peers' memory.
        from chdb.session import Session

        self._session = Session(str(scratch))
        self.execute(f"""
            CREATE VIEW lake AS
            SELECT toUInt32(assumeNotNull(advertiser_id)) AS advertiser_id,
                   assumeNotNull(event_name) AS event_name, toDate(dt) AS dt,
                   reinterpretAsUInt64(unhex(assumeNotNull(user_id))) AS user_number,
                   toDateTime(assumeNotNull(event_time), 'UTC') AS event_time,
                   ifNull(campaign, 'none') AS campaign
            FROM file({files(lake)}, Parquet)""")
        # Few large parts leave little to merge.
        self.execute("SET min_insert_block_size_rows = 16000000, min_insert_block_size_bytes = 0")

    def execute(self, sql: str) -> None:
        self._session.query(sql)

    def close(self) -> None:
        self._session.close()

    def cells(self, sql: str) -> list[str]:
        return str(self._session.query(sql, "TabSeparated").bytes(), "utf-8").split()

    def numbers(self, sql: str) -> list[int]:
        return [int(cell) for cell in self.cells(sql)]

    def number_users(self) -> None:
        """Make the table `dense_ids`. Numbering each tenant's users keeps bitmaps dense."""
        self.execute("""
            CREATE TABLE dense_ids ENGINE = Memory AS
            SELECT *, toUInt32(row_number() OVER (PARTITION BY advertiser_id)) AS dense_id
            FROM (SELECT advertiser_id, user_number FROM lake GROUP BY ALL)""")

    def settle(self, table: str) -> None:
        """Merge a table into one part, so that no merge runs beside the requests."""
        self.execute(f"OPTIMIZE TABLE {table} FINAL SETTINGS optimize_skip_merged_partitions = 1")
        self.execute("SET log_queries = 0, use_uncompressed_cache = 1")
