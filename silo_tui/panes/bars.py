"""The lines above and below the panes."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.app import RenderResult
from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from silo_core.errors import Problem
from silo_core.live.environment import LiveEnvironment
from silo_core.live.reviews import agreement
from silo_core.live.session import Session
from silo_core.store.crashes import CRASH_TAG
from silo_core.text import count
from silo_tui.keys import key_for
from silo_tui.panes.pane import short_place
from silo_tui.panes.runs import RunsPane
from silo_tui.targets import ToFailures, ToMovedTask
from silo_tui.text import Part, joined, line
from silo_tui.wrapping import preview

_NOTICE_STYLES = {"error": "bad", "warning": "warn", "info": "good"}
_NOTICE_SECONDS = 8
_AGENT_WIDTH = 40


class _Bar(Widget):
    ALLOW_SELECT = False
    auto_links = False

    def text(self) -> Text:
        raise NotImplementedError

    def render(self) -> RenderResult:
        return Content.from_rich_text(self.text(), self.app.console)


def _clickable(text: Text, command: str) -> Text:
    text.stylize(Style.from_meta({"@click": f"screen.command({command!r})"}))
    return text


def _typecheck_status(environment: LiveEnvironment) -> Text:
    if "types" in environment.validating:
        return line(("types …", "muted"))
    if any(finding.code == "typecheck_failed" for finding in environment.findings["types"]):
        return line(("types unchecked", "warn"))
    errors = sum(finding.level == "error" for finding in environment.findings["types"])
    return line(("types ", "muted"), (f"✗{errors}", "bad") if errors else ("✓", "good"))


def _breadcrumbs(crumbs: list[Part]) -> Text:
    text = line((" Silo  ", "bold"), joined(crumbs, " › "))
    text.stylize("name", 0, 5)
    return text


class Header(_Bar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def text(self) -> Text:
        attempt = self._session.selection.attempt
        names = self._session.runs.agent_names
        agent = names.short(attempt.agent, _AGENT_WIDTH) if attempt else ""
        crumbs: list[Part] = [attempt.environment, attempt.task.id, agent] if attempt else []
        left = _breadcrumbs(crumbs)
        # Alarms always show, briefly if the task needs their room. Status parts are dropped until the rest fits.
        parts = self._alarms(brief=False)
        if _breadcrumbs(crumbs[1:]).cell_len + joined(parts).cell_len + 3 > self.size.width:
            parts = self._alarms(brief=True)
        alarms, parts = len(parts), [*parts, *self._status()]
        while len(parts) > max(alarms, 1) and left.cell_len + joined(parts).cell_len + 3 > self.size.width:
            parts.pop()
        right = line(" ", joined(parts[::-1]), " ")
        room = max(0, self.size.width - right.cell_len)
        if attempt and left.cell_len >= room:  # The agent matters more than the environment, which the tree shows.
            spare = room - _breadcrumbs([attempt.task.id]).cell_len - len(" › ") - 1
            left = _breadcrumbs([attempt.task.id, names.short(attempt.agent, min(spare, _AGENT_WIDTH))])
        left.truncate(room, overflow="ellipsis", pad=True)
        return line(left, right)

    def _alarms(self, *, brief: bool) -> list[Part]:
        session = self._session
        parts: list[Part] = []
        if session.selection.asker.busy:
            parts.append(("● the user is replying", "name"))
        stops = f"{key_for('stop')} stops"
        if session.waiting_user:
            parts.append(_clickable(line((f"● your turn, {key_for('play')} replies", "name")), "reply"))
        elif session.launching:
            parts.append(_clickable(line((f"● running, {stops}", "name")), "stop"))
        if session.replays.running:
            done, total = session.replays.progress
            bar = ("█" * (10 * done // max(total, 1))).ljust(10, "·")
            parts.append(_clickable(line((f"● replaying {bar} {done:,}/{total:,}, {stops}", "name")), "stop"))
        if session.judging.running:
            done, total = session.judging.progress
            words = f"● judging {done:,}/{total:,}, {stops}" if total else f"● judging, {stops}"
            parts.append(_clickable(line((words, "name")), "stop"))
        elif unjudged := sum(map(session.count_unjudged, session.environments.values())):
            parts.append(_clickable(line((f"{unjudged:,} unjudged", "warn")), "judge"))
        if any(one.broken for one in session.environments.values()):
            parts.append(_clickable(line(("✗ broken", "bad")), "problems"))
        agreed, reviewed = agreement(session.environments.values(), session.runs)
        if reviewed:
            words = f"{'agrees' if brief else 'agrees with'} {agreed:,}/{reviewed:,}"
            words = f"verifier {words} reviewed runs" if self.size.width >= 120 and not brief else words
            parts.append(_clickable(line((words, "good" if agreed == reviewed else "warn")), "cases"))
        failing: list[str] = [case.status for one in session.environments.values() for case in one.failing_cases]
        for status, style in (("broken", "bad"), ("changed", "warn")):
            if cases := failing.count(status):
                words = f"{cases:,} {status}" if brief else f"{count(cases, 'case')} {status}"
                parts.append(_clickable(line((words, style)), "cases"))
        if flips := len(session.runs.flipped):
            words = f"{flips:,} flipped" if brief else f"{count(flips, 'verdict')} flipped"
            parts.append(_clickable(line((words, "warn")), "flips"))
        if (attempt := session.selection.attempt) and attempt.recording.crashed_after_writing:
            parts.append(_clickable(line((f"! {CRASH_TAG}", "warn")), "problems"))
        return parts

    def _status(self) -> list[Part]:
        session = self._session
        environment = session.selection.environment or next(iter(session.environments.values()), None)
        parts: list[Part] = []
        if environment and environment.is_typescript:
            parts.append(("TypeScript: read-only", "warn"))
        elif environment and (environment.loading or session.runs.regrading):
            parts.append(("loading…" if environment.loading else "re-grading…", "muted"))
        elif environment and environment.saves > 1 and not environment.broken:
            parts.append((f"reloaded in {environment.reload_ms:.0f} ms", "muted"))
        if environment and not (environment.is_typescript or environment.broken):
            parts.append(_clickable(_typecheck_status(environment), "problems"))
        return [*parts, line(("● ", "good"), ("watching", "muted"))]


class Banner(_Bar):
    """Shows the error of a broken save, or else the note that the workbench was opened with."""

    def __init__(self, session: Session, note: str) -> None:
        super().__init__()
        self._session = session
        self._note = note
        self._shown = ""

    def update(self) -> None:
        self.set_class(any(one.broken for one in self._session.environments.values()), "broken")
        self.display = self.has_class("broken") or bool(self._note)
        if (text := self.text().plain) != self._shown:  # A new layout is slow, so skip it if nothing changed.
            self._shown = text
            self.refresh(layout=True)

    def text(self) -> Text:
        for environment in (self._session.selection.environment, *self._session.environments.values()):
            if environment and (problem := environment.broken):
                prefix = f"{environment.name}/" if len(self._session.environments) > 1 else ""
                where = f"✗ {prefix}{short_place(problem)}  "
                return _clickable(line((where, "bold"), problem.message), "problems")
        return line((self._note, "muted"))


class SubsetBar(_Bar):
    """Says what the Runs pane is narrowed to, and which of those runs is open."""

    def __init__(self, runs: RunsPane) -> None:
        super().__init__()
        self._runs = runs

    def update(self) -> None:
        self.display = isinstance(self._runs.subset, ToFailures | ToMovedTask)
        if self.display:
            self.refresh()

    def text(self) -> Text:
        subset, at, total = self._runs.subset, self._runs.position, len(self._runs.shown)
        name = subset.cause if isinstance(subset, ToFailures) else ""
        left = line((f"{subset.task_id}, before and after" if isinstance(subset, ToMovedTask) else name, "bold"))
        right = line(f"  {count(total, 'run')}" if at is None else f"  {at + 1:,} of {total:,}")
        for word, command in (("next", "next-run"), ("previous", "previous-run"), ("back", "back")):
            hint = _clickable(line("  ", (key_for(command), "name"), f" {word}"), command)
            if command == "next-run" or left.cell_len + right.cell_len + hint.cell_len <= self.size.width:
                right = line(right, hint)
        left.truncate(max(1, self.size.width - right.cell_len), overflow="ellipsis", pad=True)
        return line(left, right)


class Instruction(_Bar):
    """The start of the open attempt's instruction. A tall screen has two lines for it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: str | None = None

    def update(self) -> None:
        attempt = self._session.selection.attempt
        if (text := attempt.task.instruction if attempt else "") != self._shown:
            self._shown, self.display = text, bool(text)
            self.refresh()

    def text(self) -> Text:
        label = " Task  "
        words = " ".join((self._shown or "")[:2000].split())
        lines, is_cut = preview(words, self.size.width - len(label) - 2, max(1, self.size.height))
        lines[-1] += "…" if is_cut else ""
        rows = (line((" " * len(label) if at else label, "muted"), (one, "italic")) for at, one in enumerate(lines))
        return _clickable(Text("\n").join(rows), "briefing")


class Footer(_Bar):
    def __init__(self) -> None:
        super().__init__()
        self._hints: Sequence[tuple[str, str, str]] = ()
        self._notice: Text | None = None
        self._timer: Timer | None = None

    def show_notice(self, notice: Problem | None) -> None:
        """Replace the key hints with a notice, until the next command or a timeout. None clears it."""
        if self._timer:
            self._timer.stop()
        if notice or self._notice:
            self._notice = line(" ", (str(notice), _NOTICE_STYLES[notice.level])) if notice else None
            self._timer = self.set_timer(_NOTICE_SECONDS, lambda: self.show_notice(None)) if notice else None
            self.refresh(layout=True)

    def show(self, hints: Sequence[tuple[str, str, str]]) -> None:
        """Set the hints, each a (key, label, command name). The last three are kept at any width."""
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def text(self) -> Text:
        if self._notice:
            return self._notice
        hints = [_clickable(line(" ", (key, "name"), f" {word} "), command) for key, word, command in self._hints]
        while len(hints) > 3 and sum(hint.cell_len for hint in hints) > self.size.width:
            del hints[-4]
        return line(*hints)
