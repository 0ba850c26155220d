"""Calling an invariant, and turning its result into a Problem."""

import reprlib
from typing import Any

from silo_core.authoring.invariants import Invariant
from silo_core.episode.tracebacks import catch_user_errors, source_of
from silo_core.errors import Problem, SiloError
from silo_core.jsondata.values import storable
from silo_core.redaction import redact
from silo_core.world.tracking import Tracker

BROKEN, INVALID = "invariant_broken", "invariant_invalid"
_TEXT_LIMIT = 500


def check_invariant(invariant: Invariant[Any], state: object, tracker: Tracker | None = None) -> Problem | None:
    """Return what is wrong with a world or with the invariant, or None if it holds. The message names neither.

    With the world's `tracker`, an invariant that changes the world is reported too.
    """
    try:
        with catch_user_errors(INVALID, invariant):
            result: object = invariant(state)
    except SiloError as error:
        cause = error.problem
        message = f"It raises {_sentence(cause.message)} Have it return a text that says what is wrong."
        problem: Problem | None = Problem(INVALID, message, cause.file, cause.line, cause.traceback)
    else:
        problem = None if result is True else Problem(*_describe(result), *source_of(invariant))
    if tracker and (changes := tracker.poll().changes):
        message = f"It changes the world at {changes[0].path or '/'}. An invariant may only read."
        return Problem(INVALID, message, *source_of(invariant))
    return problem


def _describe(result: object) -> tuple[str, str]:
    if result is False:
        return BROKEN, "It returns False."
    if isinstance(result, str) and result.strip():
        return BROKEN, _sentence(storable(redact(result))[:_TEXT_LIMIT])
    shown = reprlib.repr(result) if result is None or type(result) in (str, int) else f"a {type(result).__name__}"
    return INVALID, f"It returns {shown}. Return True if it holds, and otherwise a text that says what is wrong."


def _sentence(text: str) -> str:
    return " ".join(text.split()).removesuffix(".") + "."
