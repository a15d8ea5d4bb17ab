// Source lines with their time and gain. The text is what the recording kept, so it is always that of the build.
import { headline, type Opportunity } from "../../data/summary";
import { get, matchesSearch } from "../../model/state";
import type { Totals } from "../../model/totals";
import { bar, heading, link, make, withAttributes, type Child } from "../../ui/dom";
import { duration, percent } from "../../ui/format";

export function shareCell(time: number | undefined, whole: number): HTMLElement {
  return make(
    "td",
    "number",
    !!time && withAttributes(bar(time / whole, percent(time, whole)), { title: duration(time) }),
  );
}

function gainCell(found: Opportunity | undefined): Child {
  if (found === undefined) return "";
  const { gain } = headline(found);
  const text =
    found.verdict === "gain" || found.verdict === "contention"
      ? `${gain.toFixed(1)}%`
      : found.verdict.replace(/_/g, " ");
  return withAttributes(bar(found.verdict === "gain" ? gain / 50 : 0, text, found.verdict), {
    title: found.prediction,
  });
}

export function listing(totals: Totals, file: number, current: number, gains: Opportunity[] | undefined): HTMLElement {
  const { path, lines } = totals.recording.tables.files[file];
  const texts = new Map(lines);
  const times = new Map(
    totals
      .lines()
      .filter((row) => row.file === file)
      .map((row) => [row.line, row]),
  );
  const gainAt = new Map(
    gains
      ?.filter((found) => found.file === path)
      .reverse()
      .map((found) => [found.line, found]),
  );
  const numbers = [...new Set([...texts.keys(), ...times.keys(), ...gainAt.keys()])].sort((a, b) => a - b);
  const cell = (time?: number): HTMLElement => shareCell(time, totals.sum);
  const body = make("tbody");
  numbers.forEach((line, index) => {
    const text = texts.get(line) ?? `in ${totals.recording.functions[times.get(line)?.routine ?? 0].label}`;
    const marks = [
      line === current && "current",
      index > 0 && numbers[index - 1] !== line - 1 && "gap",
      get("search") !== "" && matchesSearch(text) && "match",
    ];
    body.append(
      make(
        "tr",
        marks.filter(Boolean).join(" "),
        gains && make("td", "number", gainCell(gainAt.get(line))),
        cell(times.get(line)?.own),
        cell(times.get(line)?.total),
        make(
          "td",
          "number line",
          times.has(line)
            ? withAttributes(link({ file: path, line: String(line) }, String(line)), { id: `line-${line}` })
            : String(line),
        ),
        make("td", texts.has(line) ? "code" : "code missing", text),
      ),
    );
  });
  const titles = [gains && "Gain", "Own", "Total", "Line"].map(
    (title) => title !== undefined && make("th", "number", title),
  );
  return make("table", "listing", make("thead", "", make("tr", "", ...titles, heading("", "", "Source"))), body);
}

export function noticeOn(totals: Totals, file: number): Child {
  const { changed, lines, own } = totals.recording.tables.files[file];
  if (changed)
    return make(
      "p",
      "warnings",
      "This file changed after the build, or between the recordings, so its text is not shown.",
    );
  if (lines.length === 0)
    return make(
      "p",
      "notice",
      own
        ? "The file could not be read where the program was recorded."
        : "The text of the system's own sources is not recorded.",
    );
  return (
    totals.kind === "traced" &&
    make("p", "notice", "A trace times whole functions, so each one's time stands at its first line.")
  );
}
