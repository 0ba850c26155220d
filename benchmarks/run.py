"""`make bench`: Silo against Inspect AI, a bare Textual app, its release and itself. Name groups to run only those."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.checking import answers, auditing, validating
from benchmarks.programs import (
    PEER,
)
from benchmarks.running import calls, conversations, episodes, large, replaying, rollouts, serving, tasks
from benchmarks.screens import finding, launching, saving, stepping, task_screens

GROUPS = {
    group.__name__: group
    for group in (
        rollouts,
        replaying,
        launching,
        finding,
        saving,
        stepping,
        conversations,
        calls,
        large,
        tasks,
        task_screens,
        answers,
        validating,
        serving,
        auditing,
        episodes,
    )
}


def main(names: list[str]) -> None:
    peer = ""
    if PEER.exists():  # Some groups compare Silo only with itself.
        peer = ", Inspect AI " + subprocess.check_output([PEER, "--version"], text=True).strip()
    # As pip does for an installed copy, and has done for the peer.
    subprocess.run([sys.executable, "-m", "compileall", "-q", "silo_core", "silo_tui"], check=True)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}{peer}\n")
    print("| Work | Reference | Silo | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    for name in names or GROUPS:
        with tempfile.TemporaryDirectory(prefix="silo-bench-") as scratch:
            for line in GROUPS[name](Path(scratch)):
                print(f"| {' | '.join(line[:-1])} | {'yes' if line.is_met else 'no'} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
