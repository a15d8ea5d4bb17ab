"""Checks that every source and header compiles alone, which a unity build does not show.

    compile_alone.py COMPILE_COMMANDS

Parsing every file's headers anew would take ten minutes. So a file starts from the dearest header that it includes
anyway, precompiled. That gives it nothing which it does not ask for, and that header has been checked in its turn.
"""

from __future__ import annotations

import functools
import graphlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from passes import Pass

ROOT = Path(__file__).resolve().parent.parent
# The tests compile their programs themselves, each alone.
PROGRAMS = ROOT / "tests/programs"
PROCESSOR = os.uname().machine
INCLUDE_FOLDERS = (ROOT / "src", ROOT / "src/arch" / PROCESSOR, ROOT / "tests")
DEAR_LIBRARIES = ("CLI/", "fmt/", "gtest/", "nlohmann/", "algorithm", "filesystem", "functional", "string")


def flags_of(commands: list[dict[str, str]]) -> list[str]:
    """One set for all, since a precompiled header serves only the flags that it was made with."""
    found: dict[tuple[str, ...], None] = {}
    for entry in commands:
        words = shlex.split(entry["command"])
        for word, following in zip(words, words[1:], strict=False):
            if word == "-isystem":
                found[word, following] = None
            elif word.startswith(("-I", "-idirafter", "-DFULCRUM_", "-DOMPI_", "-DPCRE2_", "-DLITTLEENDIAN_")):
                found[(word,)] = None
    return [word for flag in found for word in flag]


@functools.cache
def includes(file: str) -> frozenset[str]:
    """The project's headers and the dear libraries that a file is sure to get, as they are written after #include."""
    if file.startswith("<"):
        return frozenset()
    path = Path(file.strip('"'))
    # What comes after a macro or a condition may depend on it.
    text = re.split(r"^#\s*(?:if|define)", path.read_text(), maxsplit=1, flags=re.MULTILINE)[0]
    found: set[str] = set()
    for bracket, name in re.findall(r'^#include (["<])(.+?)[">]', text, re.MULTILINE):
        if bracket == "<" and name.startswith(DEAR_LIBRARIES):
            found.add(f"<{name}>")
        for folder in (path.parent, *INCLUDE_FOLDERS) if bracket == '"' else ():
            if (folder / name).exists():
                found |= {f'"{folder / name}"'} | includes(f'"{folder / name}"')
                break
    return frozenset(found)


class Checker:
    def __init__(self, flags: list[str], folder: Path, shared: set[str]) -> None:
        self.command = ["clang++-22", "-std=c++20", "-w", "-fpch-instantiate-templates", *flags]
        self.folder = folder
        self.shared = shared
        # For each precompiled header: the seconds that it saves, and its file.
        self.saved: dict[str, tuple[float, str]] = {}

    def check(self, file: str) -> str:
        """Returns the compiler's complaints."""
        seconds, base = max((self.saved[name] for name in includes(file) if name in self.saved), default=(0.0, ""))
        stub = self.folder / re.sub(r"[^\w.]", "-", file)
        stub.write_text(f"#include {file}\n")
        words = self.command + (["-include-pch", base] if base else [])
        words += ["-xc++-header", "-o", f"{stub}.pch"] if file in self.shared else ["-xc++", "-fsyntax-only"]
        start = time.monotonic()
        result = subprocess.run([*words, str(stub)], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            return f"{file} does not compile alone:\n{result.stderr}"
        if file in self.shared:
            self.saved[file] = (seconds + time.monotonic() - start, f"{stub}.pch")
        return ""


def main() -> int:
    commands = json.loads(Path(sys.argv[1]).read_text())
    commands = [entry for entry in commands if entry["file"].endswith(".cpp")]
    commands = [entry for entry in commands if PROGRAMS not in Path(entry["file"]).parents]
    paths = {Path(entry["file"]).resolve() for entry in commands}
    paths |= {path for part in ("src", "include", "tests") for path in (ROOT / part).rglob("*.h")}
    # scripts/lint reads another processor's files with that one's flags.
    others = {folder.name for folder in (ROOT / "src/arch").iterdir()} - {PROCESSOR}
    paths = {path for path in paths if others.isdisjoint(path.relative_to(ROOT).parts)}
    # A plugin whose library's headers are missing is not built.
    built = {path.parent for path in paths if path.suffix == ".cpp"}
    unbuilt = {source.parent for source in (ROOT / "src/plugins").rglob("*.cpp")} - built
    paths = {path for path in paths if path.parent not in unbuilt}
    flags = flags_of(commands)
    passes = {f'"{path}"': Pass(["alone", str(path), *flags], [path]) for path in sorted(paths)}
    graph = {file: includes(file) for file, earlier in passes.items() if not earlier.is_known()}
    shared: set[str] = set().union(*graph.values())
    graph |= {file: includes(file) for file in shared}

    order = graphlib.TopologicalSorter(graph)
    order.prepare()
    complaints = ""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checker = Checker(flags, Path(folder), shared)
        running: dict[Future[str], str] = {}
        while order.is_active():
            running |= {pool.submit(checker.check, file): file for file in order.get_ready()}
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                file = running.pop(done)
                complaints += done.result()
                if not done.result() and file in passes:
                    passes[file].remember()
                order.done(file)
    print(complaints or f"All {len(passes)} sources and headers compile alone.")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
