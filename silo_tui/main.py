"""The `silo-tui` command."""

import gc
import shutil
import sys
from pathlib import Path

import click

from silo_core.cli.interrupts import resend_lost_interrupts
from silo_core.cli.shared import exit_with_error, say
from silo_core.errors import SiloError
from silo_core.project.layout import Project
from silo_core.version import __version__
from silo_core.workers.fork_server import shared_fork_server
from silo_tui.terminal import TerminalWatch, has_terminal

# Python's default of 700 spends a fifth of each redraw on collecting garbage. At 50,000 the pauses can be seen.
_OBJECTS_BETWEEN_COLLECTIONS = 5_000


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option("--run", metavar="RUN", help="Open this run instead of the newest.")
@click.option("--demo", is_flag=True, help="Open a scratch project with example runs.")
@click.version_option(__version__, prog_name="silo-tui", message="%(prog)s %(version)s")
def silo_tui(path: Path, run: str | None, demo: bool) -> None:
    """The Silo workbench: step through runs, and see verdicts flip as you save.

    PATH is a .silo folder, or any folder of its project.
    """
    if path.is_file() or not (path.exists() or (path.name == ".silo" and path.parent.is_dir())):
        raise SiloError("project_not_found", "There is no such folder. Give a project, or pass --demo.", path)
    shared_fork_server()  # It warms up while Textual is imported.
    with TerminalWatch() as terminal:
        if demo or _show(Project.find(path), run, terminal) == "demo":
            from silo_core.live.demo import build_demo

            say("Building the demo, and running its agents…")
            with terminal.postponed:
                project = build_demo()
                # Without a terminal, nobody can be told where the folder is.
                terminal.cleanup.callback(shutil.rmtree, project.root, ignore_errors=True)
            say(f"The demo's files are in {project.environments}")
            _show(project, None, terminal, demo=True)
            say(f"To open the demo again: silo-tui {project.path}")


def _show(project: Project, run: str | None, terminal: TerminalWatch, *, demo: bool = False) -> str | None:
    from silo_core.store.index import find_run

    folder = find_run(project, run).path if run else None
    if not has_terminal():
        raise SiloError("no_terminal", "The workbench needs a terminal. In a script, use the silo command.")
    gc.disable()  # What is imported lives to the end, so the collector need never look at it.
    from silo_core.live.settings import settings_file
    from silo_tui.app import SiloApp
    from silo_tui.editor import hang_up_editor

    gc.freeze()
    gc.enable()
    with terminal.postponed:
        app = SiloApp(project, folder, demo=demo, settings_file=settings_file())
        terminal.cleanup.callback(app.session.close)
        terminal.cleanup.callback(hang_up_editor)
    try:
        terminal.quit = app.exit_on_signal
        outcome = app.run()
    finally:
        app.session.close()
    if app.return_code:
        sys.exit(app.return_code)
    return outcome


def main() -> None:
    resend_lost_interrupts()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        silo_tui()
    except SiloError as error:
        exit_with_error(error)
    except OSError as error:
        exit_with_error(SiloError.from_os(error))
