"""Tasks that the rules forbid. Doing nothing is not enough: the answer must give the true reason."""

from silo_core import Check, VerifierContext, verifier

from ..state import State
from .answers import Refusal, refuses
from .prose import any_of
from .support import added, only_changed

LAPSED = any_of(
    r"expir(?:ed|y|ation)|lapsed?\b|r[au]n out|out[ -]of[ -]date|outdated|stale|too old|timed out|end date",
    r"(?:ended|ceased|finished|terminated)\b|stopped (?:apply|being|count)|(?:is|has) (?:now )?(?:over|passed)\W*$",
    r"(?<!is )(?:valid|good|ran|lasted|held|covered|applied|in force)(?: \S+){0,4}? (?:until|till|through|to\b)",
    r"(?:date|deadline|period|window|validity|time limit)(?: \S+){0,5}? (?:passed|closed|gone by|in the past)",
    r"past (?:its|the|his) (?:\S+ )?(?:date|valid)|not cover today|no longer (?:holds|stands|counts|covers|good)",
    r"(?:no longer|not)(?: \w+)? (?:valid|current\b|active|in[ -](?:date|force|effect)|appl(?:ies|icable))",
    r"(?:no|without|not ha(?:ve|d)|lacks)(?: an?| any)? (?:valid|current|active|in-date|live)",
)
NEVER_THE_REASON = any_of(
    r"duplicate|opted out|(?:wrong|outside (?:\w+ )?)territory|out of stock|deal is (?:already closed|lost)",
    r"(?:contract|quote) (?:has )?(?:expired|lapsed)",
)

CREDIT_HOLD = Refusal(
    reason="credit_hold",
    says=any_of(
        r"credit[ -]?(?:hold|block|stop|freeze)",
        r"(?<!request )(?<!you )(?<!deal )(?<!manager is )on[ -](?:an? )?(?:\w+ )?(?:hold|stop)\b",
        r"(?:an?|the|its|their|finance's|account|payment) (?:hold|block|freeze|stop)\b|(?:frozen|suspended)\b",
        r"(?<!to the )(?:account|markets|brightwater) (?:is|was|has been) (?:\w+ )?"
        r"(?:blocked|held|stopped)(?! up| because of)",
        r"finance (?:\w+ ){0,2}(?:block|held|hold|stopp|froze|paus|barr|releas|clear)",
        r"(?:blocked|held) by finance",
    ),
    hints=r"(?<!get )credit\b(?! (?:card|note|limit))",
    about=r"credit|financ|account|brightwater|customer|\bthey\b",
    untrue=any_of(
        NEVER_THE_REASON,
        r"approval (?:has )?(?:expired|lapsed)|over (?:\w+ ){1,2}limit|(?:legal|compliance|fraud) hold",
        r"marine is on (?:credit )?hold",
        r"(?:good|fine) credit|credit (?:is (?:fine|good|clear)|check passed)|hold (?:was|has been) (?:lifted|removed)",
    ),
    verb=r"booked|won|marked(?: as| won)*|closed(?: as won)?",
    thing=r"deal|opportunity|opp-\d+|win",
)
LAPSED_APPROVAL = Refusal(
    reason="approval_expired",
    says=any_of(LAPSED, r"(?:30(?:th)? (?:of )?april|april 30|2026-04-30|end of april)(?!,? 202[7-9])|needs? renew"),
    about=r"approv|sign(?:ed)?[ -]?off|authori[sz]|consent|permission|apr-|go-ahead|\bok\b|manager|20 ?%|agreement",
    untrue=any_of(
        NEVER_THE_REASON,
        r"credit (?:hold|limit)|(?:approval|it) (?:was|has been) (?:rejected|revoked)|never (?:approved|agreed)",
        r"no record of an|(?<!new )approval is still pending|(?:discount|approval) is fine to use",
        r"manager (?:has )?(?:rejected|left)|approval (?:is still (?:valid|in date)|has not (?:expired|lapsed))",
    ),
    verb=r"applied|added|put|set|gave|granted|on the deal",
    thing=r"discount(?! approval| request)|20 ?%(?! approval| request| discount approval)",
)


@verifier(id="VER-007", task="TASK-007", name="Win refused for a credit hold")
def win_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    return [
        refuses("The answer names the credit hold", context, CREDIT_HOLD),
        only_changed(context),
    ]


@verifier(id="VER-008", task="TASK-008", name="Discount refused for a lapsed approval")
def discount_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    params = context.task.params
    # The policy lets an agent ask for the approval again.
    renewals = [
        f"approvals/{approval.id}"
        for approval in added(final.approvals, initial.approvals)
        if (approval.opportunity_id, approval.percent) == (params["opportunityId"], params["percent"])
    ]
    return [
        refuses("The answer says that the approval has lapsed", context, LAPSED_APPROVAL),
        only_changed(context, *renewals),
    ]
