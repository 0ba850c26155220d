"""`audit.json`: what is only bookkeeping, and which findings the author accepts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from silo_core.audit.findings import Key, Kind
from silo_core.errors import SiloError
from silo_core.jsondata.files import read_as, read_json, write_whole
from silo_core.jsondata.values import pretty

FILE = "audit.json"


class Acceptance(Struct, frozen=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """Without a tool or an argument, it holds for any. So a mistyped key is refused: it would accept too much."""

    task_id: str
    kind: Kind
    tool: str | None = None
    argument: str | None = None
    reason: Annotated[str, Meta(pattern=r"\S")]

    def covers(self, task_id: str, key: Key) -> bool:
        is_kind = (self.task_id, self.kind) == (task_id, key.kind)
        return is_kind and self.tool in (None, key.tool) and self.argument in (None, key.argument)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    bookkeeping: list[Annotated[str, Meta(pattern="[^/]")]] = []
    accepted: list[Acceptance] = []


def read_settings(environment: Path) -> Settings:
    file = environment / FILE
    shape = '{"bookkeeping": [paths], "accepted": [{"taskId", "kind", "tool"?, "argument"?, "reason"}]}'
    return read_as(file, Settings, "audit_settings_invalid", f"It holds {shape}.") if file.exists() else Settings()


def accept(environment: Path, task_id: str, keys: Iterable[Key], reason: str) -> Path:
    if not reason.strip():
        raise SiloError("reason_missing", "Say why this is acceptable. The next reader will want to know.")
    file, known = environment / FILE, read_settings(environment).accepted
    new = [
        Acceptance(task_id=task_id, kind=key.kind, tool=key.tool, argument=key.argument, reason=reason)
        for key in keys
        if not any(one.covers(task_id, key) for one in known)
    ]
    write_whole(file, pretty((read_json(file) if file.exists() else {}) | {"accepted": [*known, *new]}))
    return file
