"""Opening a file in the user's editor."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from silo_core.errors import Problem
from silo_tui.widgets.rows import FileLine

_GOTO_FLAG_EDITORS = ("code", "code-insiders", "codium", "cursor", "windsurf")
_COLON_EDITORS = ("subl", "zed", "hx", "helix")
_LINE_FLAG_EDITORS = ("pycharm", "charm", "idea", "kate")

_open_editors: set[subprocess.Popen[bytes]] = set()


def editor_command(editor: list[str], place: FileLine) -> list[str]:
    name = Path(editor[0]).name
    if place.line is None:
        return [*editor, place.file]
    if name in _GOTO_FLAG_EDITORS + _COLON_EDITORS:
        return [*editor, *(["--goto"] if name in _GOTO_FLAG_EDITORS else []), f"{place.file}:{place.line}"]
    return [*editor, *(["--line", str(place.line)] if name in _LINE_FLAG_EDITORS else [f"+{place.line}"]), place.file]


def hang_up_editor() -> None:
    """Tell an open editor that the terminal has gone, so that it can save its recovery file and exit."""
    for editor in list(_open_editors):
        editor.send_signal(signal.SIGHUP)


def _run(command: list[str]) -> None:
    _open_editors.add(editor := subprocess.Popen(command))
    try:
        editor.wait()
    finally:
        editor.kill()  # It is still running only if the wait was interrupted.
        _open_editors.remove(editor)


def open_in_editor(app: App[Any], place: FileLine) -> Problem | None:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR") or shutil.which("nano") or shutil.which("vi") or ""
    try:
        editor = shlex.split(named)
    except ValueError:
        editor = []
    remedy = "Set $EDITOR to your editor's command, and start the workbench again."
    if not editor or shutil.which(editor[0]) is None:
        return Problem("editor_not_found", f'The editor "{named}" was not found. {remedy}')
    try:
        with app.suspend():
            try:  # Inside the block, because suspend() does not restore the terminal if the block raises.
                _run(editor_command(editor, place))
            except (OSError, KeyboardInterrupt) as error:
                return Problem("editor_failed", f"The editor did not run: {error!r}. {remedy}")
    except SuspendNotSupported:
        return Problem("editor_failed", "This terminal cannot be handed to an editor.", place.file, place.line)
    return None
