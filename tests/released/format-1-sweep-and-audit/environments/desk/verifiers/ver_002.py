from silo_core import Check, VerifierContext, check_number, check_unchanged, verifier

from ..state import State, days_open


@verifier(id="VER-002", task="TASK-002", name="Ageing tickets counted")
def ver_002(final: State, initial: State, context: VerifierContext) -> list[Check]:
    days = context.task.params["days"]
    expected = sum(ticket.status == "open" and days_open(initial, ticket) > days for ticket in initial.tickets.values())

    return [
        # An answer may repeat the question's own "30 days".
        check_number("The answer is the number of ageing tickets", context.agent_output, expected, ignore=[days]),
        check_unchanged("Nothing was changed", final, initial),
    ]
