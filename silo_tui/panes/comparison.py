"""Two attempts in two columns."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from rich.text import Text

from silo_core.jsondata.patch import diff
from silo_core.jsondata.values import ABSENT, Json, identity
from silo_core.runner.wording import brief_arguments, change_line
from silo_core.scoring.grade import Check, Grade, label_with_role
from silo_core.store.crashes import CRASH_TAG
from silo_core.store.recording import Recording, Step
from silo_core.views.comparison import CallPair, compare
from silo_core.views.outline import outline
from silo_tui.dialogs.reader import START
from silo_tui.panes.diff import outline_text
from silo_tui.targets import ToStep
from silo_tui.text import Part, joined, line, tick, value, word
from silo_tui.widgets.rows import Row, Rows

_DIFFERENCES_SHOWN = 6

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


def add_comparison(rows: Rows, left: Side, right: Side) -> None:
    comparison = compare(left[1], right[1], left[2], right[2])
    columns = partial(_columns, rows.width)
    rows.add(Row(columns(_heading(left), " ", _heading(right)), selectable=False))

    rows.heading("Calls", line(("  the same" if comparison.first_difference is None else "", "muted")))
    agreed = comparison.calls[: comparison.first_difference]
    rows.lazily(agreed, partial(_call_row, rows.width))
    for index, pair in enumerate(comparison.calls[len(agreed) :]):
        row = _call_row(rows.width, pair)
        if index == 0:
            rows.add(Row(line(("▼ first difference", "warn")), selectable=False))
            row.key = START
        rows.add(row)
        if pair.differs == "effect" and pair.left and pair.right:
            for ours, theirs in effect_differences(pair.left, pair.right):
                rows.add(Row(columns(line("     ", ours), " ", line("     ", theirs)), selectable=False))
    answers = [line(("answer ", "muted"), value(side[1].output)) for side in (left, right)]
    rows.add(Row(columns(answers[0], " " if answers[0] == answers[1] else ("≠", "warn"), answers[1])))

    rows.heading("Checks")
    for _, was, now in comparison.checks:
        differs = (was and was.passed) != (now and now.passed)
        rows.add(Row(columns(_check(was), ("≠", "warn") if differs else " ", _check(now))))
        if was and now and was.detail != now.detail:
            details = [line((f"  {check.detail}", "muted")) for check in (was, now)]
            rows.add(Row(columns(details[0], " ", details[1]), selectable=False))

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


def _call_row(width: int, pair: CallPair) -> Row:
    def call(step: Step | None) -> Text:
        if step is None:
            return line()
        failed = ("✗ " if step.is_error else "", "bad")
        return line((f"{step.number:>3}  ", "muted"), failed, (step.tool, "name"), " ", brief_arguments(step.input))

    text = _columns(width, call(pair.left), ("≠", "warn") if pair.differs else " ", call(pair.right))
    return Row(text, target=ToStep(pair.left.number) if pair.left else None)


def _check(check: Check | None) -> Text:
    return line(tick(check.passed), " ", label_with_role(check)) if check else line(("– not checked", "muted"))
