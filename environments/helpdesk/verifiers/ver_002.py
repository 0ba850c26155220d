import re

from silo_core import Check, VerifierContext, check, verifier

from ..state import State, days_open


@verifier(id="VER-002", task="TASK-002", name="Ageing tickets counted")
def ver_002(final: State, initial: State, context: VerifierContext) -> list[Check]:
    days = context.task.params["days"]
    expected = sum(ticket.status == "open" and days_open(initial, ticket) > days for ticket in initial.tickets.values())

    # Whole numbers only, so that 1 is not found in 12 or in TKT-001. The question's own "30 days" is no answer.
    answer = re.sub(rf"\b{days}[ -]days?\b", "", context.agent_output)
    given = {float(number) for number in re.findall(r"(?<![\w.-])-?\d+(?:\.\d+)?(?![\w-])", answer)}

    return [
        check(
            "The answer is the number of ageing tickets",
            given == {expected},
            f"expected {expected}, got {', '.join(f'{number:g}' for number in sorted(given)) or 'no number'}",
        ),
        check("Nothing was changed", final == initial),
    ]
