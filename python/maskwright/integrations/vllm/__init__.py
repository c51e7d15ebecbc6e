"""The vLLM plugin: `vllm serve MODEL --structured-outputs-config.backend=maskwright`.

These are its entry points. vLLM calls them in every process, whichever backend is selected.
"""

import sys

from maskwright.integrations.vllm import _hooks


def register() -> None:
    """Makes Maskwright selectable, as a backend and as a speculative method."""
    _hooks.install()


def register_name() -> None:
    """Lets `LLM(...)` name the backend, though it builds that config before it calls `register`.

    This is listed as a platform plugin, as those alone load while vLLM is being imported. It
    returns None, so it offers no platform.
    """
    # If vLLM's configs are not being imported yet, that would start to look for the platform again.
    if "vllm.config.utils" in sys.modules:
        _hooks.admit_name()
