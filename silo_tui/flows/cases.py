"""Keeping runs as cases, and deleting those not worth keeping."""

import asyncio
from functools import partial

from silo_core.errors import Problem, SiloError
from silo_core.live.unsaved_attempt import Draft, keep_as_case
from silo_core.project.agents import agent_label
from silo_core.project.cases import Expectation, free_case_name
from silo_core.project.manifest import require_python
from silo_core.runner.cases import CaseResult
from silo_core.runner.scripts import script_of
from silo_core.store.pruning import delete_runs, prunable
from silo_core.text import count
from silo_tui.dialogs.form import Field, Form, Values
from silo_tui.dialogs.picker import Choice, confirmation
from silo_tui.flows.running import open_attempt, selected_environment
from silo_tui.targets import Subject, ToRun
from silo_tui.workbench import Workbench

_EXPECTATIONS = [Choice("pass", "pass", "a right attempt: it must always pass"), Choice("fail", "fail", "a wrong one")]


async def save_case(bench: Workbench) -> None:
    if (row := bench.pane.current) and isinstance(draft := row.target, Draft) and draft.ought in ("pass", "fail"):
        name = free_case_name(draft.environment, [draft.task.id, draft.label])
        report_case(
            bench,
            await asyncio.to_thread(
                keep_as_case, draft.environment, name, draft.task.id, draft.script, draft.ought, draft.note
            ),
        )
        return
    focus, environment = open_attempt(bench)
    if gap := focus.gap:
        raise SiloError.of(gap)
    name, script = (
        free_case_name(environment.path, [focus.task.id, agent_label(focus.agent)]),
        script_of(focus.recording),
    )
    keep = partial(keep_as_case, environment.path)
    if focus.ought:  # The audit has said what it must do, so there is nothing to ask.
        note = focus.draft.note if focus.draft else ""
        report_case(bench, await asyncio.to_thread(keep, name, focus.task.id, script, focus.ought, note))
        return
    if focus.running:
        raise SiloError("run_in_progress", "This run is in progress. Wait for it, or stop it with x.")

    def save(values: Values) -> CaseResult:
        if values["must"] not in ("pass", "fail"):
            raise SiloError("case_invalid", "A case must pass, or must fail.")
        expect: Expectation = "pass" if values["must"] == "pass" else "fail"
        return keep(values["name"], focus.task.id, script, expect, values["note"])

    fields = [
        Field("must", "", "pass" if focus.grade and focus.grade.passed else "fail", True, _EXPECTATIONS),
        Field("name", "", name, True),
        Field("note", "Why it is right, or wrong"),
    ]
    if result := await bench.ask(Form("Save as a case", fields, save, verb="Save")):
        report_case(bench, result)


def report_case(bench: Workbench, result: CaseResult) -> None:
    message = f"Saved cases/{result.file.name}. It {result.message}."
    bench.report(Problem("case_saved", message, level="info" if result.ok else "warning"))


def show_cases(bench: Workbench) -> None:
    """The first that needs attention, if any does."""
    for environment in bench.session.environments.values():
        for case in sorted(environment.failing_cases, key=lambda case: case.status):
            return bench.go(Subject(environment.name, "case", case.name))
    return bench.go(Subject(selected_environment(bench).name, "case"))


async def update_baselines(bench: Workbench) -> None:
    from silo_core.api.environment import Environment

    report = await asyncio.to_thread(Environment(selected_environment(bench).path).test, update=True)
    statuses = [case.status for case in report.cases]
    left = f" Left as they are: {count(statuses.count('broken'), 'broken case')}." if "broken" in statuses else ""
    bench.say(f"Recorded {count(statuses.count('updated'), 'baseline')}.{left}")


async def delete_run(bench: Workbench) -> None:
    session, shown = bench.session, [run.run_id for run in bench.runs_pane.shown]
    if (run_id := session.wanted) is None:
        raise SiloError("no_run", "No stored run is open.")
    if session.environment and session.environment.is_typescript:
        require_python(session.environment.path)
    if await bench.ask(confirmation(f"Delete {run_id}?", "Delete it")):
        await asyncio.to_thread(delete_runs, session.project, [run_id])
        at = shown.index(run_id) if run_id in shown else len(shown)
        if neighbour := next(iter([*shown[at + 1 :], *shown[:at][::-1]]), None):
            bench.go(ToRun(neighbour))


async def prune_runs(bench: Workbench) -> None:
    project = bench.session.project

    def choose(values: Values) -> list[str]:
        if not values["keep"].strip().isdecimal():
            raise SiloError("invalid_limit", "Give a whole number.")
        return prunable(project, int(values["keep"]))

    doomed = await bench.ask(
        Form("Delete old runs", [Field("keep", "How many of the newest", "20", True)], choose, verb="Next")
    )
    if doomed == []:
        bench.say("There are no more runs than that.")
    elif doomed:
        question = confirmation(f"Delete the {count(len(doomed), 'oldest run')}?", "Delete them")
        if await bench.ask(question):
            await asyncio.to_thread(delete_runs, project, doomed)
