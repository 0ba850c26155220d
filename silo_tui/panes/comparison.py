"""Two attempts in two columns."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, zip_longest

from rich.text import Text

from silo_core.jsondata.patch import diff
from silo_core.jsondata.values import ABSENT, Json, identity
from silo_core.runner.wording import brief_arguments, change_line
from silo_core.scoring.grade import Check, Grade, label_with_role
from silo_core.store.crashes import CRASH_TAG
from silo_core.store.recording import Recording, Step
from silo_core.views.comparison import EntryPair, align_conversations, compare
from silo_core.views.outline import outline
from silo_core.views.trace import Entry, Remark
from silo_tui.dialogs.reader import START
from silo_tui.panes.diff import outline_text
from silo_tui.panes.messages import USER_STYLE, add_remarks, margin, speaker_style
from silo_tui.targets import ToPage, ToStep
from silo_tui.text import Part, check_tick, joined, line, value, word
from silo_tui.widgets.rows import Row, Rows
from silo_tui.wrapping import preview

_DIFFERENCES_SHOWN = 6
_MESSAGE_LINES = 4

Side = tuple[str, Recording, Grade | None]
"""A title, an attempt and its grade."""


def effect_differences(a: Step, b: Step) -> Iterator[tuple[Text, Text]]:
    """Yield a (left, right) pair for each difference between two steps: in the result, then in the changes."""

    def at(path: str, json: Json) -> Text:
        return line((f"result{path}  ", "muted"), ("absent", "muted") if json is ABSENT else value(json))

    if a.is_error != b.is_error:
        yield at("", a.output), at("", b.output)
    else:
        for change in diff(a.output, b.output)[:_DIFFERENCES_SHOWN]:
            yield at(change.path, change.before), at(change.path, change.value)
    ours, theirs = ({change.path: change for change in step.changes} for step in (a, b))
    paths = (path for path in {**ours, **theirs} if identity(ours.get(path)) != identity(theirs.get(path)))
    for path in islice(paths, _DIFFERENCES_SHOWN):
        left, right = (
            line(change_line(side[path]) if path in side else ("no change", "muted")) for side in (ours, theirs)
        )
        yield left, right


def column_headings(left: Side, right: Side, width: int) -> Text:
    return _columns(width, _heading(left), " ", _heading(right))


def add_comparison(rows: Rows, left: Side, right: Side) -> None:
    comparison = compare(left[1], right[1], left[2], right[2])
    columns = partial(_columns, rows.width)

    conversation = align_conversations(left[1], right[1])
    pairs = conversation or [EntryPair(*pair) for pair in comparison.calls]
    first = next((index for index, pair in enumerate(pairs) if pair.differs), None)
    rows.heading("Conversation" if conversation else "Calls", line(("  the same" if first is None else "", "muted")))
    label_width = 8 if conversation else 3
    pair_rows = partial(_pair_rows, rows.width, label_width)
    rows.lazily(agreed := pairs[:first], lambda pair: pair_rows(pair)[0])
    for index, pair in enumerate(pairs[len(agreed) :]):
        made = pair_rows(pair)
        if index == 0:
            rows.unselectable(("▼ first difference", "warn"))
            made[0].key = START
        for row in made:
            rows.add(row)
        if pair.differs == "effect" and isinstance(pair.left, Step) and isinstance(pair.right, Step):
            indent = " " * (label_width + 2)
            for ours, theirs in effect_differences(pair.left, pair.right):
                rows.unselectable(columns(line(indent, ours), " ", line(indent, theirs)))
    answers = [line(("answer ", "muted"), value(side[1].output)) for side in (left, right)]
    rows.add(Row(columns(answers[0], " " if answers[0] == answers[1] else ("≠", "warn"), answers[1])))

    rows.heading("Checks")
    for _, was, now in comparison.checks:
        differs = (was and was.passed) != (now and now.passed)
        rows.add(Row(columns(_check(was), ("≠", "warn") if differs else " ", _check(now))))
        if was and now and was.detail != now.detail:
            details = [line((f"  {check.detail}", "muted")) for check in (was, now)]
            rows.unselectable(columns(details[0], " ", details[1]))

    state = "not recorded" if comparison.changes is None else "left → right" if comparison.changes else "the same"
    rows.heading("Final worlds", line((f"  {state}", "muted")))
    if comparison.changes:
        rows.lazily(outline(left[1].world(), right[1].world()), lambda entry: Row(outline_text(entry)))


def _columns(width: int, left: Text, between: Part, right: Text) -> Text:
    left = left.copy()
    left.truncate((width - 3) // 2, overflow="ellipsis", pad=True)
    return line(left, " ", ("│", "muted") if between == " " else between, " ", right)


def _heading(side: Side) -> Text:
    title, recording, grade = side
    crashed: Part = (CRASH_TAG if recording.crashed_after_writing else "", "warn")
    return joined(
        [word(grade.verdict), f"{grade.reward:.2f}", crashed, (title, "bold")] if grade else [(title, "bold")]
    )


def _pair_rows(width: int, label_width: int, pair: EntryPair) -> list[Row]:
    """Return a pair's rows. Messages that agree get one, and those that differ a few."""
    room, limit = (width - 3) // 2 - label_width - 2, _MESSAGE_LINES if pair.differs else 1
    sides = (_entry_lines(entry, label_width, room, limit) for entry in (pair.left, pair.right))
    rows = [
        Row(_columns(width, ours, ("≠", "warn") if pair.differs and not at else " ", theirs), selectable=not at)
        for at, (ours, theirs) in enumerate(zip_longest(*sides, fillvalue=line()))
    ]
    if any(isinstance(entry, Remark) and entry.text for entry in (pair.left, pair.right)):
        rows[0].target = ToPage("Left, then right" if pair.differs else "In both", partial(_add_messages, pair=pair))
    elif isinstance(pair.left, Step):
        rows[0].target = ToStep(pair.left.number)
    return rows


def _add_messages(rows: Rows, pair: EntryPair) -> None:
    for entry in (pair.left, pair.right) if pair.differs else (pair.left,):
        if isinstance(entry, Remark):
            add_remarks(rows, [entry])
        else:
            rows.heading("No message")


def _entry_lines(entry: Entry | None, label_width: int, room: int, limit: int) -> list[Text]:
    if entry is None:
        return []
    if isinstance(entry, Step):
        who, failed = "user " if entry.actor == "user" else "", ("✗ " if entry.is_error else "", "bad")
        label = line((who, USER_STYLE), (f"{entry.number}  ".rjust(label_width + 2 - len(who)), "muted"))
        return [line(label, failed, (entry.tool, speaker_style(entry.actor)), " ", brief_arguments(entry.input))]
    if entry.kind == "left":
        return [line(" " * label_width, ("╹ ", USER_STYLE), (entry.speaker, "italic"))]
    lines, is_cut = preview(entry.text, room - 1, limit)
    lines[-1] += "…" if is_cut else ""
    labels = (("" if at else entry.speaker).ljust(label_width) for at in range(len(lines)))
    style = speaker_style(entry.speaker)
    return [line((label, style), margin(entry), words) for label, words in zip(labels, lines, strict=True)]


def _check(check: Check | None) -> Text:
    return line(check_tick(check), " ", label_with_role(check)) if check else line(("– not checked", "muted"))
