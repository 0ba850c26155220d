"""A task can name only the verifiers listed here."""

from silo_core import Verifier

from ..state import State
from .by_the_policy import by_the_policy

verifiers: list[Verifier[State]] = [
    by_the_policy,
]
