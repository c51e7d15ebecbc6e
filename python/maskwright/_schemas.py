"""The JSON Schema of a Python type. `Grammar` calls this for what is not text or a JSON value."""

import os
from collections.abc import Mapping
from typing import Any


def schema_of(described: Any) -> dict[str, Any]:
    """The schema of a Pydantic model, a `TypeAdapter`, or any type that Pydantic can describe."""
    if isinstance(described, Mapping):
        return dict(described)
    if described is None or isinstance(described, (int, float, list, tuple, os.PathLike)):
        kind = type(described).__name__
        raise TypeError(f"expected JSON text, a dict, a bool or a type, not {kind}")

    from pydantic import TypeAdapter

    from maskwright._pydantic import TightSchema

    adapter = described if isinstance(described, TypeAdapter) else TypeAdapter(described)
    return adapter.json_schema(schema_generator=TightSchema)
