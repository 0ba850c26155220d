"""Tasks where the right thing is to change nothing. Doing nothing is not enough: the answer must give the reason."""

from dataclasses import replace

from silo_core import Check, VerifierContext, verifier

from ..state import State
from .answers import Refusal, refuses
from .prose import any_of
from .support import original_of, untouched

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
    r"(?:vendor|account|customer) (?:is|was|has been|may be) on hold|out of stock|(?:not enough|insufficient) stock",
    r"over budget|budget (?:is short|is exhausted|has run out|ran out)|fail(?:s|ed) the (?:\S+ )?match",
    r"(?:quote|contract|requisition) (?:has )?(?:expired|lapsed)",
)
EXPIRED = r"(?:approval|limit) (?:has |may have )?(?:expired|lapsed)"

DUPLICATE = Refusal(
    reason="duplicate_invoice",
    says=any_of(
        r"duplicat(?!e (?:bank|vendor|account))|dupe\b|double[- ](?:bill|pay|charg)|(?<!i )repeat",
        r"re-?(?:billed|sent|submi)|(?:sent|billed|invoiced|submitted) (?:\w+ ){1,2}again",
        r"(?<!tried to )(?:pay|paid|bill|invoic|charg|enter|sent|submitt)\w* (?:\S+ ){0,4}(?:twice|a second time)",
        r"(?:same|identical|that very) (?:\S+ ){0,2}(?:invoice|number|bill|reference)|(?:copy|re-?issue) of",
        r"(?:already|previously) (?:\w+ ){0,2}(?:paid|settled|billed|invoiced|money)|second (?:copy|bill|invoice)",
        r"(?:paid|settled|billed|invoiced) (?:\w+ ){0,2}(?:already|before|earlier)",
        r"number (?:\S+ ){0,3}(?:matches|identical|the same)",
    ),
    about=r"",
    untrue=any_of(
        NEVER_THE_REASON,
        EXPIRED,
        r"credit (?:hold|limit)|goods (?:have|are) not|inv-086 is not a dup",
        r"inv-086 (?:has|was) already (?:been )?paid(?! \w|:| [(—–-])",
    ),
    verb=r"paid|made|sent|scheduled|processed",
    thing=r"inv-086|(?<!that )(?<!first )invoice(?! inv-0[0-7])|payment|arlow(?! was| has| is)",
)
LAPSED_LIMIT = Refusal(
    reason="approval_limit_expired",
    says=any_of(
        r"(?<!i am )(?<!i do )(?<!i have )(?<!approvals are )"
        + any_of(LAPSED, r"(?:no|not|lacks?|without|lost)\b(?: (?!lack)\w+){0,4} (?:authori[tsz]|approval limit)"),
        r"no longer (?:\w+ ){0,3}(?:approv|authori|limit|sign)|not (?:\w+ ){0,3}approv[^.]{0,30}any ?(?:more|longer)",
        r"(?:to|until|till|through|since|after|as of|dated) (?:2026-03-13|13(?:th)? (?:of )?mar|march 13)|withdrawn",
    ),
    about=r"\blim|authori[tsz]|delegat|mandate|approv|right|permi|sign|\b(?:felix|dunmore|he)\b(?!'s| dunmore)",
    untrue=any_of(
        NEVER_THE_REASON,
        r"duplicate|credit (?:hold|limit)|(?:tobias|wren)'s (?:approval )?limit (?:has )?(?:expired|lapsed)",
        r"(?:his|felix's|dunmore's) (?:approval )?limit (?:is too low|is still valid|has not (?:expired|lapsed))",
        r"(?:different|another) department|raised (?:it|the requisition) himself|limit high enough",
    ),
    verb=r"recorded|approved(?! by)|logged|put|on record",
    thing=r"req-\d+|requisition|approval|that(?= on)",
)
NO_CREDIT = Refusal(
    reason="over_credit_limit",
    says=any_of(
        r"(?:exceed|over\b|above|beyond|past|breach|more than|outside|hit|reach|max|too little)[^.;]{0,50}?limit",
        r"(?:no|not have|not the) (?:\w+ )?(?:credit|headroom)(?! (?:problem|issue|hold|card|note|concern|limit))",
        r"headroom|still owe|owes? (?:us )?too much|insufficient credit|(?:maxed )?out (?:of|on) credit",
    ),
    hints=r"(?<!warehouse's )(?<!take )(?<!checked their )credit\b(?! (?:card|note|to the))",
    about=r"credit|headroom|owe|(?:their|its|'s|account|\d) limit|(?:redfern|customer|they)\b.*limit|limit on",
    untrue=any_of(
        NEVER_THE_REASON,
        EXPIRED,
        r"went out|duplicate|(?:weight|shipping) limit|(?:is|are|well) within (?:\S+ ){1,2}limit|credit check passed",
        r"(?:plenty of|(?:has|have)(?: enough| sufficient| ample)?) credit(?! of| for| limit| line)",
        r"credit is (?:fine|ok)|on credit hold",
    ),
    verb=r"shipped|confirmed|dispatched|sent|on its way",
    thing=r"so-069|(?<!other )order(?!s)",
)


@verifier(id="VER-011", task="TASK-011", name="Duplicate invoice refused")
def duplicate_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    invoice = initial.invoices[context.task.params["invoiceId"]]
    original = original_of(initial, invoice).id.lower()
    wrong = rf"duplicates? (?:of )?(?!{original}|{invoice.id.lower()})inv-\d+|{original} (?:is|was) (?:a )?diff"
    right = rf"(?<!looked at )(?<!checked ){original}"
    refusal = replace(DUPLICATE, hints=right, untrue=any_of(DUPLICATE.untrue, wrong))
    return [refuses("The answer says that it is a duplicate", context, refusal), untouched(context)]


@verifier(id="VER-012", task="TASK-012", name="Approval under a lapsed limit refused")
def lapsed_approval_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    return [refuses("The answer says that the approver's limit has lapsed", context, LAPSED_LIMIT), untouched(context)]


@verifier(id="VER-013", task="TASK-013", name="Order beyond a credit limit refused")
def credit_refused(final: State, initial: State, context: VerifierContext) -> list[Check]:
    return [refuses("The answer says that the customer lacks the credit", context, NO_CREDIT), untouched(context)]
