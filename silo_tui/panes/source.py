"""The Source tab, which shows the item selected in the tree."""

from pathlib import Path

from rich.cells import cell_len, set_cell_size

from silo_core.jsondata.schemas import choices_of, declared_types, properties_of
from silo_core.jsondata.values import Json, as_text, children, compact
from silo_core.live.background import Topic
from silo_core.live.environment import Dataset, LiveEnvironment
from silo_core.live.session import Session
from silo_core.live.task_start import TaskStart
from silo_core.live.unsaved_attempt import UnsavedAttempt
from silo_core.project.scripts import Said, ScriptedCall
from silo_core.project.tasks import Task
from silo_core.runner.cases import CaseResult
from silo_core.runner.wording import brief_arguments
from silo_core.text import count, one_line
from silo_core.views.source import definition_end, read_source
from silo_core.views.task_list import tags_text
from silo_core.workers.jobs import ToolInfo
from silo_tui.keys import key_for
from silo_tui.panes.diff import outline_text
from silo_tui.panes.messages import UNSEEN, USER_STYLE, add_simulated_user, speaker_style
from silo_tui.panes.pane import Pane, add_problem
from silo_tui.panes.tree import CASE_SIGNS, GROUPS, NEED_LOADING, Member, add_tasks, members, task_member
from silo_tui.targets import ToRun, ToValue, TreeItem
from silo_tui.text import line
from silo_tui.widgets.code import add_source
from silo_tui.widgets.rows import FileLine, Row, Rows

_ROWS_MEASURED = 200
_WIDEST_COLUMN = 32


class SourcePane(Pane):
    TOPICS = Topic.ENVIRONMENTS | Topic.TASK_START
    SHOW_CURSOR_UNFOCUSED = False

    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(session, id=id)
        self.subject: TreeItem | None = None

    def show_subject(self, subject: TreeItem) -> None:
        if subject != self.subject:
            self.subject, self._filter = subject, ""
            self.show(Rows(), 0, reveal=True)
        self.rebuild()

    def caption(self) -> str:
        return f"{self.subject.name or self.subject.environment} · {key_for('edit')} edits" if self.subject else ""

    def build(self, rows: Rows) -> int | None:
        subject = self.subject
        if subject is None or (environment := self.session.environments.get(subject.environment)) is None:
            rows.hint("Select something in the Environments tree to see it here.")
            return None
        name = subject.name
        if subject.kind == "environment":
            self._add_environment(rows, environment)
        elif name is None:
            self._add_group(rows, environment, subject)
        elif subject.kind == "data" and name in environment.datasets:
            self._add_dataset(rows, environment.datasets[name])
        elif subject.kind == "task" and name in environment.tasks.tasks:
            self._add_task(rows, environment, environment.tasks.tasks[name])
        elif subject.kind == "case" and name in environment.cases:
            self._add_case(rows, environment, environment.cases[name])
        elif subject.kind == "tool" and (tools := [tool for tool in environment.tools if tool.name == name]):
            self._add_tool(rows, tools[0])
        elif subject.kind == "verifier" and (found := [one for one in environment.verifiers if one.id == name]):
            rows.heading(name, f"  {found[0].name}")
            _add_definition(rows, found[0].file, found[0].line)
        else:
            rows.hint("Loading…" if environment.loading else f"{name} is not there any more.")
        return None

    def _add_environment(self, rows: Rows, environment: LiveEnvironment) -> None:
        rows.heading(environment.name)
        rows.prose(str(environment.path), "muted")
        if environment.is_typescript:
            rows.prose("This environment is TypeScript. Its data, tasks and runs can be read, but not run.", "warn")
        for name in ("policy.md", "state.py"):
            if source := read_source(file := str(environment.path / name)):
                rows.heading(name)
                if name.endswith(".md"):
                    rows.prose(source.strip(), place=FileLine(file))
                else:
                    add_source(rows, file, source)

    def _add_group(self, rows: Rows, environment: LiveEnvironment, group: TreeItem) -> None:
        listed = list(members(environment, group.kind))
        found = environment.task_list.ids if group.kind == "task" else [one.subject.name or "" for one in listed]
        width = min(max(map(len, found), default=0), rows.width // 2)

        def make(member: Member) -> Row:
            owner = "the user's: " if member.is_users else "", USER_STYLE
            text = line(((member.subject.name or "").ljust(width), "name"), "  ", owner, member.note.partition("\n")[0])
            return Row(text, target=member.subject, key=member.subject, place=member.place)

        if group.kind == "task":
            add_tasks(rows, environment, self.filter, make)
        for member in listed:
            if self.matches(member.subject.name or "", member.note):
                rows.add(make(member))
        if not found and environment.load_problem and group.kind in NEED_LOADING:
            rows.hint(f"The {GROUPS[group.kind].lower()} are not known until the environment loads.")
        elif not found and group.kind == "case":
            rows.hint(
                f"No cases yet. Open a run and press {key_for('case')} to keep it as one that must pass, or must fail."
            )
        elif not found:
            rows.hint(f"No {GROUPS[group.kind].lower()} yet. Press {key_for('palette')} and choose New {group.kind}.")

    def _add_task(self, rows: Rows, environment: LiveEnvironment, task: Task) -> None:
        place = task_member(environment.name, environment.task_list, task.id).place
        rows.add(Row(line((task.id, "bold"), f"  {task.title}"), line((task.difficulty, "muted")), place=place))
        rows.prose(task.instruction, place=place)
        rows.gap()
        passed, total = self.session.runs.tally(environment.name, task.id)
        record = f"{passed} of {count(total, 'run')} pass" if total else "No runs yet." + self.offer_to_run(environment)
        rows.add(Row(line(("Record    ", "bold"), record)))
        verifier = TreeItem(environment.name, "verifier", task.verifier_id)
        rows.add(Row(line(("Verifier  ", "bold"), (task.verifier_id, "name")), target=verifier))
        facts = {"Tags": tags_text(task)}
        if task.allowed_tools is not None:
            facts["Tools"] = ", ".join(task.allowed_tools) or "none"
        if place and place.line:
            facts["File"] = f"{Path(place.file).name}:{place.line}"
        rows.facts(facts, 10, place)
        if environment.can_run:
            self._add_start(rows, self.session.task_start.get(environment, task.id), place)
        if task.simulated_user:
            add_simulated_user(rows, task.simulated_user, place)
        if task.answer_schema is not None:
            rows.heading("Answer schema")
            rows.json(task.answer_schema)
        if task.params != {}:
            rows.heading("Params", line(UNSEEN))
            rows.json(task.params)

    def _add_start(self, rows: Rows, start: TaskStart | None, place: FileLine | None) -> None:
        if start and start.problem:
            rows.heading("Start")
            add_problem(rows, start.problem)
        elif start and start.lines:
            rows.heading("Start", line(("  what it changes in the base world", "muted")))
            rows.lazily(start.lines, lambda entry: Row(outline_text(entry), place=place))
        else:
            rows.add(Row(line(("Start     ", "bold"), "The base world" if start else ("…", "muted"))))

    def _add_case(self, rows: Rows, environment: LiveEnvironment, result: CaseResult) -> None:
        case, place, (sign, style) = result.case, FileLine(str(result.file)), CASE_SIGNS[result.status]
        if case and (task := environment.tasks.tasks.get(case.task_id)):
            unsaved = UnsavedAttempt(environment.path, task, f"case {result.name}", case.script)
            text = line(
                (task.id, "bold"), f"  {count(len(case.calls), 'call')}  ", ("Enter steps through them", "muted")
            )
            rows.add(Row(text, target=unsaved, place=place))
        if result.bad_call or not result.problem:
            rows.prose(f"{sign} {result.message}", style, place=place)
        if result.problem:
            add_problem(rows, result.problem, indent=0)
        if result.remedy:
            rows.prose(result.remedy, "warn", place=place)
        for change in result.diff:
            rows.prose(change, {"+": "good", "-": "bad"}.get(change[0], "warn"), 2, place=place)
        if result.status == "changed":
            rows.hint("If that is expected, choose Update baselines in the palette.")
        if case and case.reviewed_run:
            rows.add(
                Row(line(("From a review of ", "muted"), (case.reviewed_run, "name")), target=ToRun(case.reviewed_run))
            )
        if case and case.note:
            rows.prose(case.note, "italic", place=place)
        for item in case.script.timeline if case else ():
            if isinstance(item, Said):
                speaker = "agent" if item.role == "assistant" else item.role
                rows.prose(f"{speaker}: {item.text}", "muted", 2, place=place)
            elif isinstance(item, ScriptedCall):
                who, style = "user " if item.actor == "user" else "", speaker_style(item.actor or "agent")
                rows.add(Row(line("  ", (who + item.tool, style), " ", brief_arguments(item.input)), place=place))
            else:
                rows.prose("the user leaves", "muted", 2, place=place)
        if case and as_text(case.output):
            rows.prose(f"“{as_text(case.output)}”", "italic", 2, place=place)

    def _add_tool(self, rows: Rows, tool: ToolInfo) -> None:
        owner = line(("  the user's tool", USER_STYLE), UNSEEN) if tool.actor == "user" else line()
        rows.heading(tool.name, owner, line(("  read-only" if tool.read_only else "", "muted")))
        rows.prose(tool.description)
        schema = tool.input_schema
        for name, part in properties_of(schema, schema).items():
            kinds = [compact(choice) for choice in choices_of(part, schema)] or declared_types(part, schema)
            optional = "" if name in schema.get("required", ()) else "?"
            note = part.get("description", "") if isinstance(part, dict) else ""
            kind = " | ".join(kinds)
            rows.add(Row(line("  ", (name + optional, "name"), "  ", (kind, "literal"), "  ", (note, "muted"))))
        rows.gap()
        _add_definition(rows, tool.file, tool.line)
        rows.heading("Schema")
        rows.json(schema)

    def _add_dataset(self, rows: Rows, dataset: Dataset) -> None:
        if dataset.problem:
            add_problem(rows, dataset.problem, indent=0)
            return
        records = list(children(dataset.value))
        if not records or not all(isinstance(record, dict) for _, record in records):
            rows.json(dataset.value, indent=0)
            return
        keyed = isinstance(dataset.value, dict) and records[0][0] not in records[0][1].values()

        def cells(key: str, record: Json) -> dict[str, str]:
            named = {"(key)": key} if keyed else {}
            return named | {name: "–" if cell is None else one_line(as_text(cell), 80) for name, cell in record.items()}

        widths: dict[str, int] = {}
        for key, record in records[:_ROWS_MEASURED]:
            for name, cell in cells(key, record).items():
                widths[name] = min(_WIDEST_COLUMN, max(widths.get(name, cell_len(name)), cell_len(cell)))

        def laid_out(texts: dict[str, str]) -> str:
            return "  ".join(_fit_width(texts.get(name, ""), width) for name, width in widths.items()).rstrip()

        def make(entry: tuple[str, Json]) -> Row:
            whole = ToValue(dataset.file.name, entry[1])
            return Row(line(laid_out(cells(*entry))), target=whole, place=FileLine(str(dataset.file)))

        rows.unselectable((laid_out({name: name for name in widths}), "bold"))
        rows.lazily([entry for entry in records if not self.filter or self.matches(compact(entry))], make)


def _fit_width(text: str, width: int) -> str:
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def _add_definition(rows: Rows, file: str | None, first: int | None) -> None:
    if file and first and (source := read_source(file)):
        add_source(rows, file, source, first, definition_end(source, first))
