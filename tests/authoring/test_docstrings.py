"""Everything in a tool's docstring reaches the agent, in the description or in the schema."""

import pytest

from silo_core import tool

REST = "Never move an urgent one.\n\nNote:\n    It is final.\n\nExample:\n    >>> move('A')\n\n\n    Done: yes"
NUMPY_REST = "Never move an urgent one.\n\nWarning: it is final.\n\nReturns\n-------\nto : str\n    Where it went."
FIELDS = ":returns: Where it went.\n:raises ToolError: If shut.\n\n.. note:: It is final."


def described(docstring):
    def move(state, ticket_id: str, to: str): ...

    move.__doc__ = docstring
    made = tool(camel_case=True)(move)
    return made.description, [part.get("description") for part in made.input_schema["properties"].values()]


@pytest.mark.parametrize(
    ("entries", "rest"),
    [
        (
            "Args:\n    state: The world.\n    ticket_id: Such as:\n        T-1.\n    to (str): A queue (any): yes.",
            REST,
        ),
        ("Args:\n  ticketId:\n    Such as:\n\n    T-1.\n\nKeyword Args:\n  to: A queue (any): yes.", REST),
        ("Args:\nticket_id: Such as: T-1.\nto: A queue (any): yes.", REST),
        ("Parameters\n----------\nticket_id : str\n    Such as:\n    T-1.\nto\n    A queue (any): yes.", NUMPY_REST),
        (":param ticket_id: Such as:\n    T-1.\n:type ticket_id: str\n:param str to: A queue (any): yes.", FIELDS),
        ("@param ticket_id: Such as: T-1.\n@param to: A queue (any): yes.", "@return: Where it went."),
    ],
)
def test_only_the_argument_entries_leave_the_description(entries, rest):
    notes = ["Such as: T-1.", "A queue (any): yes."]
    assert described(f"Move it.\n\n{entries}\n\n{rest}") == (f"Move it.\n\n{rest}", notes)
    assert described(f"Move it.\n\n{entries}") == ("Move it.", notes)


def test_what_describes_no_parameter_stays_where_it_was():
    text = "Move it.\n\nArgs:\n    queue: Renamed.\n    to: A queue.\n    Ask first.\nReturns:\n    to: The queue."
    assert described(text) == (text.replace("    to: A queue.\n", ""), [None, "A queue."])


def test_one_entry_may_describe_several_arguments():
    assert described("Move.\n\nParameters\n---\nticket_id, to : str\n    An id.") == ("Move.", ["An id.", "An id."])


def test_a_heading_stays_above_entries_that_are_not_understood():
    @tool
    def book(state, room: str):
        """Book a room.

        Args:
            room - Its number.
        """

    assert book.description.endswith("Args:\n    room - Its number.")
