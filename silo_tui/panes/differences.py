"""Everything that a failed check found different, expected against actual."""

from itertools import groupby

from silo_core.jsondata.values import ABSENT, Json, split
from silo_core.live.open_attempt import OpenAttempt
from silo_core.runner.wording import difference_line
from silo_core.scoring.grade import Difference
from silo_core.views.checks import CheckKey
from silo_tui.panes.diff import step_label
from silo_tui.targets import ToStep
from silo_tui.text import Part, line, value
from silo_tui.widgets.rows import Row, Rows


def add_differences(rows: Rows, attempt: OpenAttempt, key: CheckKey) -> None:
    """Add the step to blame, then the check's differences by row. Each leads to the call that wrote it."""
    differences, omitted = attempt.differences(key)
    if attempt.today:
        step = attempt.step_behind(key)
        rows.add(Row(line((f"Go to step {step}, the step to blame", "name underline")), target=ToStep(step)))
    for row_path, group in groupby(differences, key=lambda one: split(one.path)[:2]):
        rows.gap()
        for number, difference in enumerate(group):
            field = "/".join(split(difference.path)[2:])
            if field and not number:
                rows.add(Row(line(("~ ", "warn"), ("/".join(row_path), "name")), selectable=False))
            name = line("    " if field else "", _sign(difference), field or ("/".join(row_path) or "value", "name"))
            _add_difference(rows, attempt, difference, name, 8 if field else 4)
    if omitted:
        rows.gap()
        rows.hint(f"{omitted:,} more were not kept.")


def _add_difference(rows: Rows, attempt: OpenAttempt, difference: Difference, name: Part, indent: int) -> None:
    author = attempt.author_of(difference)
    label, target = (step_label(author, 12), ToStep(author.number)) if author else (None, None)
    sides = {"expected ": difference.expected, "got      ": difference.actual}
    short = line(
        name, ("  expected ", "muted"), _side(difference.expected), ("  got ", "muted"), _side(difference.actual)
    )
    fits = short.cell_len + (label.cell_len + 2 if label else 0) <= rows.width
    rows.add(Row(short if fits else line(name), label, target, copy=difference_line(difference)))
    for title, json in () if fits else sides.items():
        heading = line(" " * indent, (title, "muted"))
        if (whole := line(heading, _side(json))).cell_len <= rows.width:
            rows.add(Row(whole, selectable=False))
        else:
            rows.add(Row(heading, selectable=False))
            rows.json(json, indent + 2)


def _sign(difference: Difference) -> Part:
    if difference.expected is ABSENT:
        return "+ ", "good"
    return ("- ", "bad") if difference.actual is ABSENT else ("~ ", "warn")


def _side(json: Json) -> Part:
    return ("nothing", "muted") if json is ABSENT else value(json)
