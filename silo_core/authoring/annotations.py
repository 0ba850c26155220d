"""Reads the signatures of users' functions, whose annotations may name types imported under TYPE_CHECKING.

From Python 3.14 such an annotation needs no quotes, and `inspect` raises NameError for it unless told otherwise.
"""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any, ForwardRef, get_args, get_type_hints


def signature_of(function: Callable[..., object], *, follow_wrapped: bool = True) -> inspect.Signature:
    """Return a function's signature, whether or not the names in its annotations are defined."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF)
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def types_of(function: Callable[..., object], names: Iterable[str]) -> dict[str, Any]:
    """Resolve the types of these parameters only. Raises NameError if one of them uses an undefined name."""
    function = inspect.unwrap(function)
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        written = get_annotations(function, format=Format.FORWARDREF)
    else:
        written = inspect.get_annotations(function)
    holder = type("Hints", (), {"__annotations__": {name: written[name] for name in names if name in written}})
    types = get_type_hints(holder, getattr(function, "__globals__", {}), include_extras=True)
    _require_defined(types.values())
    return types


def _require_defined(parts: Iterable[object]) -> None:
    """Raise NameError for an undefined name in `Annotated` metadata, where pydantic would ignore the constraint."""
    for part in parts:
        if sys.version_info >= (3, 14) and isinstance(part, ForwardRef):
            part.evaluate()
        _require_defined(get_args(part))
