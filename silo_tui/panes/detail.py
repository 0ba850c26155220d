"""The tabbed pane."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.style import Style

from silo_core.live.background import Topic
from silo_core.live.problems import all_problems
from silo_core.live.session import Session
from silo_tui.panes.audit import AuditPane
from silo_tui.panes.call import CallPane
from silo_tui.panes.causes import CausesPane
from silo_tui.panes.diff import DiffPane
from silo_tui.panes.pane import Pane
from silo_tui.panes.problems import ProblemsPane
from silo_tui.panes.source import SourcePane
from silo_tui.panes.sweep import SweepPane
from silo_tui.panes.versus import VersusPane
from silo_tui.panes.world import WorldPane
from silo_tui.text import line
from silo_tui.widgets.titled import Titled

RUN_TABS = ("diff", "call", "world")
MANY_RUNS_TABS = ("sweep", "causes", "versus")
_SPLIT_MIN_WIDTH = 110
_MORE = "…"


class Detail(Container, Titled):
    def __init__(self, session: Session, *, id: str) -> None:
        super().__init__(id=id)
        self._session = session
        self.diff = DiffPane(session, id="diff")
        self.source = SourcePane(session, id="source")
        panes = [self.diff, CallPane(session, id="call"), WorldPane(session, id="world")]
        self.audit = AuditPane(session, id="audit")
        panes += [self.source, ProblemsPane(session, id="problems"), self.audit, SweepPane(session, id="sweep")]
        panes += [CausesPane(session, id="causes"), VersusPane(session, id="versus")]
        self.tabs = {str(pane.id): pane for pane in panes}
        self.tab = self.run_tab = "diff"
        for name, pane in self.tabs.items():
            pane.display = name == self.tab

    @property
    def pane(self) -> Pane:
        return self.tabs[self.tab]

    @property
    def tabs_in_use(self) -> list[str]:
        unused = {"audit": self._session.audit.environment is None, "sweep": self._session.sweep.plan is None}
        unused |= {"causes": len(self._session.runs.failing) < 2, "versus": self._session.finding.compared is None}
        return [name for name in self.tabs if name == self.tab or not unused.get(name)]

    def compose(self) -> ComposeResult:
        yield from sorted(self.tabs.values(), key=lambda pane: pane.id == "call")

    def switch(self, tab: str) -> None:
        if tab != self.tab:
            self.tab, self.run_tab = tab, tab if tab in RUN_TABS else self.run_tab
            self._arrange()
        self.retitle()

    def update(self, changed: Topic) -> None:
        for pane in self.tabs.values():
            pane.update(changed)
        self.retitle()

    def on_resize(self) -> None:
        self._arrange()
        self.retitle()

    def _arrange(self) -> None:
        """Show the current tab. On a wide screen, also show Call beside Diff or World."""
        beside = self.size.width >= _SPLIT_MIN_WIDTH and self.tab in ("diff", "world")
        self.set_class(beside, "split")
        shown = {self.tab, "call" if beside else self.tab}
        for name in shown:
            if not self.tabs[name].display:
                self.tabs[name].display = True
                self.tabs[name].rebuild()
        if any(pane.has_focus for pane in self.tabs.values()):
            self.screen.set_focus(self.pane)
        for name, pane in self.tabs.items():
            pane.display = name in shown

    def retitle(self) -> None:
        problems = sum(map(len, all_problems(self._session).values()))
        labels, names, badge = [], self.tabs_in_use, f" {problems}" if problems else ""
        for name in _fitting(names, self.tab, self.size.width - 4 - len(badge), keeps_problems=bool(problems)):
            if name == _MORE:
                labels.append(Content(name).stylize(Style.from_meta({"@click": "screen.command('tab')"})))
                continue
            label = name.capitalize() + (badge if name == "problems" else "")
            colour = "$text-warning" if name == "problems" and problems else "$foreground 65% not bold"
            text = Content.styled(label, "bold underline $text-primary" if name == self.tab else colour)
            labels.append(text.stylize(Style.from_meta({"@click": f"screen.command({name!r})"})))
        separator = " │ " if sum(label.cell_length + 3 for label in labels) <= self.size.width else " "
        caption = f"/{self.pane.filter}" if self.pane.filter else self.pane.caption()
        self.set_titles(Content(separator).join(labels), line(caption).plain)


def _fitting(names: list[str], current: str, room: int, *, keeps_problems: bool) -> list[str]:
    """Return the tabs whose whole names fit, without those furthest from the current one, and a sign if any is cut."""
    at, shown = names.index(current), list(names)
    spare = [name for name in names if name != current and not (keeps_problems and name == "problems")]
    spare.sort(key=lambda name: abs(names.index(name) - at))
    while spare and len(" ".join(shown)) > room:
        shown.remove(spare.pop())
        shown += [] if _MORE in shown else [_MORE]
    return shown
