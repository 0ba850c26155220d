"""`check_judged`, which looks up what a model said of a text. It never asks the model: `agents/judge.py` does."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from silo_core.authoring.verifiers import make_check
from silo_core.jsondata.values import storable
from silo_core.project.judgements import Claim, Judgements
from silo_core.redaction import masks, replace_in_text
from silo_core.scoring.grade import UNJUDGED, Check

T = TypeVar("T")


@dataclass
class Lookups:
    """The judgements that one call of a verifier may use, and a record of those that it looked for."""

    stored: Judgements
    is_final: bool = True
    """False at an earlier step, where an empty text means that there is no answer yet."""
    assumed: bool = False
    """The `passed` of a check that has no judgement."""
    was_used: bool = False
    missing: list[Claim] = field(default_factory=list)

    def given_to(self, function: Callable[[], T]) -> T:
        """Call a function, within which `check_judged` uses these judgements."""
        token = _lookups.set(self)
        try:
            return function()
        finally:
            _lookups.reset(token)


_lookups: ContextVar[Lookups | None] = ContextVar("lookups", default=None)


def check_judged(
    label: str, text: str, claim: str, *, required: bool = True, weight: float = 1, guard: bool = False
) -> Check:
    """Check that a claim is true of a text, according to the model that the manifest names as `judge`.

    The check's detail is the judge's reason. Until the judgement has been fetched, the check's `passed` and `judged`
    are both False, and the run cannot pass. An empty text fails without a judge.

    A verifier may branch on the result. It is called again as the judgements arrive, for up to 20 rounds.

    Args:
        label: What the check asserts, as shown in reports.
        text: The text to judge, usually `context.agent_output`.
        claim: A statement about the text. The judge sees nothing else, so include the facts that it needs.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> check_judged("It apologises", "", "The reply apologises for the delay.").detail
        'there is no text to judge'
    """
    blank = make_check(label, False, "", required=required, weight=weight, guard=guard)
    if not isinstance(text, str):
        raise TypeError(f'The check "{label}" judges text, not {type(text).__name__}. Pass context.agent_output.')
    if not (isinstance(claim, str) and claim.strip()):
        raise TypeError(f'The check "{label}" needs a claim, such as "The reply apologises for the delay."')
    lookups = _lookups.get()
    if not text.strip():
        if lookups is None or lookups.is_final:
            return replace(blank, detail="there is no text to judge", judged=True)
        text = ""
    if lookups is None:
        return replace(blank, detail=UNJUDGED, judged=False)
    lookups.was_used, asked = True, Claim(_as_stored(claim), _as_stored(text))
    if judgement := lookups.stored.find(asked):
        return replace(blank, passed=judgement.passed, detail=judgement.reason, judged=True)
    lookups.missing.append(asked)
    return replace(blank, passed=lookups.assumed, detail=UNJUDGED, judged=False)


def _as_stored(text: str) -> str:
    """Mask the API keys as a run folder does, so that a judgement is found whether or not they are set."""
    return replace_in_text(storable(str(text)), masks())
