#!/usr/bin/env python3
"""Build a partition index with Spark. docs/partitions.md is the manual."""

import sys

from sparse_index_spark.cli import partitions

# Glue runs this file inside a launcher of its own, so a success returns instead of exiting.
if __name__ == "__main__" and (status := partitions(sys.argv[1:])):
    sys.exit(status)
