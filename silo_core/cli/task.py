"""`silo task`."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import click
import msgspec

from silo_core.cli.completion import task_ids, task_tags
from silo_core.cli.shared import (
    Group,
    env_option,
    json_option,
    open_environment,
    parse_json_option,
    print_change,
    print_json,
    print_table,
    say,
    tag_option,
    warn,
)
from silo_core.jsondata.values import Json, compact
from silo_core.project.tasks import Task
from silo_core.text import count, one_line

F = TypeVar("F", bound=Callable[..., Any])
_LONG_LIST = 50


def _id_options(command: F) -> F:
    command = click.option("--id", "id_option", metavar="ID", shell_complete=task_ids, help="The same as ID.")(command)
    return click.argument("task_id", metavar="ID", required=False, shell_complete=task_ids)(command)


def _field_options(*, required: bool) -> Callable[[F], F]:
    options = [
        click.option("--title", required=required, help="A short name, for lists."),
        click.option("--instruction", required=required, help="What to achieve. The agent sees only this."),
        click.option("--verifier", required=required, metavar="ID", help="Its verifier, which need not exist yet."),
        click.option("--difficulty", help="Such as easy, medium or hard."),
        click.option("--params", metavar="JSON", callback=_parse_params, help="Any JSON, for the verifier."),
        click.option(
            "--tag",
            "tags",
            multiple=True,
            metavar="TAG",
            callback=_parse_tags,
            shell_complete=task_tags,
            help="A label. May be given more than once.",
        ),
    ]

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _parse_params(ctx: click.Context, param: click.Parameter, text: str | None) -> Json:
    return None if text is None or ctx.resilient_parsing else parse_json_option(text, "--params")


def _parse_tags(ctx: click.Context, param: click.Parameter, tags: tuple[str, ...]) -> list[str] | None:
    return [tag for tag in dict.fromkeys(tags) if tag] if tags else None


def _one_id(task_id: str | None, id_option: str | None) -> str:
    """Return the task id, given either as the argument or with --id."""
    given = {task_id, id_option} - {None}
    if len(given) != 1:
        raise click.UsageError("Give one task id, as ID or with --id.")
    return str(given.pop())


def _task_json(found: Task) -> dict[str, Json]:
    return {**msgspec.to_builtins(found), "difficulty": found.difficulty, "params": found.params}


@click.group(cls=Group)
def task() -> None:
    """Manage tasks: what agents are asked to achieve.

    \b
    Examples:
      silo task list
      silo task update TASK-001 --difficulty hard
    """


@task.command("list")
@env_option
@tag_option
@json_option
def list_tasks(env: str | None, tag: str | None, as_json: bool) -> None:
    """List the tasks.

    \b
    Examples:
      silo task list --env desk
      silo task list --tag train
    """
    tasks = open_environment(env).tasks
    found, problems = tasks.list(tag), tasks.problems()
    if as_json:
        print_json({"tasks": [_task_json(one) for one in found], "problems": problems})
        return
    if found:
        _print_tasks(found)
    elif tag is not None:
        say(f'No task has the tag "{tag}".')
    elif not problems:
        say("No tasks. Add one with: silo task add")
    warn(problems[:_LONG_LIST])
    if len(problems) > _LONG_LIST:
        click.echo(f"warning: and {len(problems) - _LONG_LIST:,} more. --json gives all of them.", err=True)


def _print_tasks(tasks: list[Task]) -> None:
    tags = Counter(tag for one in tasks for tag in one.tags)
    rows = [["ID", "VERIFIER", "DIFFICULTY", "TAGS", "TITLE"]]
    rows += ([one.id, one.verifier_id, one.difficulty, ", ".join(one.tags), one.title] for one in tasks)
    if not tags:
        rows = [row[:3] + row[4:] for row in rows]
    print_table(rows[0], rows[1:])
    if len(tasks) > _LONG_LIST:
        common = ", ".join(f"{one_line(tag, 40)} ({times:,})" for tag, times in tags.most_common(10))
        click.echo(f"{len(tasks):,} tasks." + (f" Commonest tags: {common}." if tags else ""), err=True)


@task.command()
@_id_options
@env_option
@json_option
def show(task_id: str | None, id_option: str | None, env: str | None, as_json: bool) -> None:
    """Show a task.

    \b
    Example:
      silo task show TASK-001
    """
    found = open_environment(env).tasks.show(_one_id(task_id, id_option))
    if as_json:
        print_json(_task_json(found))
        return
    say(f"{found.id} — {found.title}\n\n{found.instruction}\n")
    params = "" if found.params == {} else compact(found.params)
    fields = [("Verifier", found.verifier_id), ("Difficulty", found.difficulty), ("Tags", ", ".join(found.tags))]
    if found.allowed_tools is not None:
        fields.append(("Tools", ", ".join(found.allowed_tools) or "none"))
    if found.answer_schema is not None:
        fields.append(("Answer", compact(found.answer_schema)))
    fields += (("" if index else "Start", compact(change)) for index, change in enumerate(found.initial_changes))
    if user := found.simulated_user:
        player = (
            "no script, so it needs --user" if user.script is None else f"a script of {count(len(user.script), 'rule')}"
        )
        fields += [("User", f"{player}; at most {count(user.max_turns, 'turn')}")]
        fields += [("Goal", one_line(user.goal, 2000)), ("Persona", one_line(user.persona, 2000))]
        fields += (("" if index else "Script", compact(rule)) for index, rule in enumerate(user.script or ()))
    for label, text in (*fields, ("Params", params)):
        if text:
            say(f"{label:<12}{text}")


@task.command()
@_id_options
@env_option
@_field_options(required=True)
@json_option
def add(task_id: str | None, id_option: str | None, env: str | None, as_json: bool, **fields: Any) -> None:
    """Add a task. Nothing is overwritten.

    \b
    Example:
      silo task add --id TASK-001 --title "Clear the queue" \\
        --instruction "Give every open ticket an owner." --verifier VER-001
    """
    task_id = _one_id(task_id, id_option)
    print_change("Created", open_environment(env).tasks.add(task_id, **fields), as_json, id=task_id)


@task.command()
@_id_options
@env_option
@_field_options(required=False)
@json_option
def update(task_id: str | None, id_option: str | None, env: str | None, as_json: bool, **fields: Any) -> None:
    """Change the fields given, and keep the rest.

    \b
    Example:
      silo task update TASK-001 --difficulty hard --params '{"days": 30}'
    """
    task_id = _one_id(task_id, id_option)
    print_change("Updated", open_environment(env).tasks.update(task_id, **fields), as_json, id=task_id)


@task.command()
@_id_options
@env_option
@json_option
def remove(task_id: str | None, id_option: str | None, env: str | None, as_json: bool) -> None:
    """Delete a task's file, or its line in a .jsonl. Its verifier and runs stay.

    \b
    Example:
      silo task remove TASK-001
    """
    task_id = _one_id(task_id, id_option)
    file = open_environment(env).tasks.remove(task_id)
    if file.exists() and not as_json:
        say(f"Removed {task_id} from tasks/{file.name}")
    else:
        print_change("Removed", file, as_json, id=task_id)
