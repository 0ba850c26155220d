"""An environment's tasks as a list to scroll and search, without parsing any."""

from functools import cached_property
from os.path import commonprefix

from silo_core.project.task_format import TaskEntry
from silo_core.project.tasks import Task, TaskFiles


def tags_text(task: Task | TaskEntry) -> str:
    """Return a task's tags as they are shown and searched, such as "#train #refund"."""
    return " ".join(f"#{tag}" for tag in task.tags)


def task_note(task: TaskEntry) -> str:
    """Return what is shown beside a task's id: its title and tags."""
    return f"{task.title} {tags_text(task)}".rstrip()


class TaskList:
    """One reading of the task files. Make a new one after each save."""

    def __init__(self, files: TaskFiles) -> None:
        self.files = files
        self.ids = list(files.entries)
        self._last_search: tuple[str, list[str]] = "", self.ids

    @cached_property
    def notes(self) -> dict[str, str]:
        """Each task's `task_note`, by id."""
        return {task_id: task_note(task) for task_id, task in self.files.entries.items()}

    @cached_property
    def _shared_prefix(self) -> str:
        return commonprefix(self.ids)  # noqa: RUF071  (They are not paths.)

    def edited_since(self, earlier: "TaskList") -> list[str]:
        """Return the ids of the tasks that were added, changed or removed, or that became valid or invalid."""
        if earlier is self:
            return []
        old, new = ({one.id: one.text for one in side.files.entries.values()} for side in (earlier, self))
        invalid = [one.id for side in (earlier, self) for one in side.files.invalid]
        if earlier.files.problems != self.files.problems:  # A repeated id keeps its entry, and is listed by its file.
            return [*old, *new, *invalid]
        return [task_id for task_id in old.keys() | new.keys() if old.get(task_id) != new.get(task_id)]

    def matching(self, words: str) -> list[str]:
        """Return the ids of the tasks that have each of the words in their id, title or tags, ignoring case."""
        if not (wanted := words.lower().split()):
            return self.ids
        if words != self._last_search[0]:
            texts = ((task_id, f"{task_id} {note}".lower()) for task_id, note in self.notes.items())
            self._last_search = words, [task_id for task_id, text in texts if all(word in text for word in wanted)]
        return self._last_search[1]

    def named(self, text: str) -> list[str]:
        """Return the ids that a comma-separated list of ids and #tags names. An id may itself hold commas."""
        tasks, parts, found = self.files.entries, text.split(","), list[str]()
        while parts:
            longest = next((n for n in range(len(parts), 1, -1) if ",".join(parts[:n]).strip() in tasks), 1)
            name, parts = ",".join(parts[:longest]).strip(), parts[longest:]
            if name.startswith("#") and name not in tasks:
                found += self.files.choose([], name[1:])
            elif name:
                found.append(name)
        return found

    def short_id(self, task_id: str) -> str:
        """Shorten `TASK-001` to `001`, if all tasks share the prefix. `cancel-1` and `refund-1` stay whole."""
        prefix, dash, rest = task_id.rpartition("-")
        return rest if not self.ids or self._shared_prefix.startswith(prefix + dash) else task_id
