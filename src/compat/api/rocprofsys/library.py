"""The C user library, and what the decorators have in common."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

PREFIX = Path(__file__).parent.name
COMMAND = "rocprof-sys" if PREFIX == "rocprofsys" else PREFIX
FOLDER = Path(__file__).resolve().parents[2]

_NO_BINDING = 1
# The GIL is kept, so that a mark never changes which thread runs.
_library = ctypes.PyDLL(str(FOLDER / f"lib{COMMAND}-user.so"))
# Looked up now, so that no trace shows it being done.
_functions = {
    name: getattr(_library, f"{PREFIX}_user_{name}")
    for name in ("start_trace", "stop_trace", "start_thread_trace", "stop_thread_trace", "push_region", "pop_region")
}

# What fulcrum.h calls, and the numbers that it has for these two notes. It is there only in a trace.
_HIDE_CALLS, _SHOW_CALLS = 13, 14
_find_notes = getattr(ctypes.PyDLL(None), "fulcrum_trace_notes_v1", None)
_Note = ctypes.PYFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
if _find_notes is not None:
    _find_notes.restype = _Note
_note = _find_notes() if _find_notes is not None else None


def hide_calls(hides: bool) -> None:
    if _note:
        _note(_HIDE_CALLS if hides else _SHOW_CALLS, b"", None)


@functools.cache
def warn(text: str) -> None:
    print(f"fulcrum: warning: {text}", file=sys.stderr)


def call(function: str, *labels: str) -> int:
    status: int = _functions[function](*(one.encode("utf-8", "replace") for one in labels))
    if status == _NO_BINDING:
        warn(f"{PREFIX} records nothing by itself. Run the script with `{COMMAND}-python -b -- SCRIPT`.")
    return status


class Scope:
    """A context manager that is a decorator too."""

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Scope:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **named: Any) -> Any:
            with self:
                return function(*arguments, **named)

        return wrapper
