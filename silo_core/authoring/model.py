"""The base model for worlds whose JSON is camelCase."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class CamelModel(BaseModel):
    """A pydantic model whose fields are snake_case in Python and camelCase in JSON. It rejects unknown keys.

    Example:
        >>> class Ticket(CamelModel):
        ...     assignee_id: str
        >>> Ticket(assignee_id="AGT-001").model_dump()
        {'assigneeId': 'AGT-001'}
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        validate_by_alias=True,
        serialize_by_alias=True,
        extra="forbid",
    )
