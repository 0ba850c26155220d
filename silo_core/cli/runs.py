"""`silo runs`."""

import click
import msgspec

from silo_core.cli.completion import environment_names, run_names, task_ids
from silo_core.cli.reports import print_check, print_report, print_trace, run_json
from silo_core.cli.shared import Group, json_option, open_silo, print_json, print_table, say, warn
from silo_core.project.agents import agent_label
from silo_core.runs.wording import early_end


@click.group(cls=Group)
def runs() -> None:
    """Look at stored runs.

    RUN is a run's id, any part of it that only one run has, or "latest".
    """


@runs.command("list")
@click.option("--env", metavar="NAME", shell_complete=environment_names, help="Only this environment's runs.")
@click.option("--task", metavar="ID", shell_complete=task_ids, help="Only this task's runs.")
@json_option
def list_runs(env: str | None, task: str | None, as_json: bool) -> None:
    """List runs, newest first.

    \b
    Example:
      silo runs list --task TASK-001
    """
    found = open_silo().runs.list(environment=env, task=task)
    if as_json:
        print_json({"runs": found})
    elif not found:
        say("No runs. Make one with: silo run --task ID --agent AGENT")
    else:
        rows = [
            (
                run.run_id,
                run.environment,
                run.task_id,
                agent_label(run.agent),
                (run.verdict or run.status).upper(),
                f"{run.reward:.2f}" if run.verdict else "",
                run.error or early_end(run.termination_reason),
            )
            for run in found
        ]
        print_table(("RUN", "ENVIRONMENT", "TASK", "AGENT", "RESULT", "REWARD", ""), rows)


@runs.command()
@click.argument("run_id", metavar="RUN", shell_complete=run_names)
@json_option
def show(run_id: str, as_json: bool) -> None:
    """Show a run: its grade, each call and what the call changed.

    \b
    Example:
      silo runs show latest
    """
    run = open_silo().runs.get(run_id)
    if as_json:
        events = run.recording.events
        print_json({**msgspec.to_builtins(run.info), **run_json(run), "trace": events, "problems": run.problems})
        return
    print_report(run)
    say()
    print_trace(run.recording)
    say()
    for check in run.result.checks if run.result else ():
        print_check(check)


@runs.command()
@click.argument("run_id", metavar="RUN", shell_complete=run_names)
@click.option("--step", type=int, metavar="N", help="After call N. 0 is the initial world; the default is the final.")
@json_option
def state(run_id: str, step: int | None, as_json: bool) -> None:
    """Print a run's world as JSON.

    \b
    Example:
      silo runs state latest --step 2
    """
    run = open_silo().runs.get(run_id)
    world = run.state(step)
    warn(run.problems)
    print_json(world)
