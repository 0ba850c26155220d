"""The programs that are measured, and the commands and projects that several groups give them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import Command, seconds
from silo_core import Silo

SUBJECTS = Path(__file__).absolute().parent / "subjects"
BIN = Path(sys.executable).parent
PEER = Path(os.environ.get("PEER_VENV", ".venv-peer")).absolute() / "bin/inspect"
INSPECT = ["env", f"PYTHONPATH={SUBJECTS.parents[1]}", PEER]  # It imports the helpdesk template.
OPENENV = Path(os.environ.get("OPENENV_VENV", ".venv-openenv")).absolute() / "bin"
RELEASE = Path(os.environ.get("RELEASE_VENV", ".venv-release")).absolute() / "bin"
PEER_FLAGS = "--display none --no-log-realtime --no-score-display --ctl-server=false --log-buffer 1000 --max-samples 1"


def helpdesk(root: Path, runs: int = 0) -> Path:
    root.mkdir()
    Silo.open(root).environments.create("desk", "helpdesk")
    if runs:
        seconds(silo_run("TASK-001", "triage", runs), root)
    return root


def from_template(programs: Path, template: str, root: Path) -> Path:
    root.mkdir()
    seconds([programs / "silo", "init", template, "--template", template], root)
    return root


def silo_run(task: str, agent: str, runs: int) -> Command:
    return [BIN / "silo", "run", "--task", task, "--agent", agent, "--runs", str(runs), "--max-tool-calls", "10000"]


def peer_run(project: Path, runs: int, logs: Path) -> Command:
    (data,) = project.glob(".silo/environments/*/data")
    options = ["-T", f"folder={data}", "-T", f"count={runs}", "--log-dir", str(logs), "--model", "none"]
    return [*INSPECT, "eval", "peer_tasks.py", *options, *PEER_FLAGS.split()]


def require_peer_passed(logs: Path) -> None:
    """Inspect exits 0 whatever became of the samples."""
    check = "from inspect_ai.log import *; import sys"
    check += "; log = read_eval_log(list_eval_logs(sys.argv[1])[0], header_only=True)"
    check += "; sys.exit(log.results.scores[0].metrics['mean'].value != 1)"
    subprocess.run([PEER.with_name("python"), "-c", check, logs], check=True)


def timed(programs: Path, what: str, project: Path) -> dict[str, float]:
    """Run `subjects/timed.py` with the Silo that is installed beside these programs."""
    figures: dict[str, float] = json.loads(
        subprocess.check_output([programs / "python", SUBJECTS / "timed.py", what], cwd=project)
    )
    return figures
