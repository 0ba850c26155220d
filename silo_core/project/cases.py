"""Reading and writing `cases/*.json`: attempts that are expected to pass or to fail."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal

from msgspec import Struct

from silo_core.errors import SiloError
from silo_core.jsondata.files import read_as, read_json, write_atomically
from silo_core.jsondata.values import Json, pretty
from silo_core.project.layout import check_name, entries
from silo_core.project.scripts import Reason, Script, ScriptedCall, ScriptedMessage, timeline_of
from silo_core.redaction import redact_json

Expectation = Literal["pass", "fail"]


class Case(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True):
    task_id: str
    expect: Expectation
    note: str = ""
    calls: list[ScriptedCall]
    output: Json = None
    messages: list[ScriptedMessage] = []
    termination_reason: Reason = "completed"
    recorded: Json = None
    """The baseline: the checks and changes that the calls last produced."""

    @property
    def script(self) -> Script:
        return Script(timeline_of(self.calls, self.messages), self.output, self.termination_reason)


def case_files(environment: Path) -> list[Path]:
    return entries(environment / "cases", ".json")


def read_case(file: Path) -> Case:
    shape = '{"taskId", "expect": "pass" or "fail", "calls": [{"tool", "input"}]}'
    return read_as(file, Case, "case_invalid", f"A case needs at least {shape}.")


def free_case_name(environment: Path, parts: Iterable[str]) -> str:
    """Join `parts` into a case name, adding a number if that name is taken."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", "-".join(parts)).strip("-")[:80] or "case"
    taken = {file.stem.lower() for file in case_files(environment)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.lower() not in taken)


def write_case(environment: Path, name: str, case: Case) -> Path:
    check_name(name, "a case")
    for file in case_files(environment):
        if file.stem.lower() == name.lower():
            raise SiloError("case_exists", "A case has this name already. Choose another.", file)
    file = environment / "cases" / f"{name}.json"
    file.parent.mkdir(exist_ok=True)
    write_atomically(file, redact_json(pretty(case)))
    return file


def write_baseline(file: Path, baseline: object) -> None:
    """Set the case file's `recorded` field, keeping all other fields."""
    write_atomically(file, redact_json(pretty(read_json(file) | {"recorded": baseline})))
