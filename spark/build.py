#!/usr/bin/env python3
"""Build a generation of a sparse index with Spark. docs/spark.md is the manual."""

import sys

from sparse_index_spark.cli import build

# Glue runs this file inside a launcher of its own, so a success returns instead of exiting.
if __name__ == "__main__" and (status := build(sys.argv[1:])):
    sys.exit(status)
