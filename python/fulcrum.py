"""Marks for the fulcrum profiler. Outside it they do nothing.

`region`, `progress` and `latency` work as context managers and as decorators, with or without a name:

    with fulcrum.region("parse"): ...

    @fulcrum.progress
    def step(): ...
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import itertools
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

__all__ = ["annotate", "counter", "latency", "mark", "progress", "region", "visit"]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# As in fulcrum.h.
_PUSH, _POP, _INTEGER, _REAL, _TEXT, _COUNTER, _MARK = range(7)


def _look_up(symbol: str, result: Any, *parameters: Any) -> Any:
    # The GIL is kept, so that a mark never changes which thread runs.
    try:
        return ctypes.PYFUNCTYPE(result, *parameters)((symbol, ctypes.PyDLL(None)))
    except AttributeError:
        return None


_find_point = _look_up("fulcrum_progress_point_v1", ctypes.c_void_p, ctypes.c_char_p)
_visit = _look_up("fulcrum_progress_visit_v1", None, ctypes.c_void_p)
_request = _look_up("fulcrum_progress_request_v1", None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
_find_notes = _look_up("fulcrum_trace_notes_v1", ctypes.c_void_p)
_notes_address = _find_notes() if _find_notes else None
_note = _notes_address and ctypes.PYFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)(_notes_address)
_request_numbers = itertools.count()


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


@functools.lru_cache(maxsize=256)
def _point(name: str) -> int | None:
    found: int | None = _find_point(_encode(name)) if _find_point else None
    return found


class _Scope:
    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def _fresh(self) -> _Scope:
        return type(self)(self._name)

    def __call__(self, function: _Function) -> _Function:
        # Such a call returns at once, and its work is done later.
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{function.__qualname__} is a generator. Mark the code that consumes it.")

        def call(*arguments: Any, **named: Any) -> Any:
            with self._fresh():
                return function(*arguments, **named)

        async def call_and_wait(*arguments: Any, **named: Any) -> Any:
            with self._fresh():
                return await function(*arguments, **named)

        wrapper = functools.wraps(function)(call_and_wait if inspect.iscoroutinefunction(function) else call)
        return cast(_Function, wrapper) if _find_point else function


class _Region(_Scope):
    def __enter__(self) -> None:
        if _note:
            _note(_PUSH, _encode(self._name), None)

    def __exit__(self, *error: object) -> None:
        if _note:
            _note(_POP, _encode(self._name), None)


class _Progress(_Scope):
    def __exit__(self, *error: object) -> None:
        visit(self._name)


class _Latency(_Scope):
    def __enter__(self) -> None:
        self._id = ctypes.c_uint64(os.getpid() << 40 | next(_request_numbers))
        if point := _point(self._name):
            _request(point, 0, ctypes.byref(self._id))

    def __exit__(self, *error: object) -> None:
        if point := _point(self._name):
            _request(point, 1, ctypes.byref(self._id))


class _Maker:
    def __init__(self, kind: type[_Scope], purpose: str) -> None:
        self._kind = kind
        self.__doc__ = purpose

    @overload
    def __call__(self, subject: str) -> _Scope: ...

    @overload
    def __call__(self, subject: _Function) -> _Function: ...

    def __call__(self, subject: Any) -> Any:
        return self._kind(subject) if isinstance(subject, str) else self._kind(subject.__qualname__)(subject)


region = _Maker(_Region, "A region of this thread, for `fulcrum trace` and `fulcrum causal --region`.")
progress = _Maker(_Progress, "A unit of work, which `fulcrum causal` counts as it ends.")
latency = _Maker(_Latency, "A request, whose length `fulcrum causal` predicts.")


def visit(name: str) -> None:
    """Counts one unit of work."""
    if point := _point(name):
        _visit(point)


def mark(name: str) -> None:
    """A moment in a trace."""
    if _note:
        _note(_MARK, _encode(name), None)


def counter(name: str, value: float) -> None:
    """The value that something has now."""
    if _note:
        _note(_COUNTER, _encode(name), ctypes.byref(ctypes.c_double(value)))


def annotate(name: str, value: float | str) -> None:
    """A value for the innermost region."""
    if not _note:
        return
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        _note(_INTEGER, _encode(name), ctypes.byref(ctypes.c_int64(value)))
    elif isinstance(value, float):
        _note(_REAL, _encode(name), ctypes.byref(ctypes.c_double(value)))
    else:
        _note(_TEXT, _encode(name), _encode(str(value)))
