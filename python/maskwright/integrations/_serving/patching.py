"""Wraps or replaces a server's private methods, once they are seen to be as expected."""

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
    _check(f"{owner.__name__}.{name}", _parameters(stock)[1:], _parameters(wrapper)[2:])

    @functools.wraps(stock)
    def method(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(stock, *arguments, **keywords)

    vars(method)["maskwright_wrapper"] = wrapper
    setattr(owner, name, method)


def replace(instance: object, name: str, method: Callable[..., Any]) -> None:
    """Puts `method` in place of one object's own. Their parameters must be named alike."""
    found = _parameters(getattr(instance, name))
    _check(f"{type(instance).__name__}.{name}", found, _parameters(method))
    setattr(instance, name, method)


def _check(name: str, found: list[str], expected: list[str]) -> None:
    if found != expected:
        raise TypeError(f"{name} takes {found}, not {expected}")


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)
