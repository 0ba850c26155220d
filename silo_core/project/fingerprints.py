"""Hashes that show whether an environment's files have changed since a run was made."""

from hashlib import file_digest, sha256
from pathlib import Path

from msgspec import Struct

from silo_core.project.layout import files_below


class Fingerprints(Struct, frozen=True):
    """Hashes of an environment's data, tools and verifiers. Shared code, such as `state.py`, counts in the last two."""

    data: str = ""
    tools: str = ""
    verifier: str = ""


def fingerprints_of(environment: Path) -> Fingerprints:
    data, tools, verifier = sha256(), sha256(), sha256()
    digests_by_folder = {"data": [data], "tools": [tools], "verifiers": [verifier], "agents": [], "tests": []}
    for file in files_below(environment):
        name = file.relative_to(environment)
        if name.parts[0] == "data" or file.suffix == ".py":
            entry = name.as_posix().encode() + _digest(file)
            for digest in digests_by_folder.get(name.parts[0], [tools, verifier]):
                digest.update(entry)
    return Fingerprints(*(digest.hexdigest()[:16] for digest in (data, tools, verifier)))


def _digest(file: Path) -> bytes:
    with file.open("rb") as content:
        return file_digest(content, "sha256").digest()


def stamp_of(environment: Path) -> list[tuple[Path, int, int]]:
    """Return each file's path, ctime and size, to detect a save without reading any file.

    It uses ctime because, unlike mtime, a program cannot set it back.
    """
    return [(file, (stat := file.stat()).st_ctime_ns, stat.st_size) for file in files_below(environment)]
