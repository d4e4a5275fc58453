"""What an index may hold. docs/reference/limits.md states the same figures for users."""

MAX_HORIZON_DAYS = 3_660
MAX_NAME_BYTES = 1_000
MAX_ROW_BYTES = 16 << 20
MAX_FILE_BYTES = 256 << 20

MAX_TENANTS = 5_000_000
MAX_EVENT_NAMES = 2_000_000
MAX_TENANT_EVENTS = 100_000
MAX_TENANT_USERS = 2**31 - 1
MAX_TENANT_ROWS = 20_000_000

MAX_COUNT_UP_TO = 32
MAX_PATH_WINDOWS = 16
MAX_PATH_LENGTH = 10_000
# In one window of one tenant: the events of its distinct paths, and its sets with values.
MAX_PATH_EVENTS = 4_000_000
MAX_VALUE_SETS = 2_000_000

MAX_WAITING_EVENTS = 1_000_000
# A date further ahead is a placeholder, such as 9999-12-31.
MAX_DAYS_AHEAD = 36_525
