"""The `spalier` command."""

import signal
import sys

from ._core import run_command


def main() -> int:
    """Run the command line, and return its exit code."""
    # Python's own handler would wait for the command to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["spalier", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
