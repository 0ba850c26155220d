"""Scaffolding, from the palette."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from rich.text import Text

from silo_core.project.layout import next_id
from silo_core.project.templates import TITLES, create_environment
from silo_core.text import one_line, visible
from silo_tui.dialogs.form import Field, Form, Values
from silo_tui.dialogs.picker import Choice
from silo_tui.flows.selected import open_attempt, refuse, selected_environment
from silo_tui.keys import key_for
from silo_tui.targets import TreeItem
from silo_tui.text import line
from silo_tui.workbench import Workbench

if TYPE_CHECKING:
    from silo_core.api.environment import Environment


def _open(path: Path) -> "Environment":
    from silo_core.api.environment import Environment  # Imported late, to keep start-up fast.

    return Environment(path)


def _options(names: Iterable[str]) -> list[Choice[str]]:
    return [Choice(name, name) for name in names]


async def _create(bench: Workbench, title: str, fields: list[Field], create: Callable[[Values], TreeItem]) -> None:
    if subject := await bench.ask(Form(title, fields, create)):
        bench.go(subject)
        bench.say(f"Created {subject.name or subject.environment}. Press {key_for('edit')} to edit it.")


async def new_environment(bench: Workbench) -> None:
    def create(values: Values) -> TreeItem:
        return TreeItem(
            create_environment(bench.session.project, values["name"], values["template"]).name, "environment"
        )

    fields = [
        Field("name", "Letters, digits, - and _", required=True),
        Field("template", value="blank", required=True, options=_options(TITLES)),
    ]
    await _create(bench, "New environment", fields, create)


async def new_data(bench: Workbench) -> None:
    environment = _open(selected_environment(bench).path)

    def create(values: Values) -> TreeItem:
        if values["file"]:
            environment.data.add_file(values["name"], bench.session.project.root / Path(values["file"]).expanduser())
        else:
            environment.data.add(values["name"], [])
        return TreeItem(environment.name, "data", values["name"])

    fields = [Field("name", "Such as orders", required=True), Field("file", "A JSON file to copy; optional")]
    await _create(bench, f"New data in {environment.name}", fields, create)


async def new_tool(bench: Workbench) -> None:
    environment = _open(selected_environment(bench).path)

    def create(values: Values) -> TreeItem:
        environment.tools.scaffold(values["name"], values["description"])
        return TreeItem(environment.name, "tool", values["name"])

    fields = [Field("name", "Such as close_ticket", required=True), Field("description", "What the agent is told")]
    await _create(bench, f"New tool in {environment.name}", fields, create)


async def new_task(bench: Workbench) -> None:
    live = selected_environment(bench)
    environment, shared = _open(live.path), [one.id for one in live.verifiers if one.task_id is None]

    def create(values: Values) -> TreeItem:
        environment.tasks.add(**values)
        return TreeItem(environment.name, "task", values["id"])

    task_id = next_id("TASK", live.tasks.tasks)
    fields = [
        Field("title", "A short label", required=True),
        Field("instruction", "The outcome, not the route", required=True),
        Field("id", value=task_id, required=True),
        Field("verifier", value=task_id.replace("TASK", "VER"), required=True, options=_options(shared)),
        Field("difficulty", value="easy", options=_options(["easy", "medium", "hard"])),
    ]
    await _create(bench, f"New task in {environment.name}", fields, create)


async def save_task(bench: Workbench) -> None:
    """Save the world at the step on screen as the start of a new task."""
    from silo_core.runner.starts import SavedTask, save_as_task

    attempt, live = open_attempt(bench, needs_task=False)
    refuse(attempt.unreplayable_reason)
    step, original = attempt.step, live.tasks.tasks.get(attempt.task.id, attempt.task)
    recording = attempt.recording.snapshot()
    recording.world(step)  # Raises if the world is not known, before anything is asked.
    written, shared = [one.id for one in live.verifiers], [one.id for one in live.verifiers if one.task_id is None]

    def save(values: Values) -> SavedTask:
        named = {name: values[name] for name in ("id", "title", "instruction")}
        if named["instruction"] == instruction:  # The field cannot hold line breaks.
            named["instruction"] = original.instruction
        task = replace(original, **named, verifier_id=values["verifier"], difficulty="", tags=[])
        return save_as_task(live.path, task, recording, step)

    def preview(values: Values) -> Text:
        is_new = values["verifier"] and values["verifier"] not in written
        return line((f"{values['verifier']} is new, so a stub is written." if is_new else "", "muted"))

    instruction = " ".join(visible(original.instruction).split())
    verifier = original.verifier_id if original.verifier_id in shared else next_id("VER", written)
    fields = [
        Field("id", value=next_id("TASK", live.task_list.ids), required=True),
        Field("title", "A short label", f"{one_line(original.title, 200)}, from step {step}", required=True),
        Field("instruction", "The outcome, not the route", instruction, required=True),
        Field("verifier", value=verifier, required=True, options=_options(shared)),
    ]
    about = f"It starts in the world at step {step}, and keeps the params and allowed tools of {original.id}."
    if saved := await bench.ask(Form("Save as a new task", fields, save, about=about, verb="Save", preview=preview)):
        bench.go(TreeItem(live.name, "task", saved.task.id))
        stub = f" {saved.task.verifier_id} is a stub: write its checks." if saved.has_stub else ""
        bench.say(f"Saved tasks/{saved.file.name}.{stub}")


async def new_verifier(bench: Workbench) -> None:
    live = selected_environment(bench)
    environment, written = _open(live.path), [one.id for one in live.verifiers]
    tasks = live.tasks.entries.values()
    waiting = next((task for task in tasks if task.verifier_id not in written), None)

    def create(values: Values) -> TreeItem:
        environment.verifiers.scaffold(values["id"], task=values["task"], name=values["name"])
        return TreeItem(environment.name, "verifier", values["id"])

    choices = [Choice(task_id, task_id, note) for task_id, note in live.task_list.notes.items()]
    fields = [
        Field("name", "What it checks"),
        Field("id", value=waiting.verifier_id if waiting else next_id("VER", written), required=True),
        Field("task", "", waiting.id if waiting else "", True, choices),
    ]
    await _create(bench, f"New verifier in {environment.name}", fields, create)
