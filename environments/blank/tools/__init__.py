"""An agent can call only the tools listed here."""

from silo_core import Tool

from ..state import State

tools: list[Tool[State]] = []
