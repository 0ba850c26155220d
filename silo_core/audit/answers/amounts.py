"""Wrong amounts that an agent might give in place of the right one."""

import re
from decimal import Decimal

from silo_core.audit.answers.facts import DIGITS, amount_of
from silo_core.audit.answers.request import ROUGHLY, any_will_do
from silo_core.audit.arguments import leaves
from silo_core.audit.reference import Reference
from silo_core.audit.task_text import TaskText

_AMOUNTS_TRIED = 5
_STEPS_READ = 3
_OFFERS_SEVERAL = r"\b(either (is|will)|with or without)\b"


def amounts_nearby(amount: Decimal, said: str, reference: Reference, text: TaskText) -> list[Decimal]:
    """Return amounts from the policy, and from what the last tools gave, except those that `said` states too."""
    if any_will_do(text.request) or ROUGHLY.search(text.request) or text.says(_OFFERS_SEVERAL):
        return []
    before_writing = reference.steps[: reference.writes[0].number - 1] if reference.writes else []
    steps = [*before_writing[-_STEPS_READ:], *reference.steps[-_STEPS_READ:]]
    given = [leaf for step in steps for leaf in leaves(step.output, None, None) if type(leaf.value) in (int, float)]
    seen = [Decimal(str(leaf.value)).scaleb(-2 if _is_in_cents(leaf.name) else 0) for leaf in given]
    seen += map(amount_of, re.findall(rf"[$€£]{DIGITS.pattern}", text.policy))
    stated = set(map(amount_of, DIGITS.findall(said)))
    # One that is very near may be within a tolerance, and one that is very far may be the same in another unit.
    others = {one for one in seen if amount / 10 < one < amount * 10 and abs(one - amount) > amount / 20} - stated
    return sorted(others, key=lambda one: (abs(one - amount), one))[:_AMOUNTS_TRIED]


def _is_in_cents(name: str) -> bool:
    return name.lower().endswith(("cents", "pence"))
