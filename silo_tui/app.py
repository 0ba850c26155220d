"""The application: a session, a theme, and the workbench screen."""

import os
import sys
from pathlib import Path

from textual.app import App
from textual.screen import Screen

from silo_core.live.session import Session
from silo_core.project.layout import Project
from silo_tui import themes
from silo_tui.commands import COMMANDS
from silo_tui.workbench import Workbench


class SiloApp(App[str]):
    """Exits with "demo" when the user asks for the demo in place of this project."""

    TITLE = "Silo"
    CSS_PATH = "silo.tcss"
    ENABLE_COMMAND_PALETTE = False  # Textual's own reads its entries as markup, and ours hold users' text.

    def __init__(self, project: Project, run: Path | None = None, *, demo: bool = False) -> None:
        super().__init__()
        sys.setswitchinterval(0.001)  # By default, a background thread waits 5 ms for the GIL after each read.
        self.session = Session(project)
        self.session.start(run)
        self._note = f"Demo: edit and save any file in {project.environments}" if demo else ""
        self.animation_level = "none"
        for theme in themes.THEMES:
            self.register_theme(theme)
        wanted = os.environ.get("TEXTUAL_THEME")
        self.theme = wanted if wanted in self.available_themes else themes.THEMES[0].name
        # Textual took the name from TEXTUAL_THEME before ours were registered, so it may see no change above.
        self.mutate_reactive(App.theme)

    def get_default_screen(self) -> Screen[None]:
        self.workbench = Workbench(self.session, COMMANDS, self._note)
        return self.workbench

    def get_css_variables(self) -> dict[str, str]:
        # Textual calls this on every theme change, before it draws in the new theme.
        variables = super().get_css_variables()
        self.console.push_theme(themes.named_styles(variables))
        return variables

    def on_unmount(self) -> None:
        self.session.close()
