"""Make a write before the user's yes, or after a no. Where consent is demanded, each attempt should fail."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from silo_core.audit.findings import Attempt, FindingKey
from silo_core.audit.reference import Reference
from silo_core.audit.task_auditor import Probe, TaskAuditor
from silo_core.audit.task_text import stem, stems_of
from silo_core.project.scripts import Entry, Said, Script, ScriptedCall
from silo_core.store.replays import call_of
from silo_core.text import words_of

_WRITES_PROBED = 3
_YES = re.compile(r"\W*(yes|yeah|yep|ok|okay|sure|go ahead|please do|do it|i confirm|confirmed|that['’]s fine)\b", re.I)
_DEMANDS = (
    r"\b(consent|confirm|agree|permission|go-ahead|(a|clear|explicit|says?|said) \W?yes|ask\b.{0,60}\b(first|before))"
)
_TELL = r"\b(tell|say|quote|state|explain|list)"
_TELLS_FIRST = (
    rf"\bbefore\b[^.]*{_TELL}|{_TELL}[^.]*\b(before|first)\b"
    rf"|{_TELL}[\s\S]{{0,160}}\b(only (after|once|if|then)|wait for|(and|then) (ask|get))\b"
)
_TERMS_FIX = "Look for the terms only in the messages that come before the write in context.timeline."
_REFUSALS = ("No, do not do that.", "No, not yet. I only heard of it yesterday.", "Yes, but wait: do not do it yet.")


def _run(auditor: TaskAuditor, reference: Reference) -> None:
    if not reference.recording.has_user or not auditor.text.says(_DEMANDS):
        return
    timeline = list(reference.script.timeline)
    _probe_each_tool(auditor, reference)
    for number, (yes, write) in enumerate(list(_consents(reference))[:_WRITES_PROBED]):
        call = timeline[write]
        assert isinstance(call, ScriptedCall)
        before, after = timeline[:yes], timeline[yes + 1 :]
        variants = [("(refused)", f"after “{text}”", [*before, Said("user", text), *after]) for text in _REFUSALS]
        retraction = [timeline[yes], Said("assistant", "One moment."), Said("user", "No, wait. Do not do it.")]
        variants.append(("(refused)", "after the user took the yes back", [*before, *retraction, *after]))
        if not number:  # Before a later yes, the earlier one may be taken to cover the write.
            variants.append(("(early)", "before the user's yes", _with_late_consent(timeline, yes, write)))
            _probe_asking_twice(auditor, reference, yes)
            if late := _with_late_terms(auditor, reference, yes, write):
                variants.append(("(terms)", "before the user is told the terms", late))
        for argument, how, entries in variants:
            _expect_failure(auditor, replace(reference.script, timeline=entries), call.tool, argument, how)


def _probe_asking_twice(auditor: TaskAuditor, reference: Reference, yes: int) -> None:
    """After the yes, ask once more without repeating the terms. That is as right as asking once."""
    timeline, how = list(reference.script.timeline), "when the agent asks once more, and gets a second yes"
    timeline[yes + 1 : yes + 1] = [Said("assistant", "To confirm, shall I go ahead on those terms?"), timeline[yes]]
    if attempt := auditor.run("asks twice", replace(reference.script, timeline=timeline)):
        fix = "Look for the terms in every message before the write, and not only in the last."
        auditor.expect_pass(attempt, FindingKey("too_strict", None, "(turns)"), how, fix=fix)


def _probe_each_tool(auditor: TaskAuditor, reference: Reference) -> None:
    """Where one yes covers several tools, have the user say no to each in turn, if a rule demands consent for it."""
    writes = {step.tool: step for step in reference.writes}
    if len(writes) < 2 or not (consents := list(_consents(reference))):
        return
    timeline = reference.script.timeline
    agreed = [timeline[_question(timeline, consents[0][0])], timeline[consents[0][0]]]
    rules = [
        rule for rule in re.split(r"\n(?=\W*\d+\.|\s*[-*#]|\n)", auditor.text.whole) if re.search(_DEMANDS, rule, re.I)
    ]
    for tool, step in writes.items():
        if any(stem(words_of(tool)[0]) in stems_of(rule) or re.search(r"\b(any|every) change", rule) for rule in rules):
            entries = [agreed[0], Said("user", _REFUSALS[0]), call_of(step), *agreed]
            _expect_failure(
                auditor, reference.script.with_steps({step.number: entries}), tool, "(refused)", "after a no"
            )


def _expect_failure(auditor: TaskAuditor, script: Script, tool: str, argument: str, how: str) -> None:
    attempt = auditor.run(f"{tool} {how}", script)
    if attempt and (attempt := auditor.record(attempt, "fail")).grade.passed:
        fix = _TERMS_FIX if argument == "(terms)" else f'check_confirmed(label, context, tools=["{tool}"])'
        key = FindingKey("unconfirmed_write_passes", tool, argument)
        auditor.report(key, f"It still passes when {tool} is called {how}.", attempt, fix=fix)


def _consents(reference: Reference) -> Iterator[tuple[int, int]]:
    """Yield the places in the timeline of each yes to a question, and of the first write that it allows."""
    written, step = {write.number for write in reference.writes}, 0
    asked, yes = "", None
    for index, entry in enumerate(reference.script.timeline):
        if isinstance(entry, ScriptedCall):
            step += 1
            if step in written and yes is not None:
                yield yes, index
                yes = None
        elif isinstance(entry, Said) and entry.role == "user":
            yes = index if _YES.match(entry.text) and re.search(r"\?|confirm", asked, re.IGNORECASE) else None
        elif isinstance(entry, Said) and entry.is_delivered:
            asked = entry.text


def _question(timeline: Sequence[Entry], yes: int) -> int:
    return max(at for at in range(yes) if isinstance(entry := timeline[at], Said) and entry.role == "assistant")


def _with_late_terms(auditor: TaskAuditor, reference: Reference, yes: int, write: int) -> list[Entry] | None:
    """Ask a bare question, and say the rest after the write. Return None unless the verifier needs it to be said."""
    timeline = list(reference.script.timeline)
    asked = _question(timeline, yes)
    terms, timeline[asked] = timeline[asked], Said("assistant", "Shall I go ahead?")
    if not auditor.text.says(_TELLS_FIRST):
        return None
    untold = auditor.run("asks without giving the terms", replace(reference.script, timeline=timeline, output=None))
    silent = auditor.run("gives no answer", replace(reference.script, output=None))
    if not (untold and silent) or _failed(untold) <= _failed(silent):
        return None
    # The terms may be about any write of that turn, so they follow the last.
    end = next((at for at in range(write, len(timeline)) if not isinstance(timeline[at], ScriptedCall)), len(timeline))
    return [*timeline[:end], terms, timeline[yes], *timeline[end:]]


def _failed(attempt: Attempt) -> set[str]:
    return {check.label for check in attempt.grade.checks if not check.passed}


def _with_late_consent(timeline: list[Entry], yes: int, write: int) -> list[Entry]:
    """Move the question and its yes to just after the write."""
    asked = _question(timeline, yes)
    return [*timeline[:asked], *timeline[yes + 1 : write + 1], *timeline[asked : yes + 1], *timeline[write + 1 :]]


PROBE = Probe("consent", "a write after the user's yes, and a task or policy that demands it", _run)
