// Source lines with their time and gain. The text is what the recording kept, so it is always that of the build.
import type { Recording } from "../data/recording";
import { headline, type Opportunity } from "../data/summary";
import { selectedTime } from "../model/selection";
import { get, matchesSearch } from "../model/state";
import { totalsOf, type LineTimes, type Totals } from "../model/totals";
import { bar, fill, link, make, withAttributes, type Child, type View } from "../ui/dom";
import { duration, fileName, percent } from "../ui/format";
import { goalChoice, rankingOf } from "./goals";
import { timeChoice } from "./parts";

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

function listing(totals: Totals, file: number, gains: Opportunity[] | undefined): HTMLElement {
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
  const cell = (time = 0): HTMLElement =>
    make(
      "td",
      "number",
      time > 0 && withAttributes(bar(time / totals.sum, percent(time, totals.sum)), { title: duration(time) }),
    );
  const body = make("tbody");
  numbers.forEach((line, index) => {
    const text = texts.get(line) ?? `in ${totals.recording.functions[times.get(line)?.routine ?? 0].label}`;
    const marks = [
      String(line) === get("line") && "current",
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
        make("td", "number line", String(line)),
        make("td", texts.has(line) ? "code" : "code missing", text),
      ),
    );
  });
  const titles = [gains && "Gain", "Own", "Total", "Line"].map(
    (title) => title !== undefined && make("th", "number", title),
  );
  return make("table", "listing", make("thead", "", make("tr", "", ...titles, make("th"))), body);
}

function noticeOn(totals: Totals, file: number): Child {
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

export function sourceView(recording: Recording, causal: Opportunity[]): View {
  const element = make("div");
  const { files } = recording.tables;
  let scrolledTo = "";
  return {
    element,
    update() {
      const totals = totalsOf(recording, selectedTime(recording));
      const byFile = new Map<number, number>();
      for (const row of totals.lines()) byFile.set(row.file, (byFile.get(row.file) ?? 0) + row.own);
      const order = [...byFile].sort((a, b) => Number(files[b[0]].own) - Number(files[a[0]].own) || b[1] - a[1]);
      const named = get("file") === "" ? -1 : files.findIndex(({ path }) => path === get("file"));
      const file = named >= 0 ? named : order[0]?.[0];
      const controls = make("div", "controls", timeChoice(recording), goalChoice(causal));
      if (file === undefined)
        return void fill(
          element,
          controls,
          make(
            "p",
            "notice",
            "No sample or call in the selection has a line number. The warnings under Answer say if debug info is missing.",
          ),
        );

      const hottestLine = (of: number): LineTimes =>
        totals
          .lines()
          .filter((row) => row.file === of)
          .reduce((a, b) => (b.own > a.own ? b : a));
      const listed = order
        .filter(([one]) => one === file || matchesSearch(files[one].path, ...files[one].lines.map(([, text]) => text)))
        .slice(0, 100);
      const hasOwn = order.some(([one]) => files[one].own);
      const list = listed.map(([one, time]) =>
        make(
          "li",
          one === file ? "current" : "",
          // The time in the system's sources is in the shares of the user's files already.
          (files[one].own || !hasOwn) && bar(time / totals.sum, percent(time, totals.sum)),
          withAttributes(
            link({ file: files[one].path, line: String(hottestLine(one).line) }, fileName(files[one].path)),
            { title: files[one].path, id: `file-${one}` },
          ),
        ),
      );
      const code = make(
        "div",
        "",
        make("h3", "", files[file].path),
        noticeOn(totals, file),
        listing(totals, file, causal.length > 0 ? rankingOf(causal) : undefined),
      );
      fill(element, controls, make("div", "beside source", make("ul", "files", ...list), code));
      const target = `${file} ${get("line")}`;
      if (target !== scrolledTo || element.parentElement?.scrollTop === 0)
        code.querySelector("tr.current")?.scrollIntoView({ block: "center" });
      scrolledTo = target;
    },
  };
}
