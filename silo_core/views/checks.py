"""A run's checks: against what was recorded, and over time."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from silo_core.scoring.grade import Check, Grade

CheckKey = tuple[str, int]
"""A check's label, and how many checks before it had the same."""


class CheckChange(NamedTuple):
    key: CheckKey
    check: Check
    status: Literal["same", "new", "gone", "changed"]
    was: Check | None = None


def keyed(grade: Grade | None) -> dict[CheckKey, Check]:
    seen, checks = Counter[str](), {}
    for check in grade.checks if grade else ():
        checks[check.label, seen[check.label]] = check
        seen[check.label] += 1
    return checks


def compare_checks(recorded: Grade | None, current: Grade) -> list[CheckChange]:
    """Today's checks, and then those that are gone. A change of detail alone is no change."""
    before, now = keyed(recorded), keyed(current)
    changes = []
    for key, check in now.items():
        was = before.get(key)
        if recorded is None or (was and (was.passed, was.required) == (check.passed, check.required)):
            changes.append(CheckChange(key, check, "same", was))
        else:
            changes.append(CheckChange(key, check, "changed" if was else "new", was))
    gone = [] if current.problem else [key for key in before if key not in now]
    return changes + [CheckChange(key, before[key], "gone") for key in gone]


class Timeline:
    """Each check's truth at each step. None stands for a step at which the check was not made, or not yet graded."""

    def __init__(self) -> None:
        self.grades: dict[int, Grade] = {}
        self._marks: dict[CheckKey, list[bool | None]] = {}

    def update(self, grades: Mapping[int, Grade]) -> None:
        for step, grade in grades.items():
            if step in self.grades:
                for marks in self._marks.values():
                    marks[step : step + 1] = [None] * (step < len(marks))
            self.grades[step] = grade
            for key, check in keyed(grade).items():
                marks = self._marks.setdefault(key, [])
                marks += [None] * (step + 1 - len(marks))
                marks[step] = check.passed

    def is_complete(self, last: int) -> bool:
        return len(self.grades) > last

    def marks(self, key: CheckKey, last: int) -> list[bool | None]:
        marks = self._marks.get(key, [])[: last + 1]
        return marks + [None] * (last + 1 - len(marks))

    def turning_point(self, key: CheckKey, last: int) -> int | None:
        """The step that left the check as it is in the end, or None if it was so from the start."""
        backwards = self.marks(key, last)[::-1]
        others = [backwards.index(mark) for mark in (True, False, None) if mark != backwards[0] and mark in backwards]
        return last + 1 - min(others) if others else None

    def story(self, key: CheckKey, last: int) -> str:
        if not self.is_complete(last) or not last:
            return ""
        marks, turn = self.marks(key, last), self.turning_point(key, last)
        if marks[-1]:
            return "" if turn is None else f"since step {turn}"
        return f"broke at step {turn}" if True in marks else "never true"

    def last_change(self, key: CheckKey, last: int) -> int | None:
        """The last step at which the check's detail moved: the nearest thing to a cause for one that was never true."""
        final = keyed(self.grades.get(last)).get(key)
        earlier = (step for step in range(last - 1, -1, -1) if keyed(self.grades.get(step)).get(key) != final)
        return next((step + 1 for step in earlier), None)
