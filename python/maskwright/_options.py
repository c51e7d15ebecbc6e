"""The defaults for JSON that a model is to write, which are tighter than the specification's."""

from collections.abc import Mapping
from typing import Any

_LAYOUT_OPTIONS = {"whitespace", "max_whitespace", "indent", "separators"}


def writing_options(options: Mapping[str, Any], **layout: Any) -> dict[str, Any]:
    """`options` for `Grammar.json_schema`, by default with declared keys only and with `layout`.

    Without a `layout` the default is spaced: only a fixed one lets keys be fast-forwarded.
    """
    given = {name: value for name, value in options.items() if value is not None}
    defaults = (layout or {"whitespace": "spaced"}) if _LAYOUT_OPTIONS.isdisjoint(given) else {}
    return {**options, "extra_keys": "forbid", **defaults, **given}
