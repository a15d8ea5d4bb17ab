// What several views of a profile have in common.
import type { Recording } from "../data/recording";
import type { Frame } from "../data/tables";
import { frameText } from "../items/item";
import { timeTitles } from "../model/selection";
import { matchesSearch, type Changes } from "../model/state";
import type { Times, Totals } from "../model/totals";
import { bar, choice, link, make, sourceAt, withAttributes, type Child } from "../ui/dom";
import { count, duration, percent, place } from "../ui/format";
import type { Column } from "../ui/table";

export type FunctionRow = [id: number, times: Times];

export function timeChoice(recording: Recording): Child {
  return choice(
    "time",
    recording.kinds.map((kind) => [kind, timeTitles[kind]]),
    { focus: "", row: "", opened: "" },
  );
}

export function directionChoice(inverted: string): Child {
  return choice(
    "direction",
    [
      ["down", "Top-down"],
      ["up", inverted],
    ],
    { focus: "", row: "", opened: "" },
  );
}

export function nothingHere(totals: Totals): HTMLElement {
  return make(
    "p",
    "notice",
    totals.sum > 0 ? "Nothing matches the search." : `The selection has no ${timeTitles[totals.kind].toLowerCase()}.`,
  );
}

export function homeOf(recording: Recording, id: number): string {
  const { file, line, module } = recording.functions[id];
  return file === 0 ? module : place(recording.tables.files[file].path, line);
}

export function functionMatches(recording: Recording, id: number): boolean {
  return matchesSearch(recording.functions[id].name, homeOf(recording, id));
}

// At its hottest line.
export function sourceOf(recording: Recording, id: number): Changes {
  return { ...sourceAt(recording.tables.files[recording.functions[id].file].path, 0), function: String(id) };
}

export function sourceLink(recording: Recording, id: number): Child {
  return recording.functions[id].file !== 0 && link(sourceOf(recording, id), homeOf(recording, id));
}

export function frameLink(frame: Frame): Child {
  return frame[1] === "" ? frame[0] : link(sourceAt(frame[1], frame[2]), frameText(frame));
}

export function timeCell(time: number, whole: number): HTMLElement {
  return make("span", "pair", duration(time), bar(time / whole, percent(time, whole)));
}

export function functionColumns(
  totals: Totals,
): Record<"self" | "total" | "calls" | "name" | "where", Column<FunctionRow>> {
  const { recording, sum } = totals;
  const time = (title: string, field: "self" | "total"): Column<FunctionRow> => ({
    title,
    isNumber: true,
    key: ([, times]) => times[field],
    cell: ([, times]) => timeCell(times[field], sum),
  });
  const name = ([id]: FunctionRow): Child => {
    const { label, isPartial, name: title } = recording.functions[id];
    const named = withAttributes(link({ view: "functions", function: String(id) }, label), { title });
    return make(
      "span",
      "",
      named,
      isPartial &&
        withAttributes(make("small", "", "partial"), { title: "It was throttled, or some of its calls ended unseen." }),
    );
  };
  return {
    self: time("Self", "self"),
    total: time("Total", "total"),
    calls: { title: "Calls", isNumber: true, key: ([, times]) => times.calls, cell: ([, times]) => count(times.calls) },
    name: {
      title: totals.kind === "regions" ? "Region" : "Function",
      key: ([id]) => recording.functions[id].label.toLowerCase(),
      cell: name,
    },
    where: {
      title: "Where",
      key: ([id]) => homeOf(recording, id),
      cell: ([id]) => sourceLink(recording, id) || homeOf(recording, id),
    },
  };
}

export function mainColumns(totals: Totals): Column<FunctionRow>[] {
  const { self, total, calls, name, where } = functionColumns(totals);
  return totals.kind !== "processor" && totals.kind !== "waiting"
    ? [self, total, calls, name, where]
    : [self, total, name, where];
}

export function matchingFunctions(totals: Totals): FunctionRow[] {
  return [...totals.functions()].filter(([id]) => functionMatches(totals.recording, id));
}
