"""Marks for the parts of a script to trace, and to leave out."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from .library import COMMAND, FOLDER, PREFIX, Scope, call, hide_calls, warn


class _Config:
    """Functions are chosen before the script starts, so these are only kept."""

    def __init__(self) -> None:
        switches = ["trace_c", "include_args", "include_line", "include_filename", "full_filepath", "annotate_trace"]
        vars(self).update(dict.fromkeys(switches, False), verbosity=0)

    def __getattr__(self, name: str) -> list[str]:
        if not name.endswith(("_functions", "_modules")):
            raise AttributeError(name)
        # Whoever asks for a list means to add to it.
        setattr(self, name, [])
        found: list[str] = vars(self)[name]
        return found

    def __setattr__(self, name: str, value: object) -> None:
        if value != vars(self).get(name):
            warn(f"{PREFIX}.config.{name} has no equivalent, and is ignored. See `{COMMAND}-python --help`.")
        vars(self)[name] = value


class _State:
    # Without the launcher the whole run is traced already, and must stay so.
    open_profiles = 1
    was_launched = False
    is_initialized = False
    is_finalized = False


class _ThreadState(threading.local):
    open_pauses = 0


config = _Config()
_thread = _ThreadState()


def begin_stopped() -> None:
    _State.open_profiles = 0
    _State.was_launched = True


def initialize(*_arguments: object) -> None:
    _State.is_initialized = True


def finalize() -> None:
    _State.is_finalized = True
    call("stop_trace")


def is_initialized() -> bool:
    return _State.is_initialized


def is_finalized() -> bool:
    return _State.is_finalized


class Profiler(Scope):
    """Traces the process while any thread is inside one."""

    def __init__(self, **options: object) -> None:
        for name in options:
            warn(f"the argument {name} of {PREFIX}.profile has no equivalent, and is ignored.")
        initialize()

    def start(self) -> None:
        if not _State.was_launched and os.environ.get("LD_LIBRARY_PATH", "").endswith(str(FOLDER)):
            warn(f"Python's calls are traced only in a script that `{COMMAND}-python` runs.")
        _State.open_profiles += 1
        call("start_trace")

    def stop(self) -> None:
        _State.open_profiles = max(_State.open_profiles - 1, 0)
        if _State.open_profiles == 0:
            call("stop_trace")

    def run(self, code: str) -> Profiler:
        names = vars(sys.modules["__main__"])
        return self.runctx(code, names, names)

    def runctx(self, code: Any, globals: dict[str, Any], locals: dict[str, Any]) -> Profiler:
        with self:
            exec(code, globals, locals)
        return self

    def runcall(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        return self(function)(*arguments, **named)


class FakeProfiler(Scope):
    """Leaves out this thread's calls while it is inside. Their time counts for their caller."""

    def start(self) -> None:
        _thread.open_pauses += 1
        hide_calls(True)

    def stop(self) -> None:
        _thread.open_pauses -= 1
        if _thread.open_pauses == 0:
            hide_calls(False)
