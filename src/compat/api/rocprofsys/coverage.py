"""Reading, summing and writing the files coverage.json."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from .library import PREFIX


@dataclass(order=True)
class Details:
    """One function or basic block. More runs compare as greater."""

    count: int = 0
    address: int = 0
    line: int = 0
    module: str = ""
    function: str = ""
    source: str = ""

    def __add__(self, other: Details) -> Details:
        return replace(self, count=self.count + other.count)


@dataclass
class Reach:
    addresses: set[int] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)


@dataclass
class Summary:
    count: int = 0
    size: int = 0
    covered: Reach = field(default_factory=Reach)
    possible: Reach = field(default_factory=Reach)

    def get_code_coverage(self) -> float:
        return self.count / max(self.size, 1)

    def get_module_coverage(self) -> float:
        return len(self.covered.modules) / max(len(self.possible.modules), 1)

    def get_function_coverage(self) -> float:
        return len(self.covered.functions) / max(len(self.possible.functions), 1)

    def get_uncovered_modules(self) -> set[str]:
        return self.possible.modules - self.covered.modules

    def get_uncovered_functions(self) -> set[str]:
        return self.possible.functions - self.covered.functions


details = Details


def _reach_of(rows: list[Details]) -> Reach:
    return Reach({one.address for one in rows}, {one.module for one in rows}, {one.function for one in rows})


def get_summary(data: list[Details]) -> Summary:
    covered = [one for one in data if one.count > 0]
    return Summary(len(covered), len(data), _reach_of(covered), _reach_of(data))


def get_top(details: Iterable[Details], n: int = 10) -> list[Details]:
    return sorted(details, reverse=True)[:n]


def get_bottom(details: Iterable[Details], n: int = 10) -> list[Details]:
    return sorted(details)[:n]


def concat(left: list[Details], right: list[Details]) -> list[Details]:
    """An address is only a row's number in its file, so rows are paired by their source and their order there."""
    sums: dict[tuple[str, str, int, int], Details] = {}
    for rows in (left, right):
        seen: Counter[tuple[str, str, int]] = Counter()
        for one in sorted(rows, key=lambda row: row.address):
            place = (one.module, one.function, one.line)
            seen[place] += 1
            key = (*place, seen[place])
            sums[key] = sums[key] + one if key in sums else replace(one, address=len(sums) + 1)
    return sorted(sums.values(), reverse=True)


def load(filename: str) -> tuple[Summary, list[Details]]:
    try:
        rows = json.loads(Path(filename).read_bytes())[PREFIX]["coverage"]["details"]
        data = [Details(**{name: row[name] for name in asdict(Details())}) for row in rows]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{filename} is not a coverage.json of {PREFIX}. `-M coverage` writes one.") from error
    return get_summary(data), data


def save(summary: Summary, details: list[Details], filename: str = "coverage.json") -> None:
    shares = {
        "total": summary.get_code_coverage(),
        "addresses": summary.get_code_coverage(),
        "modules": summary.get_module_coverage(),
        "functions": summary.get_function_coverage(),
    }
    found = {"summary": {**asdict(summary), "coverage": shares}, "details": [asdict(one) for one in details]}
    path = Path(str(filename).removesuffix(".json") + ".json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({PREFIX: {"coverage": found}}, indent=2, default=sorted) + "\n", encoding="utf-8")
