"""`silo run`."""

import os
from pathlib import Path

import click

from silo_core.cli.completion import task_ids
from silo_core.cli.reports import print_report, print_tally, print_trial, run_json
from silo_core.cli.shared import env_option, json_option, open_silo, print_json
from silo_core.record.events import Config
from silo_core.workers.nursery import shared_nursery

_DEFAULTS = Config()


def from_project_root(agent: str, root: Path) -> str:
    """A path typed in this folder, as the project will know it. Anything else stays as it is."""
    file = agent if Path(agent).is_file() else agent.rpartition(":")[0]
    if not Path(file).is_file() or Path.cwd() == root or Path(file).is_absolute():
        return agent
    return os.path.relpath(file, root) + agent.removeprefix(file)


@click.command()
@env_option
@click.option("--task", required=True, metavar="ID", shell_complete=task_ids, help="The task to attempt.")
@click.option(
    "--agent",
    required=True,
    help="path.py, path.py:name, a file's name in the environment's agents/, a case file, or idle.",
)
@click.option("--runs", type=click.IntRange(min=1), default=1, metavar="N", help="Repeat the run N times.")
@click.option("--max-tool-calls", type=click.IntRange(min=0), default=_DEFAULTS.max_tool_calls, show_default=True)
@click.option("--timeout-ms", type=click.IntRange(min=1), default=_DEFAULTS.timeout_ms, show_default=True)
@json_option
def run(env: str | None, task: str, agent: str, runs: int, max_tool_calls: int, timeout_ms: int, as_json: bool) -> int:
    """Run an agent on a task, grade it and store the run. Exits 1 unless every run passes.

    \b
    Examples:
      silo run --task TASK-001 --agent ./my_agent.py
      silo run --task TASK-001 --agent idle --runs 5 --json
    """
    shared_nursery()
    silo = open_silo()
    agent = from_project_root(agent, silo.path.parent)
    made = silo.environments.open(env).run_many(task, agent, runs, max_tool_calls=max_tool_calls, timeout_ms=timeout_ms)
    finished = []
    for one in made:
        finished.append(one)
        if runs > 1 and not as_json:
            print_trial(one, len(finished), runs)
    if as_json:
        print_json({"runs": [run_json(one) for one in finished]})
    elif runs > 1:
        print_tally(finished)
    else:
        print_report(finished[0])
    return 0 if all(one.passed for one in finished) else 1
