"""Running mypy over every file of an environment."""

import configparser
import fcntl
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from silo_core.errors import Problem, SiloError
from silo_core.project.layout import project_of
from silo_core.project.templates import MYPY_INI
from silo_core.validation.mirror import PACKAGE, Mirror, write_mirror
from silo_core.validation.report import in_order
from silo_core.workers.fork_server import import_path
from silo_core.workers.worker import Cancelled

_POLL_SECONDS = 0.02
_CONFIG_REMEDY = "Fix the file, or delete it to get strict checking."

# Only the host holds the other end of stdin, so mypy ends when the host does. The alarm is for a mypy that is stuck.
_LAUNCH = """\
import os, signal, threading
signal.alarm(600)
os.nice(10)
threading.Thread(target=lambda: (os.read(0, 1), os._exit(2)), daemon=True).start()
from mypy.__main__ import console_entry
console_entry()
"""

# What strict mypy says of code that uses a module whose names are all Any.
_ECHOES_OF_ANY = ("misc", "no-any-return", "untyped-decorator", "unused-ignore", "valid-type", "var-annotated")


class _Diagnostic(msgspec.Struct):
    file: str
    line: int
    message: str
    severity: str
    code: str | None = None


def typecheck(environment: Path, cancel: threading.Event | None = None) -> list[Problem]:
    """Return mypy's errors, under `.silo/mypy.ini`. Raises Cancelled once `cancel` is set."""
    cancel = cancel or threading.Event()
    config = project_of(environment).path / "mypy.ini"
    try:
        with _workspace(project_of(environment).cache / "mypy", cancel) as (folder, lock):
            mirror = write_mirror(environment, folder / "source")
            if not mirror.originals:
                return mirror.unreadable
            found = _check_config(config)
            if found or not config.exists():
                config = folder / "default.ini"
                config.write_text(MYPY_INI)
            done = _run_mypy(folder, config, lock, cancel)
    except OSError as error:
        return [Problem("typecheck_failed", f"mypy could not run: {SiloError.from_os(error)}")]
    found += mirror.unreadable
    errors = list(_read(done, environment, folder / "source", mirror, config))
    if done.returncode > 1:  # These errors stopped mypy, so the environment's own code was not checked.
        return in_order([*_with_agents_as_warnings(found, environment), *errors])
    return in_order(_with_agents_as_warnings([*found, *errors], environment))


def _with_agents_as_warnings(problems: list[Problem], environment: Path) -> Iterator[Problem]:
    """Turn the errors of each file in `agents/` into one warning, since an agent is no part of the environment."""
    by_agent: dict[str, list[Problem]] = defaultdict(list)
    for problem in in_order(problems):
        if problem.file and Path(problem.file).is_relative_to(environment / "agents"):
            by_agent[problem.file].append(problem)
        else:
            yield problem
    for first, *others in by_agent.values():
        more = f" (and {len(others):,} more in this agent)" if others else ""
        yield replace(first, message=first.message + more, level="warning")


@contextmanager
def _workspace(folder: Path, cancel: threading.Event) -> Iterator[tuple[Path, int]]:
    """Give a folder that nobody else is using, and the lock on it."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context(open(folder / "lock", "w"))
        except OSError:  # A read-only project can still be checked, without a cache.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            lock = stack.enter_context(open(folder / "lock", "w"))
        while not cancel.is_set():
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                cancel.wait(_POLL_SECONDS)
            else:
                yield folder.resolve(), lock.fileno()
                return
        raise Cancelled


def _check_config(config: Path) -> list[Problem]:
    """Report a config file that does not parse. mypy would only warn about it, and then check almost nothing."""
    parser, line = configparser.RawConfigParser(), 1
    try:
        parser.read_string(config.read_text(encoding="utf-8"), config.name)
        if parser.has_section("mypy"):
            return []
        cause = "It has no [mypy] section"
    except FileNotFoundError:
        return []
    except (configparser.Error, UnicodeDecodeError, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1, "")])[0][0]
    return [Problem("mypy_config_invalid", f"{cause}. {_CONFIG_REMEDY}", str(config), line)]


def _run_mypy(folder: Path, config: Path, lock: int, cancel: threading.Event) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-P", "-c", _LAUNCH, "--config-file", str(config), "--cache-dir", str(folder / "cache")]
    command += ["--output=json", "--no-error-summary", "--no-pretty", "--namespace-packages"]
    command += ["--explicit-package-bases", PACKAGE]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(import_path()), "PYTHONIOENCODING": "utf-8"}
    lifeline, held = os.pipe()
    with (
        open(lifeline),
        open(held, "w"),
        subprocess.Popen(
            command,
            stdin=lifeline,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder / "source",
            env=variables,
            pass_fds=[lock],  # The folder stays locked for as long as mypy lives.
            start_new_session=True,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            while not cancel.is_set():
                with suppress(subprocess.TimeoutExpired):
                    output, complaints = process.communicate(timeout=_POLL_SECONDS)
                    return subprocess.CompletedProcess(command, process.returncode, output, complaints)
            raise Cancelled
        finally:
            process.kill()


def _read(
    done: subprocess.CompletedProcess[str], environment: Path, source: Path, mirror: Mirror, config: Path
) -> Iterator[Problem]:
    explained, rest = False, []
    for text in f"{done.stdout}\n{done.stderr}".split("\n"):
        try:
            said = msgspec.json.decode(text, type=_Diagnostic)
        except msgspec.MsgspecError:
            if text.startswith(str(config)):
                explained = True
                cause = re.sub(r"^[:\d ]*(error: )?", "", text.removeprefix(str(config))).rstrip(".")
                if not cause.startswith("note:"):
                    yield Problem("mypy_config_invalid", f"{cause}. {_CONFIG_REMEDY}", str(config), 1)
            elif text.strip():
                rest.append(text)
            continue
        if said.severity != "error":
            continue
        explained = True
        copy = Path(os.path.normpath(source / said.file))
        file = mirror.originals.get(copy, copy)
        # The project's other code is only consulted, unless it stopped mypy.
        is_foreign = not file.is_relative_to(environment) and done.returncode == 1
        if not (is_foreign or (mirror.unreadable and said.code in _ECHOES_OF_ANY)):
            message = said.message.replace(PACKAGE, environment.name) + (f" [{said.code}]" if said.code else "")
            if said.code == "import-untyped" and (module := re.search(r'"(\w+)', said.message)):
                message += f" To use it unchecked, add to .silo/mypy.ini: [mypy-{module[1]}.*] and, on the next line, "
                message += "ignore_missing_imports = True"
            code = "mypy_config_invalid" if file == config else "typecheck"
            yield Problem(code, message, str(file), max(said.line, 1))
    if done.returncode and not explained:
        cause = " ".join(rest[-5:]).replace(PACKAGE, environment.name) or "It gave no reason."
        yield Problem("typecheck_failed", f"mypy stopped with exit code {done.returncode}: {cause}")
