"""The `sparse-index` command."""

import signal
import sys

from sparse_index import _native


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["sparse-index", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
