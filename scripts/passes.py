"""Remembers that a check of some C++ files passed, for as long as nothing that it read has changed.

passes.py COMMAND...    Runs it, unless it has passed on the .cpp files that it names.
"""

from __future__ import annotations

import functools
import hashlib
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STAMPS = ROOT / "build/ccache/passes"
# It stands for the tools and the system's headers. Without it nothing is remembered.
PACKAGES = Path("/var/lib/dpkg/status")
INCLUDE_FOLDERS = (ROOT / "src", ROOT / "tests", ROOT / "include", *sorted((ROOT / "src/arch").iterdir()))
PARTS = ("src", "include", "examples", "packaging", "tests")


@functools.cache
def digest_of(path: Path) -> str:
    return f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}"


@functools.cache
def surroundings() -> list[str]:
    """What decides the flags, the rules and the generated headers."""
    names = ("CMakeLists.txt", "*.cmake", ".clang-tidy")
    files = {path for name in names for part in PARTS for path in (ROOT / part).rglob(name)}
    files |= {ROOT / "CMakeLists.txt", ROOT / ".clang-tidy", ROOT / "scripts/lint", *(ROOT / "scripts").glob("*.py")}
    files |= set((ROOT / "src/compat/api").rglob("*.h"))
    return [digest_of(path) for path in [PACKAGES, *sorted(files)]]


@functools.cache
def named_by(path: Path) -> set[Path]:
    """Whatever an #include in it may mean, under any condition and on either processor."""
    names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
    found = (folder / name for name in names for folder in (path.parent, *INCLUDE_FOLDERS))
    return {header.resolve() for header in found if header.is_file()}


class Pass:
    def __init__(self, words: Iterable[str], sources: Iterable[Path]) -> None:
        self.stamp: Path | None = None
        if not PACKAGES.exists() or not STAMPS.parent.is_dir():
            return
        files: set[Path] = set()
        fresh = set(sources)
        while fresh:
            files |= fresh
            fresh = {header for path in fresh for header in named_by(path)} - files
        text = "\n".join([*words, *surroundings(), *map(digest_of, sorted(files))])
        # So that every checkout shares it.
        self.stamp = STAMPS / hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()

    def is_known(self) -> bool:
        return self.stamp is not None and self.stamp.exists()

    def remember(self) -> None:
        if self.stamp is not None:
            STAMPS.mkdir(exist_ok=True)
            self.stamp.touch()


def main() -> int:
    command = sys.argv[1:]
    names = [word.removeprefix("--extra-arg=-include") for word in command if word.endswith(".cpp")]
    check = Pass(command, [Path(name).resolve() for name in names])
    if check.is_known():
        return 0
    status = subprocess.run(command, check=False).returncode
    if status == 0:
        check.remember()
    return status


if __name__ == "__main__":
    sys.exit(main())
