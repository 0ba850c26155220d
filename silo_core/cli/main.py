"""The `silo` command's entry point."""

import atexit
import gc
import sys
from contextlib import suppress

from silo_core.cli.interrupts import resend_lost_interrupts

# These always need a worker. The fork server takes longer to start than their imports, so it is started first.
_NEED_WORKERS = (["run"], ["runs", "replay"], ["runs", "regrade"])


def main() -> None:
    resend_lost_interrupts()
    gc.set_threshold(10_000)  # The default of 700 spends a tenth of the start on looking for garbage.
    atexit.register(gc.freeze)  # Skip the final garbage collections, which only delay the exit.
    try:
        if sys.argv[1:2] in _NEED_WORKERS or sys.argv[1:3] in _NEED_WORKERS:
            from silo_core.workers.fork_server import shared_fork_server

            with suppress(Exception):  # The command tries again, and reports the error properly.
                shared_fork_server()
        from silo_core.cli.root import run_and_exit
    except KeyboardInterrupt:
        sys.exit(130)
    run_and_exit()
