"""A task can name only the verifiers listed here."""

from silo_core import Verifier

from ..state import State
from .ver_001 import ver_001
from .ver_002 import ver_002

verifiers: list[Verifier[State]] = [
    ver_001,
    ver_002,
]
