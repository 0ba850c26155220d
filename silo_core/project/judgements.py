"""An environment's judge, as its manifest names it, and the judgements kept in `judgements.jsonl`."""

import codecs
import fcntl
import os
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from silo_core.errors import Problem, SiloError
from silo_core.jsondata.files import exact_encoding, line_in, read_json
from silo_core.jsondata.values import encode
from silo_core.project.layout import MANIFEST
from silo_core.project.models import ModelAgent, ModelOptions, is_model, model_agent
from silo_core.redaction import redact_json

JUDGEMENTS = "judgements.jsonl"
_EXAMPLE = '"judge": {"model": "openai:MODEL"}'


class Claim(NamedTuple):
    """What a judge is asked: whether `claim` is true of `text`."""

    claim: str
    text: str


class Judgement(Struct, frozen=True):
    """One line of `judgements.jsonl`."""

    model: str
    claim: str
    text: str
    passed: bool
    reason: str = ""


class JudgeSettings(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The manifest's `judge`. An unknown key is refused, or a mistyped `baseUrl` would send answers elsewhere."""

    model: str
    base_url: str | None = None

    @property
    def agent(self) -> ModelAgent:
        return model_agent(self.model, ModelOptions(base_url=self.base_url))


def read_judge(environment: Path) -> JudgeSettings:
    """Return the manifest's judge. Raise `judge_missing` if it has none, or `judge_ignored` for another shape."""
    file = environment / MANIFEST
    manifest = read_json(file)
    if not isinstance(manifest, dict) or "judge" not in manifest:
        raise SiloError("judge_missing", f"The manifest names no judge. Add {_EXAMPLE} to {MANIFEST}.", file, 1)
    try:
        settings = msgspec.convert(manifest["judge"], JudgeSettings)
        if is_model(settings.model) and settings.agent:
            return settings
        cause = "The model must start with openai: or anthropic:."
    except (msgspec.ValidationError, SiloError) as error:
        cause = str(error).removesuffix(".") + "."
    message = f'The manifest\'s "judge" is ignored. {cause} Write it as {_EXAMPLE}, with an optional "baseUrl".'
    raise SiloError("judge_ignored", message, file, line_in(file, ["judge"]))


_decode_line = msgspec.json.Decoder(Judgement).decode


class Judgements:
    """The stored judgements of one environment. Any number of threads and processes may read and add to them."""

    def __init__(self, environment: Path) -> None:
        self._environment = environment
        self._file = environment / JUDGEMENTS
        self._lock = threading.Lock()
        self._stamp: object = None
        self._parsed = b""
        self._known: dict[tuple[str, str, str], Judgement] = {}
        self._problems: list[Problem] = []

    @cached_property
    def judge(self) -> JudgeSettings | Problem:
        """The manifest's judge, or why there is none."""
        try:
            return read_judge(self._environment)
        except SiloError as error:
            return error.problem

    def find(self, claim: Claim) -> Judgement | None:
        """Return the judge's stored judgement of a claim, even if it was added a moment ago."""
        if isinstance(self.judge, Problem):
            return None
        with self._lock:
            self._refresh()
            return self._known.get((self.judge.model, *claim))

    def problems(self) -> list[Problem]:
        """Return a warning for each line that is skipped."""
        with self._lock:
            self._refresh()
            return list(self._problems)

    def add(self, judgement: Judgement) -> None:
        """Append a judgement, with any API key masked. Raise SiloError if the file cannot be written."""
        try:
            with self._file.open("a+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                head = os.pread(file.fileno(), 4, 0)
                encoding, size = _encoding_of(head), file.seek(0, os.SEEK_END)
                newline = "\n".encode(encoding)
                is_ended = not size or os.pread(file.fileno(), len(newline), max(0, size - len(newline))) == newline
                line = redact_json(encode(judgement)).decode().encode(encoding) + newline
                file.write(line if is_ended else newline + line)  # A torn line must not swallow this one.
        except OSError as error:
            error.filename = error.filename or str(self._file)
            raise SiloError.from_os(error) from None

    def _refresh(self) -> None:
        """Read the file again if it has changed. Lines that were only appended are all that is parsed."""
        content, stamp, unreadable = b"", None, None
        try:
            with suppress(FileNotFoundError), self._file.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                stat = os.fstat(file.fileno())
                if (stamp := (stat.st_ino, stat.st_ctime_ns, stat.st_size)) == self._stamp:
                    return
                content = file.read()
        except OSError as error:
            stamp, unreadable = None, SiloError.from_os(error).problem
        if (encoding := _encoding_of(content)) != "utf-8":
            content = content.decode(encoding, "replace").encode()
        if not (self._parsed.endswith(b"\n") and content.startswith(self._parsed)):
            self._parsed, self._known, self._problems = b"", {}, [unreadable] if unreadable else []
        for number, line in enumerate(content[len(self._parsed) :].splitlines(), self._parsed.count(b"\n") + 1):
            if line := line.removeprefix(codecs.BOM_UTF8).strip():
                self._take_line(line, number)
        self._parsed, self._stamp = content, stamp

    def _take_line(self, line: bytes, number: int) -> None:
        try:
            new = _decode_line(line)
        except (ValueError, RecursionError) as error:
            message = f"This line is no judgement ({error}), so it is skipped. Fix it or delete it."
        else:
            if self._known.setdefault((new.model, new.claim, new.text), new).passed == new.passed:
                return
            message = "An earlier line judges the same text and claim the other way, so this is skipped. Delete one."
        self._problems.append(Problem("judgement_invalid", message, str(self._file), number, level="warning"))


def _encoding_of(content: bytes) -> str:
    """Return a file's encoding. Zero bytes at the start are taken for damage, not for UTF-32."""
    return exact_encoding(content) if content[:4].strip(b"\0") else "utf-8"
