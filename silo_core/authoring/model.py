"""The base model for worlds whose JSON is camelCase."""

from typing import TYPE_CHECKING

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo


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

    if not TYPE_CHECKING:  # Type checkers keep pydantic's signature.

        @classmethod
        def model_construct(cls, _fields_set=None, **values):
            """Make a model without validating the values. Raises TypeError for a name that pydantic would drop.

            Args:
                _fields_set: The names of the fields that count as set. By default, those given.
                values: The fields, by their Python or JSON names.

            Example:
                >>> class Ticket(CamelModel):
                ...     assignee_id: str
                >>> Ticket.model_construct(assigneeId="AGT-001")
                Ticket(assignee_id='AGT-001')
            """
            if cls.model_config.get("extra") == "forbid":
                known = {key for name, field in cls.model_fields.items() for key in (name, *_input_names(field))}
                # A dump holds the computed fields, and pydantic does set private ones from these values.
                known |= {key for name, field in cls.model_computed_fields.items() for key in (name, field.alias)}
                known |= cls.__private_attributes__.keys()
                if unknown := [name for name in values if name not in known]:
                    raise TypeError(f"{cls.__name__} has no field {unknown[0]}. Fix the name, or declare the field.")
            return super().model_construct(_fields_set, **values)


def _input_names(field: FieldInfo) -> list[object]:
    alias = field.validation_alias
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return [field.alias, *(choice.path[0] if isinstance(choice, AliasPath) else choice for choice in choices)]
