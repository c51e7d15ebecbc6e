"""Wraps a server's private methods, once they are seen to be as expected."""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any


def wrap(target: str, wrapper: Callable[..., Any]) -> None:
    """Makes `module:Class.method` call `wrapper(stock, self, ...)`. A second time changes nothing.

    Raises `TypeError` unless the method's parameters, after `self`, are named as the wrapper's.
    """
    path, _, name = target.rpartition(".")
    owner = pkgutil.resolve_name(path)
    stock = getattr(owner, name)
    if getattr(stock, "maskwright_wrapper", None) is wrapper:
        return
    found, expected = _parameters(stock)[1:], _parameters(wrapper)[2:]
    if found != expected:
        raise TypeError(f"{owner.__name__}.{name} takes {found}, not {expected}")

    @functools.wraps(stock)
    def method(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(stock, *arguments, **keywords)

    vars(method)["maskwright_wrapper"] = wrapper
    setattr(owner, name, method)


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)
