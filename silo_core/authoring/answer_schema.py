"""A task's `answerSchema`: finding it, and reading an agent's output as a value that fits it."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from silo_core.errors import SiloError
from silo_core.jsondata.files import line_in, parse_json
from silo_core.jsondata.schemas import declared_types
from silo_core.jsondata.values import ABSENT, Json, compact, copy, decode, encode, lookup, pointer, same
from silo_core.project.layout import MANIFEST
from silo_core.project.manifest import Manifest, read_manifest
from silo_core.project.tasks import Task, read_tasks

_LANGUAGE = re.compile(r"[ \t]*(?:[a-z][\w+-]{0,30}[ \t\r]*\n|json)", re.IGNORECASE)


class AnswerSchema:
    """A valid schema for answers. It is shared, so do not change `value`. Get one from `compiled`."""

    def __init__(self, value: Json) -> None:
        from silo_core.authoring.arguments import InvalidSchema, SchemaChecker  # Most commands need no validator.

        if not isinstance(value, dict):
            raise InvalidSchema('it must be an object, such as {"type": "integer"}')
        self.value: dict[str, Any] = value
        self._checker = SchemaChecker(value, formats=True)
        self._declares_text = "string" in declared_types(value, value)

    def fits(self, answer: Json) -> bool:
        return self._checker.is_valid(answer)

    def faults(self, answer: Json) -> list[str]:
        """Return a sentence for each way in which the value does not fit, up to a limit."""
        return self._checker.errors(answer, "answer")

    def read(self, output: Json) -> Json:
        """Return a copy of the value that an agent's output gives, or None if it gives none that fits."""
        return next((copy(one) for one in self._readings(output) if self.fits(one)), None)

    def as_output(self, answer: Json) -> Json:
        """Return the output that `read` reads as this value: itself, or JSON text if it is a text that looks so."""
        return compact(answer) if isinstance(answer, str) and not same(self.read(answer), answer) else answer

    def _readings(self, output: Json) -> list[Json]:
        """Return what an output may mean, the likeliest first."""
        if not isinstance(output, str):
            return [output]
        texts = [output, output.strip()]
        if (parsed := _parse(output)) is ABSENT:
            parsed = _parse(_fenced(output))
        elif self._declares_text and not isinstance(parsed, str | list | dict):
            return [*texts, parsed]  # "12" is a text, where a text is wanted.
        if parsed is ABSENT:
            return texts
        return [parsed, *texts] if self._declares_text else [parsed]


def _parse(text: str) -> Json:
    """Return the JSON value in `text`, or ABSENT. Duplicate keys and NaN make it no JSON."""
    try:
        return parse_json(text.encode(errors="replace"), "answer")
    except SiloError:
        return ABSENT


def _fenced(text: str) -> str:
    """Return all between the first code fence's start and the last one's end. With two fences, that is no JSON."""
    if not (opening := re.search(r"`{3,}|~{3,}", text)):
        return ""
    inside = text[opening.end() :].rpartition(opening[0])[0]
    language = _LANGUAGE.match(inside)
    return inside[language.end() :] if language else inside


def compiled(schema: Json) -> AnswerSchema:
    """Raises ValueError if the schema is invalid."""
    return _compiled(encode(schema))


@lru_cache(maxsize=64)
def _compiled(schema: bytes) -> AnswerSchema:
    return AnswerSchema(decode(schema))


def declared_schema(task: Task | None, manifest: Manifest) -> Json:
    """Return the task's `answerSchema`, or else the manifest's, or None. It may be invalid."""
    if task and task.answer_schema is not None:
        return task.answer_schema
    return None if manifest.answer_schema is ABSENT else manifest.answer_schema


def find_answer_schema(environment: Path, task: Task | None, manifest: Manifest | None = None) -> AnswerSchema | None:
    """Return the schema of a task's answers, or with no task, the manifest's. Raises SiloError if it is invalid."""
    if (schema := declared_schema(task, manifest or read_manifest(environment))) is None:
        return None
    try:
        return compiled(schema)
    except ValueError as error:
        at = getattr(error, "key_path", ())
        at = () if lookup(schema, at) is ABSENT else at
        owner, file, line = place_of_schema(environment, task, *at)
        where = f" at {pointer(at)}" if at else ""
        message = f"The answerSchema of {owner} is not a valid JSON Schema{where}: {error}. Fix it, or remove it."
        raise SiloError("answer_schema_invalid", message, file, line) from None


def place_of_schema(environment: Path, task: Task | None, *key_path: str) -> tuple[str, Path | None, int | None]:
    """Return who declares a task's schema, and the file and line of the schema or of one of its values."""
    if task and task.answer_schema is not None:
        return task.id, *read_tasks(environment).locate(task.id, "answerSchema", *key_path)
    file = environment / MANIFEST
    return "the manifest", file, line_in(file, ("answerSchema", *key_path))
