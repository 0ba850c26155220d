"""A task can name only the verifiers listed here."""

from silo_core import Verifier

from ..state import State

verifiers: list[Verifier[State]] = []
