"""The pytest plugin. Every pytest run loads this file, so it imports the rest of Silo only when needed."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pytest

if TYPE_CHECKING:
    from silo_core.api.environment import Environment
    from silo_core.api.silo import Silo
    from silo_core.episode.episode import Episode

_PROJECT = pytest.StashKey[Path]()
_ENVIRONMENTS = pytest.StashKey[dict[Path, "Environment"]]()


class EpisodeMaker(Protocol):
    def __call__(self, task: str, env: str | None = None) -> "Episode": ...


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("silo", "Silo")
    help_text = "Also test the validation, cases and audit of the Silo project at PATH (default: here)."
    group.addoption("--silo", nargs="?", const=".", metavar="PATH", help=help_text)
    group.addoption("--silo-strict", action="store_true", help="Fail an audit for warnings too.")
    parser.addini("silo", "The Silo project to test, relative to this file.")
    parser.addini("silo_strict", "Fail an audit for warnings too.", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    here = config.invocation_params.dir
    arguments = [Path(os.path.abspath(here / one.partition("::")[0])) for one in getattr(config, "args", [])]
    named = [path for path in arguments if ".silo" in path.parts and path.suffix != ".py"]
    project = None
    if (option := config.getoption("silo")) is not None:
        project = config.stash[_PROJECT] = here / os.path.expanduser(option)
    elif setting := config.getini("silo"):
        config.stash[_PROJECT] = (config.inipath.parent if config.inipath else here) / setting
        if config.args_source != pytest.Config.ArgsSource.ARGS:  # If tests are named, run only those.
            project = config.stash[_PROJECT]
    if (project or named) and not config.getoption("help"):
        from silo_core.pytest_plugin.collection import SiloCollectionPlugin

        config.pluginmanager.register(SiloCollectionPlugin(config, project, named, arguments), "silo-collection")


@pytest.fixture
def silo(request: pytest.FixtureRequest) -> "Silo":
    """Return the Silo project given by --silo or the ini option, or else the one that contains the test file."""
    from silo_core.api.silo import Silo

    start = request.config.stash.get(_PROJECT, request.path.parent)
    project = Silo.open(start)
    if not project.path.is_dir():
        pytest.fail(f"There is no .silo folder in {start} or above it. Pass its path with --silo PATH.", pytrace=False)
    return project


@pytest.fixture
def silo_episode(silo: "Silo", pytestconfig: pytest.Config) -> EpisodeMaker:
    """Return a function that starts a new Episode in this process: `silo_episode("TASK-001", env=None)`."""
    from silo_core.errors import SiloError

    opened = pytestconfig.stash.setdefault(_ENVIRONMENTS, {})  # Cached, so that each is loaded only once.

    def start(task: str, env: str | None = None) -> "Episode":
        __tracebackhide__ = True
        try:
            environment = silo.environments.open(env)
            return opened.setdefault(environment.path, environment).episode(task)
        except SiloError as error:
            if error.code == "environment_ambiguous":
                error = SiloError(error.code, error.message.replace("--env", "env="))
            if error.problem.traceback:
                error.add_note(error.problem.traceback)
            raise error.with_traceback(None) from None

    return start
