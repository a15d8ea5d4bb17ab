"""Regions, and switches for the trace."""

from functools import partial

from .library import Scope, call

start_trace = partial(call, "start_trace")
stop_trace = partial(call, "stop_trace")
start_thread_trace = partial(call, "start_thread_trace")
stop_thread_trace = partial(call, "stop_thread_trace")
push_region = partial(call, "push_region")
pop_region = partial(call, "pop_region")


class Region(Scope):
    def __init__(self, label: str) -> None:
        self._label = label

    def start(self) -> None:
        push_region(self._label)

    def stop(self) -> None:
        pop_region(self._label)


region = Region
