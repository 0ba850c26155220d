"""`check_confirmed`: checks that the user agreed before the agent acted."""

import re
from collections.abc import Iterable, Iterator

from silo_core.authoring.context import Call, VerifierContext, require_agent_tools
from silo_core.authoring.contrast import shown
from silo_core.authoring.verifiers import make_check
from silo_core.scoring.grade import Check

_SHOWN = 160

# Anywhere in a message, one of these makes it a refusal, a hedge, a condition or a question.
_DOUBT = r"""
    [?？¿…❌👎] | \.\.\. | n['’ʼ`]t\b | \b(?:
        no(?!\ (?:problem|worries)\b) | not | nope | nah | never\w* | nothing | none | neither | cannot
      | (?:do|does|did|ca|wo|is|would|should)nt | stop | refuse | decline | disagree | kidding | joking | jk
      | forget | scratch | skip | my\ mind | cancel\ that(?!\ \w) | leave\ (?:it|that|things) | keep\ (?:it|that|things)
      | (?:want|like|prefer|going)\ to\ keep\ (?:my|our|the)\ \w+(?=[.!]|$|\ as\b) | leave\ (?:\w+\ ){1,3}(?:alone|as)
      | (?:i|we)(?:['’ʼ]ll|\ will)\ pass | (?<=^yes,\ )(?:that|it)(?:['’ʼ]s|\ is)\ too
      | (?:some|more)\ time | to\ decide | check\ with | call\ (?:you\ )?back
      | but | however | though | although | except | instead | rather | actually | anyway | yet | without
      | wait | hold | hang\ on | moment | second | sec | later | tomorrow | next\ time | let\ me | get\ back
      | maybe | perhaps | probably | possibly | might | guess | think\w* | suppose | unsure | doubt | hm+
      | if | unless | provided | providing | assuming | condition | long\ as | subject\ to | depend\w* | pending
      | only | until | before | after | once | when | soon\ as | first
      | what | how | why | where | who | tell\ me | show\ me | explain | (?:can|could|will|would)\ (?:you|i|we|it)
    )\b
"""
# These agree, whatever follows them.
_CLEAR = r"""
    yes | yeah(?!,?\ right) | yep | yup | go\ ahead | go\ for\ it | proceed | i\ (?:confirm|agree|approve|consent)
  | (?:i['’ʼ]d|i\ would)\ like\ to\ (?:proceed|go\ ahead) | (?:you\ (?:can|may)|let['’ʼ]?s)\ (?:proceed|go\ ahead)
"""
# These agree only among their own kind: "OK, thanks", but not "OK, that is too much".
_BRIEF = r"""
    ok | okay | sure(?:\ thing)? | alright | all\ right | fine | correct | agreed | approved | confirm(?:ed)?
  | absolutely | certainly | definitely | of\ course | by\ all\ means | no\ (?:problem|worries)
  | please\ do(?:\ (?:it|that|so))? | (?:let['’ʼ]?s\ )?(?:do|book|send)\ (?:it|that)
  | (?:that|it)(?:['’ʼ]?s|\ is)\ (?:right|correct|fine|ok|okay|good|great|perfect)
  | (?:(?:that|it)\ )?(?:(?:sounds|looks)\ (?:good|great|fine|right|perfect)|works)
"""
_POLITE = (
    r"please | thanks | thank\ you | (?:so|very)\ much | great | perfect | good | oh | well | then | (?:for|to)\ me"
)
_GAP = r"""[\s,.!;:*"“”—–👍-]*"""
_PLEASANTRIES = rf"(?:(?:{_BRIEF}|{_POLITE})\b{_GAP}){{0,8}}"

# It is tried only at the start, looks ahead once and repeats at most 8 times, so it takes linear time.
_YES = rf"""(?sx) \A (?!.*?(?:{_DOUBT})) {_GAP} {_PLEASANTRIES}
    (?: (?:{_CLEAR}) (?![\w'’/]|-\w) | (?:{_BRIEF})\b {_GAP} (?:(?:{_POLITE})\b{_GAP}){{0,8}} \Z )
"""


def check_confirmed(
    label: str,
    context: VerifierContext,
    tools: Iterable[str],
    yes: str | re.Pattern[str] | None = None,
    *,
    required: bool = True,
    weight: float = 1,
    guard: bool = False,
) -> Check:
    """Check that before each successful call of some tools, the user's latest message was a yes to the agent.

    The opening message is no reply, so it never counts. One yes covers every call until the user speaks again.
    The check passes if the agent made no such call.

    Args:
        label: What the check asserts, as shown in reports.
        context: The verifier's context.
        tools: The names of the agent's tools that need consent. Any other name raises ValueError.
        yes: A regular expression to find in the user's message, ignoring case unless it is compiled. By default the
            message must open with agreement, in English, and hold no refusal, hedge, condition or question.
        required: If false, the check affects the reward but cannot fail the run.
        weight: Its share of the reward, relative to the other checks.
        guard: If true, it earns nothing when it holds, and makes the reward 0 when it fails.

    Example:
        >>> talk = [Message("user", "Hello."), Message("assistant", "Shall I?"), Message("user", "Yes, but wait")]
        >>> timeline = [*talk, Call("refund", {}, None, False, step=1)]
        >>> context = VerifierContext(task=env.tasks.get("TASK-002"), timeline=timeline)
        >>> check_confirmed("The user agreed", context, tools=["refund"]).detail
        'step 1, refund: the user last said “Yes, but wait”, which is not a clear yes'
    """
    if not isinstance(context, VerifierContext):
        raise TypeError(f"check_confirmed takes the verifier's context, not a {type(context).__name__}.")
    names = [] if isinstance(tools, str) or not isinstance(tools, Iterable) else list(tools)
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f'The check "{label}" needs a list of one or more tool names, such as tools=["refund"].')
    require_agent_tools(context, names)
    faults = list(_unconfirmed(context, names, _compiled(label, yes)))
    detail = "".join(faults[:1]) + (f", and {len(faults) - 1:,} more" if len(faults) > 1 else "")
    return make_check(label, not faults, detail, required=required, weight=weight, guard=guard)


def is_clear_yes(text: str) -> bool:
    """Return True if `check_confirmed` takes this message for a yes by default."""
    return _compiled("", None).search(text) is not None


def _compiled(label: str, yes: str | re.Pattern[str] | None) -> re.Pattern[str]:
    if isinstance(yes, re.Pattern):
        return yes
    if not isinstance(yes, str | None):
        raise TypeError(f'The yes of the check "{label}" is one regular expression, such as yes="^(oui|ja)".')
    try:
        return re.compile(_YES if yes is None else yes, re.IGNORECASE)
    except re.error as error:
        raise ValueError(f'The yes of the check "{label}" is not a valid regular expression: {error}.') from None


def _unconfirmed(context: VerifierContext, tools: list[str], yes: re.Pattern[str]) -> Iterator[str]:
    """Describe each successful call of `tools` that the agent made without consent."""
    latest: str | None = None
    is_reply = False
    agent_has_spoken = False
    for entry in context.timeline:
        if isinstance(entry, Call):
            is_checked = entry.actor == "agent" and entry.tool in tools and not entry.is_error
            if is_checked and (objection := _objection(latest, is_reply, yes)):
                yield f"step {entry.step}, {entry.tool}: {objection}"
        elif entry.role == "assistant" and entry.text.strip():
            agent_has_spoken = True
        elif entry.role == "user":
            # An imported conversation may have a greeting before the instruction.
            is_instruction = latest is None and entry.text.strip() == context.task.instruction.strip()
            latest, is_reply = entry.text, agent_has_spoken and not is_instruction


def _objection(latest: str | None, is_reply: bool, yes: re.Pattern[str]) -> str | None:
    """Return why the user's latest message is no consent, or None if it is."""
    if latest is None:
        return "the user had said nothing"
    if is_reply and yes.search(latest):
        return None
    fault = "a clear yes" if is_reply else "a reply to the agent"
    return f"the user last said “{shown(latest, _SHOWN)}”, which is not {fault}"
