// How a bar is coloured and named, which the search changes.
import type { BarKind, Recording } from "../../data/recording";
import { get, matchesSearch } from "../../model/state";
import { functionColour, isDark, styleColour, tint } from "../../ui/theme";
import { functionMatches } from "../parts";

export interface Look {
  colour: string;
  text: string;
  matches: boolean;
}

let known = { when: "", byKind: new Map<BarKind, Look[]>() };

export function namesFunctions(kind: BarKind): boolean {
  return kind === "calls" || kind === "regions";
}

// By label. Looks are kept, since a redraw asks for tens of thousands.
export function looksOf(recording: Recording, kind: BarKind): (label: number) => Look {
  const when = `${isDark()} ${get("search")}`;
  if (known.when !== when) known = { when, byKind: new Map() };
  const looks = known.byKind.get(kind) ?? [];
  known.byKind.set(kind, looks);
  const work = (label: number): Look => {
    const text = namesFunctions(kind) ? recording.functions[label].label : recording.tables.labels[label].text;
    const matches = namesFunctions(kind) ? functionMatches(recording, label) : matchesSearch(text);
    const usual = namesFunctions(kind)
      ? functionColour(recording, label)
      : kind === "marks"
        ? styleColour("accent")
        : tint(kind === "waits" ? 2 : 265, 80, 3);
    return { colour: get("search") === "" ? usual : styleColour(matches ? "match" : "shade"), text, matches };
  };
  return (label) => (looks[label] ??= work(label));
}
