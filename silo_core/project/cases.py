"""Reading and writing `cases/*.json`: attempts that are expected to pass or to fail."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from silo_core.errors import SiloError, did_you_mean
from silo_core.jsondata.files import read_as, read_json, write_atomically
from silo_core.jsondata.values import Json, copy, encode, lookup, pretty
from silo_core.project.layout import check_name, entries
from silo_core.project.renames import Renames, read_renames
from silo_core.project.scripts import Reason, Script, ScriptedCall, ScriptedMessage, timeline_of
from silo_core.project.writing import lock_for_edit
from silo_core.redaction import redact_json

Expectation = Literal["pass", "fail"]


class Case(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True):
    task_id: str
    expect: Expectation
    note: str = ""
    reviewed_run: str = ""
    """The id of the run whose verdict a person marked as right or wrong, if that made this case."""
    calls: list[ScriptedCall]
    output: Json = None
    messages: list[ScriptedMessage] = []
    termination_reason: Reason = "completed"
    recorded: Json = None
    """The baseline: the instruction, and the checks, changes and outcomes that the calls last produced."""

    @property
    def instruction(self) -> str | None:
        """The task's instruction, if the baseline has it."""
        return text if isinstance(text := lookup(self.recorded, ["instruction"]), str) else None

    @property
    def script(self) -> Script:
        return Script(timeline_of(self.calls, self.messages), self.output, self.termination_reason)


def case_files(environment: Path) -> list[Path]:
    return entries(environment / "cases", ".json")


def read_case(file: Path, environment: Path | None = None) -> Case:
    """Read a case, under today's names. `environment` is needed only for a file outside its `cases/`."""
    case, renames = read_as_written(file), read_renames(environment or file.parent.parent)
    if not renames:
        return case
    codes = (lookup(case.recorded, ["outcomes", str(index), "error"]) for index in count())
    calls = [_renamed(call, code, renames) for call, code in zip(case.calls, codes, strict=False)]
    return replace(case, task_id=renames.task(case.task_id), calls=calls)


def _renamed(call: ScriptedCall, recorded_error: Json, renames: Renames) -> ScriptedCall:
    """Rename a call, except for names that may be why the baseline has it refused."""
    if recorded_error == "tool_not_found":
        return call
    arguments = call.input if recorded_error == "invalid_input" else renames.input(call.tool, call.input)
    return replace(call, tool=renames.tool(call.tool), input=arguments)


def read_as_written(file: Path) -> Case:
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
    write_atomically(file, _formatted(copy(case)))
    return file


def update_case(file: Path, case: Case) -> None:
    """Write the case's task, calls and baseline to its file, keeping all other fields."""
    written, before = read_json(file), read_as_written(file)
    for fields, old, new in zip(written["calls"], before.calls, case.calls, strict=False):
        fields.update({} if old == new else {"tool": new.tool, "input": new.input})
    written.pop("recorded", None)
    write_atomically(file, _formatted(written | {"taskId": case.task_id, "recorded": copy(case.recorded)}))


def remove_case(environment: Path, name: str) -> Path:
    with lock_for_edit(environment):
        files = case_files(environment)
        by_name = {file.name: file for file in files} | {file.stem: file for file in files}
        if (file := by_name.get(name)) is None:
            hint = did_you_mean(name, (file.stem for file in files)) or " To see them: silo case list"
            raise SiloError("case_not_found", f'There is no case "{name}".{hint}')
        file.unlink()
        return file


def set_expectation(file: Path, expect: Expectation) -> None:
    """Change the verdict that a case must get, keeping all other fields."""
    written = read_json(file)
    baseline = {"recorded": written.pop("recorded")} if "recorded" in written else {}
    write_atomically(file, _formatted(written | {"expect": expect} | baseline))


def _formatted(case: dict[str, Json]) -> bytes:
    """Format a case whose last field is `recorded`, with one line for each outcome, which keeps the file short."""
    baseline = case.get("recorded") or {}
    if not isinstance(outcomes := lookup(baseline, ["outcomes"]), list) or not outcomes:
        return redact_json(pretty(case))
    head, _, tail = pretty(case | {"recorded": baseline | {"outcomes": []}}).rpartition(b"[]")
    lines = b",\n".join(b"      " + encode(outcome) for outcome in outcomes)
    return redact_json(b"%s[\n%s\n    ]%s" % (head, lines, tail))
