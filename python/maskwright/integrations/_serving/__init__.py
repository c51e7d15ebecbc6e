"""What the plugins for vLLM and SGLang share. Nothing here imports either server."""

from maskwright.integrations._serving.constraint import (
    Constraint,
    allow_only,
    fill_rows,
    prepare_encoder,
)
from maskwright.integrations._serving.patching import replace, wrap
from maskwright.integrations._serving.settings import NAME, Settings, is_on, replaces_xgrammar
from maskwright.integrations._serving.sources import Source

__all__ = [
    "NAME",
    "Constraint",
    "Settings",
    "Source",
    "allow_only",
    "fill_rows",
    "is_on",
    "prepare_encoder",
    "replace",
    "replaces_xgrammar",
    "wrap",
]
