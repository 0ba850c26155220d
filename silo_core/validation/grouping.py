"""Reducing a mistake that many tasks share to a few findings and a count."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from silo_core.errors import Problem
from silo_core.text import count

_SHOWN = 5
_NAMED = 10
_GROUPS = 20

# What differs between two tasks with one mistake: a suggestion, quoted text, a row's id, and any word with a digit.
_PARTICULARS = re.compile(r""" (Did you mean|Choose from:) .*|"[^"]*"|'[^']*'|(?<=\w)/[^\s/]+|[^\s/]*\d[^\s/]*""")


@dataclass
class _Group:
    shown: list[tuple[str, Problem]] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


class TaskFindings:
    """Collects the problems of tasks, and groups those that differ only in their particulars."""

    def __init__(self) -> None:
        self._groups: dict[object, dict[str, _Group]] = {}

    def add(self, task_id: str, problem: Problem, *, exact: bool = False) -> None:
        """Add a task's problem. With `exact`, it is grouped only with those that have the very same message."""
        place = (problem.file, problem.line) if (problem.file or "").endswith(".py") else None
        groups = self._groups.setdefault((problem.code, place), {})
        wording = problem.message if exact else _PARTICULARS.sub("", problem.message.replace(f" {task_id}", "", 1))
        if wording not in groups and len(groups) >= _GROUPS:
            wording = ""
        group = groups.setdefault(wording, _Group())
        if len(group.shown) < _SHOWN:
            group.shown.append((task_id, problem))
        else:
            group.others.append(task_id)

    def findings(self, finish: Callable[[str, Problem], Problem]) -> Iterator[Problem]:
        """Yield the first few problems of each group, passed through `finish`. The last one counts the rest."""
        for group in (group for groups in self._groups.values() for group in groups.values()):
            *first, last = (finish(*shown) for shown in group.shown)
            yield from first
            yield with_others(last, group.others)


def grouped_by_message(problems: list[Problem]) -> list[Problem]:
    """Group the errors and warnings about task files, in which a task is known only by its place."""
    found, notes = TaskFindings(), []
    for problem in problems:
        if problem.file and problem.line:
            found.add(f"{Path(problem.file).name}:{problem.line}", problem, exact=True)
        else:
            notes.append(problem)
    return [*found.findings(lambda _, problem: problem), *notes]


def with_others(problem: Problem, task_ids: list[str]) -> Problem:
    """Add to a problem's message which other tasks have it too."""
    if not task_ids:
        return problem
    named = ", ".join(task_ids[:_NAMED]) + (", …" if len(task_ids) > _NAMED else ".")
    return with_sentence(problem, f"The same goes for {count(len(task_ids), 'more task')}: {named}")


def with_sentence(problem: Problem, sentence: str) -> Problem:
    stop = "" if problem.message.endswith((".", "?", "…")) else "."
    return replace(problem, message=f"{problem.message}{stop} {sentence}")
