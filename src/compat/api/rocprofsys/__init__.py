"""fulcrum's stand-in for the Python package of rocprof-sys, and under its other name for Omnitrace's."""

from . import coverage, profiler, user
from .profiler import FakeProfiler, Profiler, config, finalize, initialize, is_finalized, is_initialized

profile = Profiler
noprofile = FakeProfiler

__all__ = [
    "FakeProfiler",
    "Profiler",
    "config",
    "coverage",
    "finalize",
    "initialize",
    "is_finalized",
    "is_initialized",
    "noprofile",
    "profile",
    "profiler",
    "user",
]
