"""`silo serve`."""

import contextlib
import ipaddress
import resource
import signal
import socket
import sys
from pathlib import Path

import click
from msgspec import UNSET

from silo_core.cli.agent_options import max_calls_option, user_options
from silo_core.cli.shared import env_option, json_option, print_json, say, warn
from silo_core.errors import Problem, SiloError
from silo_core.project.layout import Project
from silo_core.project.models import ModelOptions, options_for, require_extra
from silo_core.store.events import Config

_DAY_MS = 86_400_000


@click.command()
@env_option
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--save", is_flag=True, help="Store each episode as a run.")
@click.option("--max-episodes", type=click.IntRange(min=1), default=256, show_default=True, help="Open at once.")
@click.option(
    "--idle-seconds",
    type=click.FloatRange(min=0, min_open=True),
    default=600,
    show_default=True,
    help="End an episode after this long without a call.",
)
@max_calls_option
@user_options
@json_option
def serve(
    env: str | None,
    port: int,
    host: str,
    save: bool,
    max_episodes: int,
    idle_seconds: float,
    max_tool_calls: int,
    user: str | None,
    user_model: ModelOptions,
    as_json: bool,
) -> None:
    """Serve the environment to OpenEnv clients, until Ctrl+C. There is no authentication.

    A client starts an episode with reset(task_id=...), calls tools, and gets its reward from submit_answer.

    \b
    Example:
      silo serve --port 8000 --save
    """
    from silo_core.runner.serving import EpisodeHost, Limits

    environment = Project.find(Path()).environment(env)
    require_extra("openenv", "openenv")
    config = Config(max_tool_calls, _DAY_MS, "openenv", user=user or UNSET, user_model=options_for(user, user_model))
    with contextlib.suppress(ValueError, OSError):  # Each episode keeps a few files open.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with _bind(host, port) as listener:
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        warn(exposure_warnings(address))
        episodes = EpisodeHost(environment, config, Limits(max_episodes, idle_seconds), save, lambda one: warn([one]))
        # OpenEnv imports Gradio if it can, for a web page that is not served here. That would take seconds.
        sys.modules.setdefault("gradio", None)  # type: ignore[arg-type]
        from silo_core.api import openenv_server

        def announce() -> None:
            if as_json:
                print_json({"url": url, "environment": environment.name, "maxEpisodes": max_episodes})
            else:
                say(f"Serving {environment.name} at {url}, up to {max_episodes:,} episodes at once. Ctrl+C stops it.")
            sys.stdout.flush()

        for number in (signal.SIGINT, signal.SIGTERM):  # Once it has stopped, uvicorn raises the signal again.
            signal.signal(number, lambda *_: None)
        openenv_server.serve(episodes, listener, announce)


def exposure_warnings(address: str) -> list[Problem]:
    """Return a warning unless only this machine can reach the IP address."""
    if ipaddress.ip_address(address).is_loopback:
        return []
    message = f"There is no authentication, and {address} is not loopback: whoever can reach it can run your tools."
    return [Problem("not_loopback", f"{message} Keep it behind a firewall, or leave --host out.", level="warning")]


def _bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)  # asyncio sets TCP_NODELAY only if the protocol is given.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        message = f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host."
        raise SiloError("cannot_listen", message) from None
    return listener
