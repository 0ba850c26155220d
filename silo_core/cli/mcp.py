"""`silo mcp`."""

import os
import signal
import threading
from pathlib import Path

import click
from msgspec import UNSET

from silo_core.cli.agent_options import limit_options, user_options
from silo_core.cli.completion import task_ids
from silo_core.cli.shared import env_option, json_option
from silo_core.project.layout import Project
from silo_core.project.models import ModelOptions, options_for, require_extra
from silo_core.runner.hosting import HostedRun
from silo_core.store.events import Config


@click.command()
@env_option
@click.option("--task", required=True, metavar="ID", shell_complete=task_ids, help="The task to serve.")
@click.option("--project", type=click.Path(path_type=Path), default=".", help="The project's folder. Default: here.")
@limit_options(timeout_ms=3_600_000)
@user_options
@json_option
def mcp(
    env: str | None,
    task: str,
    project: Path,
    max_tool_calls: int,
    timeout_ms: int,
    user: str | None,
    user_model: ModelOptions,
    as_json: bool,
) -> None:
    """Serve one episode to an MCP client over stdio, and store it as a run.

    Put this command in the client's configuration. The grade is shown in the workbench. The client cannot learn it
    from the output or the exit code.

    \b
    Example:
      silo mcp --project /path/to/project --task TASK-001
    """
    require_extra("mcp", "mcp")
    config = Config(max_tool_calls, timeout_ms, "mcp", user=user or UNSET, user_model=options_for(user, user_model))
    hosted = HostedRun(Project.find(project).environment(env), task, config)
    from silo_core.api.mcp_server import serve

    def finish_and_exit() -> None:
        hosted.finish()
        os._exit(0)  # The SDK's reader is blocked on stdin, and nothing else would end it.

    for number in (signal.SIGTERM, signal.SIGINT):  # Some clients disconnect this way.
        signal.signal(number, lambda *_: threading.Thread(target=finish_and_exit).start())
    serve(hosted)
    hosted.raise_failure()
