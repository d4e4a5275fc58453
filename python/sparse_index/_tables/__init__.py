"""Iceberg and Delta tables, through their own libraries."""

from sparse_index._tables.table import Table


def open_table(path: str, table_format: str) -> Table:
    try:
        if table_format == "Delta":
            from sparse_index._tables.delta import Delta

            return Delta(path)
        from sparse_index._tables.iceberg import Iceberg

        return Iceberg(path)
    except ImportError as error:
        raise ImportError(
            f"a table of {table_format} needs {error.name}; pip install 'sparse-index[lakes]'"
        ) from None
