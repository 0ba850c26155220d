"""Compare a run's checks with the recorded ones, and track them from step to step."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from silo_core.scoring.grade import Check, Grade, role_of, sign_of

CheckKey = tuple[str, int]
"""A check's label, and the number of earlier checks with the same label."""


class CheckChange(NamedTuple):
    key: CheckKey
    check: Check
    status: Literal["same", "new", "gone", "changed"]
    was: Check | None = None


def keyed(grade: Grade | None) -> dict[CheckKey, Check]:
    """Return a grade's checks by key, so that checks with the same label stay distinct."""
    seen, checks = Counter[str](), {}
    for check in grade.checks if grade else ():
        checks[check.label, seen[check.label]] = check
        seen[check.label] += 1
    return checks


def compare_checks(recorded: Grade | None, current: Grade) -> list[CheckChange]:
    """Return each current check with its status, then the checks that are gone. Details are not compared."""
    before, now = keyed(recorded), keyed(current)
    changes = []
    for key, check in now.items():
        was = before.get(key)
        if recorded is None or (was and (sign_of(was), role_of(was)) == (sign_of(check), role_of(check))):
            changes.append(CheckChange(key, check, "same", was))
        else:
            changes.append(CheckChange(key, check, "changed" if was else "new", was))
    gone = [] if current.problem else [key for key in before if key not in now]
    return changes + [CheckChange(key, before[key], "gone") for key in gone]


class CheckHistory:
    """Whether each check passed at each step. None means absent, unjudged, or that the step is not yet graded."""

    def __init__(self) -> None:
        self.grades: dict[int, Grade] = {}
        self._marks: dict[CheckKey, list[bool | None]] = {}

    def update(self, grades: Mapping[int, Grade]) -> None:
        for step, grade in grades.items():
            if step in self.grades:
                for marks in self._marks.values():
                    marks[step : step + 1] = [None] if step < len(marks) else []
            self.grades[step] = grade
            for key, check in keyed(grade).items():
                marks = self._marks.setdefault(key, [])
                marks += [None] * (step + 1 - len(marks))
                marks[step] = None if check.is_unjudged else check.passed

    def is_complete(self, last: int) -> bool:
        """Return True if every step from 0 to `last` has been graded."""
        return len(self.grades) > last

    def marks(self, key: CheckKey, last: int) -> list[bool | None]:
        """Return the check's result at each step from 0 to `last`."""
        marks = self._marks.get(key, [])[: last + 1]
        return marks + [None] * (last + 1 - len(marks))

    def turning_point(self, key: CheckKey, last: int) -> int | None:
        """Return the last step at which the check's result changed, or None if it never did."""
        backwards = self.marks(key, last)[::-1]
        others = [backwards.index(mark) for mark in (True, False, None) if mark != backwards[0] and mark in backwards]
        return last + 1 - min(others) if others else None

    def story(self, key: CheckKey, last: int) -> str:
        """Return a short summary, such as "since step 3", "broke at step 5" or "never true"."""
        if not self.is_complete(last) or not last:
            return ""
        marks, turn = self.marks(key, last), self.turning_point(key, last)
        final = keyed(self.grades.get(last)).get(key)
        if final and final.judged is not None and None in marks:
            return ""  # What a judge would say of the other steps is not known.
        if marks[-1]:
            return "" if turn is None else f"since step {turn}"
        return f"broke at step {turn}" if True in marks else "never true"

    def last_change(self, key: CheckKey, last: int) -> int | None:
        """Return the last step at which the check changed, detail included. It hints at why a check never passed."""
        final = keyed(self.grades.get(last)).get(key)
        earlier = (step for step in range(last - 1, -1, -1) if keyed(self.grades.get(step)).get(key) != final)
        return next((step + 1 for step in earlier), None)
