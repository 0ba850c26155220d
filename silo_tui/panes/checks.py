"""Why the run got its grade."""

from collections.abc import Iterator

from rich.text import Text

from silo_core.live.background import Topic
from silo_core.live.open_attempt import Focus
from silo_core.runner.wording import early_end
from silo_core.views.checks import CheckChange, Key, compare_checks, keyed
from silo_tui.panes.pane import Pane, add_problem
from silo_tui.targets import ToCause
from silo_tui.text import Part, joined, line, tick, word
from silo_tui.widgets.rows import Place, Row, Rows, wrap

_DETAIL_LINES = 6


class ChecksPane(Pane):
    TOPICS = Topic.GRADE | Topic.STEP | Topic.TRACE | Topic.ENVIRONMENTS
    MARKS_AT_REST = False

    def title(self) -> Text:
        focus, environment = self.session.focus, self.session.environment
        if focus is None or (grade := focus.grade) is None:
            return line("Checks")
        verdict, recorded = line(word(grade.verdict)), focus.recorded
        if recorded and recorded.verdict != grade.verdict:
            verdict = line(word(recorded.verdict), " → ", verdict)
        reward = f"{grade.reward:.2f}"
        if recorded and recorded.reward != grade.reward and self.text_width > 50:
            reward = f"{recorded.reward:.2f} → {reward}"
        note: Part = ""
        if environment and environment.broken:
            note = ("stale", "warn")
        elif focus.running or focus.playing:
            note = ("so far", "muted")
        elif focus.today is None and (environment is None or environment.is_typescript or focus.obstacle):
            note = ("as recorded", "muted")
        ended = early_end(focus.run.termination_reason) if focus.run else ""
        return joined(["Checks", verdict, reward, (ended, "warn"), note])

    def build(self, rows: Rows) -> int | None:
        focus, environment = self.session.focus, self.session.environment
        self.set_class(bool(environment and environment.broken), "stale")
        if focus is None:
            rows.hint("A run's checks appear here, and are graded again on every save.")
            return None
        if focus.obstacle:
            rows.prose(f"Cannot be re-graded. {focus.obstacle.message} R replays it in today's world.", "warn")
        if (grade := focus.grade) is None:
            return None
        if grade.problem:
            add_problem(rows, grade.problem, indent=0)
        changes = [one for one in compare_checks(focus.recorded, grade) if self.matches(one.check.label)]
        # Where there is no room for every detail, the checks that failed or changed come first.
        roomy = 2 * len(changes) <= self.content_size.height
        for change in changes if roomy else sorted(changes, key=lambda one: one.check.passed and one.status == "same"):
            self._add_check(rows, focus, change, roomy)
        if printed := (focus.timeline.grades.get(focus.step) or grade).printed:
            rows.heading("Printed by the verifier")
            rows.prose(printed, "muted", 2)
        if environment and environment.is_typescript:
            rows.hint("This environment is TypeScript, so it cannot be re-graded.")
        elif environment is None and self.session.surveyed:
            rows.hint(f'This project has no environment "{focus.environment}" to re-grade with.')
        return None

    def point_at_failure(self) -> None:
        """Coming to this pane, the first thing wanted is the first failed check."""
        grade = self.session.focus.grade if self.session.focus else None
        failed = [key for key, check in keyed(grade).items() if not check.passed]
        if failed and not (self.current and self.current.key in failed):
            self.show(self.rows, self.rows.index_of(failed[0]), reveal=True)

    def on_focus(self) -> None:
        self.point_at_failure()

    def _add_check(self, rows: Rows, focus: Focus, change: CheckChange, roomy: bool) -> None:
        check, key = change.check, change.key
        if change.status == "gone":
            rows.add(Row(line(("– ", "muted"), (check.label, "muted strike")), line(("gone", "warn")), key=key))
            return
        history = _history(focus, key, max(5, rows.width // 5)) if focus.today and focus.last else line()
        target = ToCause(key) if focus.today else None
        row = Row(line(tick(check.passed), " ", check.label), history, target, key, self._verifier_place(focus))
        row.copy = f"{check.label}: {check.detail}"
        rows.add(row)
        if not roomy and check.passed and change.status == "same":
            return
        beside_history = rows.width - 3 - history.cell_len
        style = "muted" if change.status == "same" else "warn"
        notes = " · ".join(filter(None, _notes(focus, change)))
        below = [Row(line("  ", (words, style))) for words in wrap(notes, beside_history)[:_DETAIL_LINES] if notes]
        if len(check.label) > beside_history:  # The label gets the whole line, and the history goes beneath.
            first, *rest = wrap(check.label, rows.width - 2)
            row.text, row.right = line(tick(check.passed), " ", first), None
            below = below or [Row(line())]
            below[0].right = history
            below = [*(Row(line("  ", words)) for words in rest), *below]
        then = keyed(focus.timeline.grades.get(focus.step)).get(key)
        if roomy and then and then != check:
            below.append(
                Row(line((f"  at step {focus.step} ", "muted"), tick(then.passed), (f" {then.detail}", "muted")))
            )
        for extra in below:
            extra.selectable = False
            rows.add(extra)

    def _verifier_place(self, focus: Focus) -> Place | None:
        environment = self.session.environment
        task = environment.tasks.tasks.get(focus.task.id, focus.task) if environment else focus.task
        found = (one for one in (environment.verifiers if environment else ()) if one.id == task.verifier_id)
        return next((Place(one.file, one.line) for one in found if one.file), None)


def _notes(focus: Focus, change: CheckChange) -> Iterator[str]:
    check, was = change.check, change.was
    if change.status == "new":
        yield "new"
    elif change.status == "changed" and was:
        yield "was " + (
            tick(was.passed)[0] if was.passed != check.passed else "required" if was.required else "optional"
        )
    yield "" if check.required else "optional"
    yield check.detail
    yield focus.timeline.story(change.key, focus.last)


def _history(focus: Focus, key: Key, room: int) -> Text:
    """A mark for each step, or in a long run, for the last step of each stretch. The step on screen stands out."""
    marks = focus.timeline.marks(key, focus.last)
    cells = min(room, len(marks))
    text = line()
    for cell in range(cells):
        start, stop = cell * len(marks) // cells, (cell + 1) * len(marks) // cells
        here = start <= focus.step < stop
        sign, style = tick(marks[focus.step if here else stop - 1])
        text.append(sign, style)
        if here:
            text.stylize("reverse", cell, cell + 1)
    return text
