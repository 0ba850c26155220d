"""Reading an environment's tasks, and `policy.md`, which the agent is given with every task."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import json

from silo_core.errors import Problem, SiloError, did_you_mean
from silo_core.jsondata.files import decode_text, line_in
from silo_core.jsondata.limits import TASKS, TOO_MANY_TASKS
from silo_core.project.task_format import FileContent, InvalidTask, TaskEntry, is_json_lines
from silo_core.project.task_format import Task as Task
from silo_core.project.task_index import MANY_TASKS, Listing, TaskIndex, is_current_for, list_task_folder, update_index


def copy_task(task: Task) -> Task:
    """Return a deep copy of `task`, which shares nothing mutable with it."""
    return json.decode(json.encode(task), type=Task)


class _ParsedTasks(Mapping[str, Task]):
    """Tasks by id. Each access parses the task again, so no two callers share its `params`."""

    def __init__(self, entries: Mapping[str, TaskEntry]) -> None:
        self._entries = entries

    def __getitem__(self, task_id: str) -> Task:
        return self._entries[task_id].parse()

    def __contains__(self, task_id: object) -> bool:
        return task_id in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class TaskFiles:
    """An environment's tasks as they were when read. It is shared between callers, so do not change it.

    Attributes:
        entries: The title, tags, verifier and place of each valid task, by id. Reading these parses nothing.
        tasks: The whole tasks by id, each parsed when it is accessed.
        invalid: The files and lines that give no task, including those that repeat an id.
        problems: The problem of each of those.
    """

    def __init__(self, folder: Path = Path(), contents: Mapping[str, FileContent] | None = None) -> None:
        self.folder, self.contents = folder, contents or {}
        self.entries: dict[str, TaskEntry] = {}
        self.tasks: Mapping[str, Task] = _ParsedTasks(self.entries)
        self.invalid: list[InvalidTask] = []
        self._ambiguous: dict[str, Problem] = {}
        self._add_all()
        self.problems = [one.problem for one in self.invalid]

    def _add_all(self) -> None:
        entries = self.entries
        for valid, invalid in self.contents.values():
            self.invalid += invalid
            for entry in valid:
                if first := entries.get(entry.id):
                    place = first.file_name + (f":{first.line}" if is_json_lines(first.file_name) else "")
                    message = f'The task id "{entry.id}" is also in {place}. Give one of them another id.'
                    self._ambiguous[entry.id] = self._reject(entry, "task_duplicate", message)
                elif len(entries) < TASKS:
                    entries[entry.id] = entry
                else:
                    self._reject(
                        entry, "too_many_tasks", f"This task and the later ones are not read. {TOO_MANY_TASKS}"
                    )
                    return

    def _reject(self, entry: TaskEntry, code: str, message: str) -> Problem:
        problem = Problem(code, message, str(self.folder / entry.file_name), entry.line)
        self.invalid.append(InvalidTask(entry.id if is_json_lines(entry.file_name) else entry.file_name[:-5], problem))
        return problem

    @cached_property
    def files(self) -> dict[str, Path]:
        """The file of each valid task."""
        paths = {name: self.folder / name for name in self.contents}
        return {task_id: paths[entry.file_name] for task_id, entry in self.entries.items()}

    def get(self, task_id: str) -> Task:
        return self.entry(task_id).parse()

    def entry(self, task_id: str) -> TaskEntry:
        """Return a task's entry. Raise SiloError, which says why, unless exactly one valid task has this id."""
        if task_id in self._ambiguous:
            raise SiloError.of(self._ambiguous[task_id])
        if task_id in self.entries:
            return self.entries[task_id]
        if problem := self.problem_of(task_id):
            raise SiloError.of(problem)
        hint = did_you_mean(task_id, self.entries) or " Add one with: silo task add"
        unread = f" It may be in a file that cannot be read: {self.problems[0]}" if self.problems else ""
        raise SiloError("task_not_found", f'There is no task "{task_id}".{hint}{unread}')

    def problem_of(self, task_id: str) -> Problem | None:
        """Return the problem of the invalid file that is named after this id, or of the invalid line that has it."""
        return next((one.problem for one in self.invalid if task_id and one.id == task_id), None)

    def locate(self, task_id: str, *key_path: str) -> tuple[Path | None, int | None]:
        """Return the file of a task, and the line of the task or of one of its values."""
        if (entry := self.entries.get(task_id)) is None:
            return None, None
        file = self.folder / entry.file_name
        return file, line_in(file, key_path) if key_path and not is_json_lines(entry.file_name) else entry.line

    def tagged(self, tag: str | None) -> list[TaskEntry]:
        """Return the entries of the tasks that have `tag`, or all of them for None."""
        return [entry for entry in self.entries.values() if tag is None or tag in entry.tags]

    def choose(self, task_ids: Sequence[str], tag: str | None = None) -> list[str]:
        """Return `task_ids` without duplicates, or every task's id if it is empty. With `tag`, only those that have it.

        Raise SiloError if a selected task is invalid, since skipping it would make the results look complete,
        or if none has the tag.
        """
        if self.problems and not task_ids:
            raise SiloError.of(self.problems[0])
        entries = [self.entry(task_id) for task_id in dict.fromkeys(task_ids or self.entries)]
        chosen = [entry.id for entry in entries if tag is None or tag in entry.tags]
        if tag is not None and not chosen:
            hint = did_you_mean(tag, {one for entry in entries for one in entry.tags})
            remedy = hint or " Tag one with: silo task update ID --tag TAG"
            subject = "None of the given tasks" if task_ids else "No task"
            raise SiloError("tag_not_found", f'{subject} has the tag "{tag}".{remedy}')
        return chosen


class _TaskReader:
    """Reads one environment's tasks, and remembers the last reading."""

    def __init__(self, environment: Path) -> None:
        self._environment, self._folder = environment, environment / "tasks"
        # One value, so that threads never see parts of two readings.
        self._last: tuple[Listing | None, TaskIndex | None, TaskFiles] = None, None, TaskFiles(self._folder)

    def read(self, only_for: str | None) -> TaskFiles:
        listing, (last_listing, index, tasks) = list_task_folder(self._folder), self._last
        has_many_files = listing is last_listing and len(listing.task_files) >= MANY_TASKS
        entry = tasks.entries.get(only_for) if only_for and has_many_files and not tasks.problems else None
        if index and entry and is_current_for(index, self._folder, listing, entry.file_name):
            return tasks
        index = update_index(self._environment, listing, index)
        if index.contents != tasks.contents:
            tasks = TaskFiles(self._folder, index.contents)
        self._last = listing, index, tasks
        return tasks


_reader_of = lru_cache(maxsize=8)(_TaskReader)


def read_tasks(environment: Path, *, only_for: str | None = None) -> TaskFiles:
    """Return the environment's tasks. Returns the same object for as long as no task has changed.

    With `only_for`, the result need only be up to date for that task, which spares a look at thousands of files.
    """
    return _reader_of(environment).read(only_for)


def read_task(environment: Path, task_id: str) -> Task:
    return read_tasks(environment, only_for=task_id).get(task_id)


def read_policy(environment: Path) -> str:
    file = environment / "policy.md"
    return decode_text(file.read_bytes(), file) if file.is_file() else ""
