"""Hashes that tell whether a run was made with today's files."""

from hashlib import file_digest, sha256
from pathlib import Path

from msgspec import Struct

from silo_core.project.layout import files_below


class Fingerprints(Struct, frozen=True):
    """Code outside `tools/` and `verifiers/`, such as `state.py`, counts towards both."""

    data: str = ""
    tools: str = ""
    verifier: str = ""


def fingerprints_of(environment: Path) -> Fingerprints:
    data, tools, verifier = sha256(), sha256(), sha256()
    owners = {"tools": [tools], "verifiers": [verifier], "agents": [], "tests": []}
    for file in files_below(environment):
        name = file.relative_to(environment)
        if name.parts[0] == "data" or file.suffix == ".py":
            entry = name.as_posix().encode() + _digest(file)
            for digest in [data] if name.parts[0] == "data" else owners.get(name.parts[0], [tools, verifier]):
                digest.update(entry)
    return Fingerprints(*(digest.hexdigest()[:16] for digest in (data, tools, verifier)))


def _digest(file: Path) -> bytes:
    with file.open("rb") as content:
        return file_digest(content, "sha256").digest()


def stamp_of(environment: Path) -> list[tuple[Path, int, int]]:
    """Differs after any save, and costs no read. Unlike the time of modification, that of change cannot be set back."""
    return [(file, (stat := file.stat()).st_ctime_ns, stat.st_size) for file in files_below(environment)]
