"""The world's type, and the helpers that tools and verifiers share. Write this first.

For example:

    from silo_core import CamelModel, Table

    class Order(CamelModel):
        id: str
        total_cents: int

    class State(CamelModel):
        orders: Table[Order]
"""

from typing import Any

State = dict[str, Any]
