"""The `silo-tui` command."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from silo_core.cli.shared import exit_with_error, say
from silo_core.errors import SiloError
from silo_core.project.layout import Project
from silo_core.version import __version__
from silo_core.workers.fork_server import shared_fork_server

if TYPE_CHECKING:
    from silo_tui.app import SiloApp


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
    if demo or _show(Project.find(path), run) == "demo":
        from silo_core.live.demo import build_demo

        say("Building the demo, and running its agents…")
        project = build_demo()
        say(f"The demo's files are in {project.environments}")
        _show(project, None, demo=True)
        say(f"To open the demo again: silo-tui {project.path}")


def _show(project: Project, run: str | None, *, demo: bool = False) -> str | None:
    from silo_core.store.index import find_run

    folder = find_run(project, run).path if run else None
    if not (sys.stdin.isatty() and sys.__stderr__ and sys.__stderr__.isatty()):
        raise SiloError("no_terminal", "The workbench needs a terminal. In a script, use the silo command.")
    from silo_tui.app import SiloApp

    app = SiloApp(project, folder, demo=demo)
    try:
        _quit_on_signals(app)
        outcome = app.run()
    finally:
        app.session.close()
    if app.return_code:
        sys.exit(app.return_code)
    return outcome


def _quit_on_signals(app: "SiloApp") -> None:
    """Quit cleanly on SIGTERM and SIGHUP, so that the terminal is restored and a run in progress is stored."""
    import asyncio

    def leave(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second signal kills the process.
        if not os.isatty(0):  # The terminal has gone, and Textual would wait for ever to write to it.
            signal.raise_signal(number)
        try:
            asyncio.get_running_loop().call_soon_threadsafe(app.exit, None, 128 + number)
        except RuntimeError:
            sys.exit(128 + number)

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, leave)


def main() -> None:
    try:
        silo_tui()
    except SiloError as error:
        exit_with_error(error)
    except OSError as error:
        exit_with_error(SiloError.from_os(error))
