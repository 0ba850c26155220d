"""What every test may need: a real project, the real command, and waiting on a condition."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from silo_core import Silo
from silo_core.cli.root import run_and_exit
from silo_core.validation.typecheck import typecheck

CHECKOUT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
PATIENCE = float(os.environ.get("SILO_TEST_PATIENCE", 60))


class Desk:
    """A project on disk with one environment."""

    def __init__(self, root, template="helpdesk", name="desk"):
        self.root = root
        self.silo = Silo.open(root)
        self.env = self.silo.environments.create(name, template=template)
        self.path = self.env.path

    def write(self, name, text):
        """Write a file of the environment."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"))
        return file

    def edit(self, name, old, new):
        file = self.path / name
        text = file.read_text()
        assert old in text
        file.write_text(text.replace(old, new))
        return file

    def agent(self, source, name="scratch"):
        """Write an agent, and give the name to run it by."""
        self.write(f"agents/{name}.py", source)
        return name

    def cli(self, *args, **options):
        """Run the `silo` command in the project.

        It runs in this process, whose fork server is warm already, and an exception that escapes it fails the test.
        Any option of `subprocess.run`, such as `env` or `input`, makes it a process of its own.
        """
        if options:
            return silo(*args, **{"cwd": self.root, **options})
        command = ["silo", *map(str, args)]
        with chdir(self.root), patch.object(sys, "argv", command), CliRunner().isolation() as (stdout, stderr, _):
            with pytest.raises(SystemExit) as ended:
                run_and_exit()
            printed = [stream.getvalue().decode() for stream in (stdout, stderr)]
        return subprocess.CompletedProcess(command, ended.value.code, *printed)

    def json(self, *args):
        done = self.cli(*args, "--json")
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)


def silo(*args, **options):
    """Run the `silo` command as a process of its own."""
    return subprocess.run([BIN / "silo", *map(str, args)], capture_output=True, text=True, timeout=300, **options)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return found


@contextmanager
def locked(folder):
    """Create the folder, and keep other test processes out of it until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def warm_mypy(root):
    """Give the project a mypy cache that has Silo in it, and return its folder. A check is then ten times as fast."""
    own = root / ".silo/cache/mypy/cache"
    if not own.exists():
        shared = _shared_mypy_cache()
        with locked(shared.parent):
            shutil.copytree(shared, own)
    return own


@cache
def _shared_mypy_cache():
    """Bring the cache up to date, once in each process. It is kept from one test session to the next."""
    kept = CHECKOUT / ".pytest_cache/silo"
    with locked(kept), tempfile.TemporaryDirectory() as root:
        desk = Desk(Path(root))
        (kept / "mypy").mkdir(exist_ok=True)
        (link := desk.root / ".silo/cache/mypy/cache").parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(kept / "mypy")
        typecheck(desk.path)
    return kept / "mypy"
