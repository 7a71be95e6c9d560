"""Errors of our own for a wrong keyword or choice, which name the nearest right one."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

from vitrail.core.errors import InputError, KeywordError

Checked = TypeVar("Checked", bound=Callable[..., Any])


def checked_keywords(function: Checked) -> Checked:
    """Make a function, method or class raise `KeywordError` at once for a keyword that it does not take.

    It goes below `@classmethod`, and above `@dataclass`.

    >>> @checked_keywords
    ... def paint(*, colour=True): ...
    >>> paint(color=False)
    Traceback (most recent call last):
    vitrail.core.errors.KeywordError: paint takes no keyword 'color'. Did you mean 'colour'? It takes: colour
    """
    if isinstance(function, type):
        kind: Any = function
        kind.__init__ = _checking(kind.__init__, kind.__name__)
        return function
    return cast(Checked, _checking(function, function.__qualname__.removesuffix(".__init__")))


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless the option `name` has one of these values.

    >>> check_choice("method", "gready", ["greedy", "exact"])
    Traceback (most recent call last):
    vitrail.core.errors.InputError: method is 'gready'. Did you mean 'greedy'? It takes: greedy, exact
    """
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} is {value!r}. {_advice(str(value), choices)}")


def _checking(function: Callable[..., Any], title: str) -> Callable[..., Any]:
    known = [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and name not in ("self", "cls")
    ]

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for keyword in keywords:
            if keyword not in known:
                raise KeywordError(f"{title} takes no keyword {keyword!r}. {_advice(keyword, known)}")
        return function(*arguments, **keywords)

    return checked


def _advice(word: str, known: Collection[str]) -> str:
    guess = "".join(f"Did you mean {near!r}? " for near in difflib.get_close_matches(word, known, n=1))
    return f"{guess}It takes: {', '.join(known) or 'none'}"
