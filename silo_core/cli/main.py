"""The `silo` command's entry point."""

import atexit
import gc
import sys
from contextlib import suppress


def main() -> None:
    atexit.register(gc.freeze)  # Skip the final garbage collections, which only delay the exit.
    try:
        if sys.argv[1:2] == ["run"]:
            from silo_core.workers.fork_server import shared_fork_server

            with suppress(Exception):  # The command tries again, and reports the error properly.
                shared_fork_server()  # Start it first: it takes longer to start than the imports below.
        from silo_core.cli.root import run_and_exit
    except KeyboardInterrupt:
        sys.exit(130)
    run_and_exit()
