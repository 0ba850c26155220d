"""Replay conversations in an environment, and store them as runs."""

import re
from pathlib import Path

from silo_core.authoring.answer_schema import find_answer_schema
from silo_core.episode.submit_answer import SUBMIT
from silo_core.errors import SiloError
from silo_core.project.manifest import require_python
from silo_core.project.tasks import read_tasks
from silo_core.runner.launching import store_script
from silo_core.store.run import Run
from silo_core.transcripts.reading import Transcript, read_transcripts
from silo_core.transcripts.submissions import with_submitted_answer
from silo_core.workers.jobs import ListTools
from silo_core.workers.pool import Pool


def import_transcripts(environment: Path, file: Path, task_id: str | None = None) -> list[Run]:
    """Replay and store each conversation in `file`. `task_id` is the default for those without a "taskId"."""
    manifest = require_python(environment)
    tasks, transcripts, planned = read_tasks(environment), read_transcripts(file), []
    for transcript in transcripts:
        source = transcript.source
        if (chosen := transcript.task_id or task_id) is None:
            raise source.error("task_missing", 'It has no "taskId". Add one, or pass --task.')
        try:
            task = tasks.get(chosen)
        except SiloError as error:
            raise source.error(error.code, error.message, "taskId") from None
        script = transcript.script_with_user if task.simulated_user else transcript.script
        schema = find_answer_schema(environment, task, manifest)
        planned.append((task.id, script, schema))
    with Pool(environment) as pool:
        tools = {tool.name for tool in pool.run(ListTools(), "create_state")}
        for transcript in transcripts:
            if not transcript.is_export:
                _check_tool_names(transcript, tools)
        runs = []
        for transcript, (chosen, script, schema) in zip(transcripts, planned, strict=True):
            if schema or SUBMIT not in tools:
                script = with_submitted_answer(script, schema, transcript.is_export)
            runs.append(store_script(pool, chosen, script, f"import:{file.stem}#{transcript.source.number}"))
        return runs


def _check_tool_names(transcript: Transcript, tools: set[str]) -> None:
    """Refuse calls that worked where they were made, but would be replayed as calls of a tool that does not exist."""
    for call, index in zip(transcript.script.calls, transcript.call_messages, strict=True):
        if call.tool in tools or call.tool == SUBMIT:
            continue
        endings = [call.tool[match.end() :] for match in re.finditer(r"__|[.:/]", call.tool)]
        if meant := next((name for name in endings if name in tools or name == SUBMIT), None):
            remedy = f'which is "{meant}" with a client\'s prefix. Remove the prefix.'
            message = f'Message {index + 1} calls "{call.tool}", {remedy}'
            raise transcript.source.error("transcript_invalid", message, "messages", str(index))
