"""`silo case` and `silo test`."""

import click

from silo_core.cli.completion import case_names, environment_names, run_names
from silo_core.cli.shared import (
    Group,
    coloured,
    env_option,
    json_option,
    open_environment,
    open_silo,
    print_change,
    print_json,
    print_table,
    say,
    warn,
)
from silo_core.project.cases import Expectation
from silo_core.runner.cases import CaseResult
from silo_core.text import count, one_line, visible
from silo_core.workers.fork_server import shared_fork_server

_NO_CASES = "No cases. Keep a run as one with: silo case add RUN --expect pass|fail"


def _result_json(environment: str, result: CaseResult) -> dict[str, object]:
    return {
        "environment": environment,
        "name": result.name,
        "file": str(result.file),
        "taskId": result.case.task_id if result.case else None,
        "expect": result.case.expect if result.case else None,
        "verdict": result.grade.verdict if result.grade else None,
        "crashedAfterWriting": result.crashed_after_writing,
        "ok": result.ok,
        "status": result.status,
        "message": result.message,
        "diff": result.diff,
        "remedy": result.remedy,
    }


@click.group(cls=Group)
def case() -> None:
    """Keep runs that must pass or must fail, for `silo test` to replay."""


@case.command()
@click.argument("run_id", metavar="RUN", shell_complete=run_names)
@click.option("--expect", required=True, type=click.Choice(["pass", "fail"]), help="The expected verdict.")
@click.option("--name", help="The file's name. By default, built from the task, agent and verdict.")
@click.option("--note", default="", help="Why it must pass or fail.")
@click.option("--env", metavar="NAME", shell_complete=environment_names, help="By default, the run's environment.")
@json_option
def add(run_id: str, expect: Expectation, name: str | None, note: str, env: str | None, as_json: bool) -> None:
    """Keep a run's calls and answer as a case, with the current result as its baseline.

    \b
    Example:
      silo case add latest --expect fail --note "Claims success and does nothing."
    """
    silo = open_silo()
    run = silo.runs.get(run_id)
    environment = silo.environments.open(env or run.info.environment)
    result = environment.cases.add(run, expect, name, note)
    if as_json:
        print_json({**_result_json(environment.name, result), "action": "created"})
        return
    say(f"Created cases/{result.file.name}")
    say(f"It {result.message}." if result.ok else f"It is broken already, so silo test will fail: {result.message}")


@case.command("list")
@env_option
@json_option
def list_cases(env: str | None, as_json: bool) -> None:
    """List the cases, without running them.

    \b
    Example:
      silo case list
    """
    files = open_environment(env).cases.list()
    cases = [(one, one.case) for one in files if one.case]
    problems = [one.problem for one in files if one.problem]
    if as_json:
        listed = [
            {"name": one.name, "file": str(one.file), "taskId": it.task_id, "expect": it.expect, "note": it.note}
            for one, it in cases
        ]
        print_json({"cases": listed, "problems": problems})
        return
    warn(problems)
    if cases:
        rows = [(one.name, it.task_id, it.expect, str(len(it.calls)), it.note) for one, it in cases]
        print_table(("CASE", "TASK", "MUST", "CALLS", "NOTE"), rows)
    elif not problems:
        say(_NO_CASES)


@case.command()
@click.argument("name", shell_complete=case_names)
@env_option
@json_option
def remove(name: str, env: str | None, as_json: bool) -> None:
    """Delete a case's file.

    \b
    Example:
      silo case remove ignores-the-age
    """
    print_change("Removed", open_environment(env).cases.remove(name), as_json, name=name)


@click.command()
@click.option("--env", metavar="NAME", shell_complete=environment_names, help="By default, every environment.")
@click.option("--update", is_flag=True, help="Re-record the baselines of cases that get their expected verdict.")
@click.option("--force", is_flag=True, help="With --update, also those in which a call no longer works.")
@json_option
def test(env: str | None, update: bool, force: bool, as_json: bool) -> int:
    """Replay every case on the current code. Exits 1 if a verdict is wrong, a call breaks or behaviour changes.

    \b
    Examples:
      silo test
      silo test --env desk --update
    """
    if force and not update:
        raise click.UsageError("--force needs --update.")
    shared_fork_server()
    environments = open_silo().environments
    every = [] if env else environments.list()
    chosen = [one for one in every if one.cases.list()] if len(every) > 1 else [environments.open(env)]
    results = [(one.name, result) for one in chosen for result in one.test(update=update, force=force).cases]
    failed = [result for _, result in results if not result.ok]
    if as_json:
        print_json({"ok": not failed, "cases": [_result_json(*pair) for pair in results]})
    elif not results:
        say(_NO_CASES)
    else:
        for name, result in results:
            mark = coloured(("OK" if result.ok else "FAILED").ljust(6))
            click.echo(f"{mark}  {one_line(f'{name}/{result.name}')}: {visible(result.message)}")
            for line in result.diff:
                say(f"          {one_line(line)}")
        say(f"\n{count(len(results), 'case')}, {len(failed)} failed.")
        for remedy in dict.fromkeys(result.remedy for _, result in results if result.remedy):
            say(one_line(remedy))
        if update and any(result.needs_force for _, result in results):
            say("A case whose call no longer works is not updated. If that is intended: silo test --update --force")
        if any(result.status == "changed" for result in failed):
            say("If the change is intended, accept it with: silo test --update")
    return 1 if failed else 0
