"""Options of the commands that run agents."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from silo_core.project.layout import Project
from silo_core.project.models import ModelOptions, is_model
from silo_core.store.events import Config

Callback = Callable[..., Any]

AGENT_HELP = (
    "path.py, path.py:name, a name in the environment's agents/, a case file, openai:MODEL, anthropic:MODEL, idle."
)
_USER_HELP = "Who plays a task's user: script (the default), openai:MODEL, anthropic:MODEL, path.py or path.py:name."

max_calls_option = click.option(
    "--max-tool-calls", type=click.IntRange(min=0), default=Config().max_tool_calls, show_default=True
)


def from_project_root(agent: str, root: Path) -> str:
    """If `agent` is a relative file path, make it relative to the project root. Otherwise return it unchanged."""
    file = agent if os.path.isfile(agent) else agent.rpartition(":")[0]
    if not os.path.isfile(file) or Path.cwd() == root or Path(file).is_absolute():
        return agent
    return os.path.relpath(file, root) + agent.removeprefix(file)


def limit_options(timeout_ms: int = Config().timeout_ms) -> Callable[[Callback], Callback]:
    """Return a decorator that adds --max-tool-calls and --timeout-ms."""
    time = click.option("--timeout-ms", type=click.IntRange(min=1), default=timeout_ms, show_default=True)
    return lambda callback: max_calls_option(time(callback))


def model_options(callback: Callback) -> Callback:
    """Add the model options to a command, and pass them to it as one `model` argument."""

    @click.option("--base-url", metavar="URL", help="For a model: another server with the same API.")
    @click.option("--temperature", type=click.FloatRange(min=0), metavar="T", help="For a model: sampling temperature.")
    @click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="For a model: the limit on each reply.")
    @click.option(
        "--max-retries",
        type=click.IntRange(min=0),
        default=ModelOptions().max_retries,
        metavar="N",
        show_default=True,
        help="For a model: retries after a rate limit or an outage.",
    )
    @wraps(callback)
    def wrapper(**options: Any) -> Any:
        model = ModelOptions(**{name: options.pop(name) for name in ModelOptions.__struct_fields__})
        return callback(**options, model=model)

    return wrapper


def user_options(callback: Callback) -> Callback:
    """Add --user and --user-base-url to a command, and pass them to it as `user` and `user_model`."""

    @click.option("--user", metavar="U", help=_USER_HELP)
    @click.option("--user-base-url", metavar="URL", help="For a model as the user: another server with the same API.")
    @wraps(callback)
    def wrapper(user: str | None, user_base_url: str | None, **options: Any) -> Any:
        if user_base_url is not None and not is_model(user or ""):
            raise click.UsageError("--user-base-url needs --user openai:MODEL or --user anthropic:MODEL.")
        user = user and from_project_root(user, Project.find(options.get("project", Path())).root)
        retries = options.get("model", ModelOptions()).max_retries
        return callback(**options, user=user, user_model=ModelOptions(base_url=user_base_url, max_retries=retries))

    return wrapper
