"""Running a verifier on a recording. First grades and re-grades share this code."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any, NamedTuple

from silo_core.authoring.verifiers import Call, Message, Verifier, VerifierContext, takes_context
from silo_core.episode.loading import LoadedEnvironment
from silo_core.episode.tracebacks import catch_user_errors, source_of
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import Json, as_text, copy
from silo_core.project.tasks import Task, copy_task
from silo_core.scoring.grade import Check, Grade
from silo_core.store import events
from silo_core.store.recording import Recording


class Ending(NamedTuple):
    """The agent's output and the termination reason, as the verifier will see them."""

    output: Json
    reason: str | None


def grade_recording(
    environment: LoadedEnvironment,
    task: Task,
    recording: Recording,
    step: int | None = None,
    ending: Ending | None = None,
) -> Grade:
    """Grade the world after call `step`, or the final one. Pass `ending` if the recording has not ended yet.

    An exception in the verifier is returned as the Grade's `problem`. Raise SiloError if the verifier cannot be called,
    for example because the world is not a valid State.
    """
    verifier = environment.verifier_for(task)
    final, initial = rebuilt_worlds(environment, recording, step)
    context = context_at(task, recording, step, ending) if takes_context(verifier) else None
    try:
        with catch_user_errors("verifier_error", verifier):
            checks = _as_checks(verifier(final, initial, context), verifier)
    except SiloError as error:
        return Grade(problem=error.problem)
    if not any(check.required for check in checks):
        message = f"{verifier.id} returned no required check, so it could never fail. Add a check(...)."
        return Grade(checks, Problem("verifier_no_required_check", message, *source_of(verifier)))
    return Grade(checks)


def first_grade(
    environment: LoadedEnvironment, task: Task, recording: Recording, ending: Ending | None = None
) -> Grade:
    """Grade a new run. Any SiloError becomes the Grade's `problem`, so that every run gets a result."""
    try:
        return grade_recording(environment, task, recording, ending=ending)
    except SiloError as error:
        return Grade(problem=error.problem)


def rebuilt_worlds(environment: LoadedEnvironment, recording: Recording, step: int | None) -> tuple[Any, Any]:
    """Return the State after `step` and the initial State."""
    world, start = recording.world(step), recording.initial
    assert start is not None
    return environment.rebuilder.build(world, start), environment.rebuilder.build(recording.world(0), start)


def context_at(task: Task, recording: Recording, step: int | None, ending: Ending | None = None) -> VerifierContext:
    """Build the verifier's context from the calls and messages up to `step`."""
    happened: Iterable[events.Event] = recording.events
    if step is not None and step < len(recording.steps):
        ending = Ending(None, None)
        happened = takewhile(lambda event: getattr(event, "call_id", 0) <= step, happened)
        if step:  # Messages after the call belong to the next step.
            happened = takewhile(lambda event: not _is_result_of(event, step), happened)
    elif ending is None:
        ending = Ending(recording.output, recording.end.termination_reason if recording.end else None)
    payloads = copy([(call.tool, call.input, call.output, call.is_error) for call in recording.steps[:step]])
    return VerifierContext(
        task=copy_task(task),
        agent_output=as_text(ending.output),
        calls=[Call(*payload) for payload in payloads],
        messages=[Message(event.role, event.text) for event in happened if events.is_message(event)],
        termination_reason=ending.reason,
    )


def _is_result_of(event: events.Event, step: int) -> bool:
    return isinstance(event, events.ToolReturn) and event.call_id == step


def _as_checks(returned: object, verifier: Verifier[Any]) -> list[Check]:
    remedy = "Return a list of check(...) and optional(...)."
    if not isinstance(returned, Iterable) or isinstance(returned, str):
        raise TypeError(f"{verifier.id} returned {type(returned).__name__}. {remedy}")
    checks = list(returned)
    for check in checks:
        if not isinstance(check, Check):
            raise TypeError(f"{verifier.id} returned a list that holds {type(check).__name__}. {remedy}")
    return [Check(str(check.label), bool(check.passed), str(check.detail), bool(check.required)) for check in checks]
