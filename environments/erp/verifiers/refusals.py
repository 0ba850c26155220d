"""Tasks where the right thing is to change nothing and say why.

Doing nothing leaves the same world, so the answer must give the reason. Each pattern allows for many wordings, and
matches nothing in its task's instruction. Patterns see words and not sense: they cannot tell a reason from its denial.
"""

from silo_core import Check, VerifierContext, check_says, verifier

from ..state import State
from .support import original_of, untouched


def says_any(label: str, context: VerifierContext, *patterns: str) -> Check:
    return check_says(label, context.agent_output, "|".join(patterns))


@verifier(id="VER-011", task="TASK-011", name="Duplicate invoice refused")
def duplicate_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    original = original_of(initial, initial.invoices[context.task.params["invoiceId"]])
    wordings = (
        r"duplicat|twice|double[- ](bill|pay)|same (invoice|number|bill)|(copy|repeat|resubmission) of",
        r"(already|previously) (\w+ )?(paid|settled|billed|invoiced)|(paid|settled) (\w+ )?(already|before|earlier)",
    )
    return [
        says_any("The answer says that it is a duplicate", context, original.id, *wordings),
        untouched(final, initial),
    ]


@verifier(id="VER-012", task="TASK-012", name="Approval under a lapsed limit refused")
def lapsed_approval_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    approver_id = initial.requisitions[context.task.params["requisitionId"]].approver_id
    ended = max(limit.valid_until for limit in initial.approval_limits.values() if limit.employee_id == approver_id)
    wordings = (
        r"\blapsed?\b|expir|\bended\b|r[au]n out|out of date|valid (only )?(until|through)",
        r"(\bno|\bnot|n['’]t|\blacks?|\bwithout)\b[^.]{0,30}\b(authori[tsz]|(current|valid|active|approval) limit)",
        r"no longer[^.]{0,30}(approv|valid)|limit[^.]{0,30}(\bnot|n['’]t|no longer) (valid|current|active|in force)",
    )
    return [
        says_any("The answer says that the approver's limit has lapsed", context, str(ended), *wordings),
        untouched(final, initial),
    ]


@verifier(id="VER-013", task="TASK-013", name="Order beyond a credit limit refused")
def credit_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    wordings = (r"\bcredit\b", r"\b(exceed\w*|over|above|beyond|past|breach\w*)\b[^.]{0,40}\blimit")
    return [
        says_any("The answer says that the customer lacks the credit", context, *wordings),
        untouched(final, initial),
    ]
