"""Exact answers about an audience: reach, funnels, retention, frequency and attribution.

import sparse_index as si

index = si.build(frame, "index", tenant_column="advertiser_id", properties=["campaign"])
index.count(tenant="12345", days=90, every="week", by="campaign").to_pandas()
"""

from sparse_index.answer import Answer
from sparse_index.building import BuildOptions, build, dry_run
from sparse_index.errors import (
    Error,
    InputError,
    ResultWarning,
    StateError,
    StorageError,
    UsageError,
)
from sparse_index.index import Index, open
from sparse_index.requests import Filters, Series

__all__ = [
    "Answer",
    "BuildOptions",
    "Error",
    "Filters",
    "Index",
    "InputError",
    "ResultWarning",
    "Series",
    "StateError",
    "StorageError",
    "UsageError",
    "build",
    "dry_run",
    "open",
]
