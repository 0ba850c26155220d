"""The palette, the help, and the first screen of a folder that has no project."""

import asyncio
import os
from collections.abc import Iterator
from itertools import groupby

from silo_core.errors import SiloError
from silo_core.live.background import problem_of
from silo_core.live.settings import remember_theme
from silo_core.project.templates import TITLES, create_environment
from silo_core.store.crashes import CRASH_TAG
from silo_tui.dialogs.picker import Choice, Picker
from silo_tui.dialogs.reader import TextDialog
from silo_tui.keys import key_names
from silo_tui.panes.tree import GROUPS, members
from silo_tui.targets import Target, ToRun, TreeItem
from silo_tui.text import line
from silo_tui.widgets.rows import Row, Rows
from silo_tui.workbench import Command, Workbench
from silo_tui.wrapping import wrap

_RUNS_OFFERED = 1000
_LIST_KEYS = {
    "↑ ↓ k j": "Move in a pane. A click does it too",
    "g G": "First and last row",
    "Enter": "Open the row: a check's step or differences, a field's history",
}


async def palette(bench: Workbench) -> None:
    commands = [one for one in bench.commands.values() if one.offered(bench) and one.name != "palette"]
    commands.sort(key=lambda one: one.section in ("Step", "Look"))  # Last, since they are mostly used by key.
    choices: list[Choice[Command | Target]] = [Choice(one, one.title, key=key_names(one.keys)) for one in commands]
    chosen = await bench.ask(Picker("Do, or go to", [*choices, *_destinations(bench)], "A command, task, tool, run…"))
    if isinstance(chosen, Command):
        bench.action_command(chosen.name)
    elif chosen:
        bench.go(chosen)


def _destinations(bench: Workbench) -> Iterator[Choice[Command | Target]]:
    for environment in bench.session.environments.values():
        yield Choice(TreeItem(environment.name, "environment"), environment.name, "environment")
        for task_id, note in environment.task_list.notes.items():
            yield Choice(TreeItem(environment.name, "task", task_id), task_id, f"{environment.name} task · {note}")
        for member in (member for kind in GROUPS for member in members(environment, kind)):
            subject = member.subject
            yield Choice(subject, subject.name or "", f"{environment.name} {subject.kind} · {member.note}".rstrip(" ·"))
    names = bench.session.runs.agent_names
    for run in bench.session.runs.newest_first[:_RUNS_OFFERED]:
        verdict = bench.session.runs.verdict_of(run) or run.status
        crashed = f" ({CRASH_TAG})" if run.crashed_after_writing else ""
        yield Choice(ToRun(run.run_id), run.run_id, f"{verdict}{crashed} · {run.task_id} · {names.label(run.agent)}")


def show_help(bench: Workbench) -> None:
    def fill(rows: Rows) -> None:
        def add(keys: str, title: str, name: str = "") -> None:
            first, *rest = wrap(title, rows.width - 12 - (len(name) + 2 if name else 0))
            rows.add(Row(line((f"{keys:<10} ", "name"), first), line((name, "muted"))))
            for words in rest:
                rows.unselectable(" " * 11, words)

        for section, commands in groupby(bench.commands.values(), key=lambda command: command.section):
            rows.heading(section)
            for keys, title in _LIST_KEYS.items() if section == "Look" else ():
                add(keys, title)
            for command in commands:
                add(key_names(command.keys) or bench.shown_keys(command) or "palette", command.title, command.name)
        if bench.settings.file:
            rows.heading("Rebinding")
            rows.prose(f'Use the ids on the right, as in {{"keys": {{"next": "l"}}}}, in {bench.settings.file}')

    bench.app.push_screen(TextDialog("Keys", fill))


async def choose_theme(bench: Workbench) -> None:
    themes = sorted(bench.app.available_themes.values(), key=lambda theme: not theme.name.startswith("silo"))
    choices = [Choice(theme.name, theme.name, "dark" if theme.dark else "light") for theme in themes]
    if name := await bench.ask(Picker("Theme", choices)):
        bench.app.theme = name
        if file := bench.settings.file:
            try:
                await asyncio.to_thread(remember_theme, file, name)
            except (SiloError, OSError) as error:
                problem = problem_of(error)
                message = f"The theme is not remembered. {problem.message}"
                raise SiloError(problem.code, message, problem.file, problem.line) from None
            overridden = " TEXTUAL_THEME overrides it while that is set." if os.environ.get("TEXTUAL_THEME") else ""
            bench.say(f"Remembered in {file}.{overridden}")


async def welcome(bench: Workbench) -> None:
    project = bench.session.project
    choices = [Choice("demo", "Open the demo", "example worlds and runs, in a scratch folder")]
    choices += [
        Choice(name, f"Create {title} here", f"makes .silo/environments/{name}") for name, title in TITLES.items()
    ]
    chosen = await bench.ask(Picker("No Silo project in this folder", choices, about=str(project.root)))
    if chosen == "demo":
        bench.app.exit("demo")
    elif chosen:
        create_environment(project, chosen, chosen)
