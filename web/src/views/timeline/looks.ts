// How a bar is coloured and named, which the search changes.
import type { BarKind, Recording } from "../../data/recording";
import { namesFunctions } from "../../items/bars";
import { get, matchesSearch } from "../../model/state";
import { colourOfName, functionColour, isDark, styleColour, tint } from "../../ui/theme";
import { functionMatches } from "../parts";

export interface Look {
  colour: string;
  text: string;
  matches: boolean;
}

let known = { when: "", byKind: new Map<BarKind, Look[]>() };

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

// By stretch of the critical path. Its waits are coloured as other waits are.
export function pathLooks({ tables: { explanation } }: Recording): (stretch: number) => Look {
  const looks: Look[] = [];
  const work = (row: number): Look => {
    const { text, kind, function: name } = explanation?.rows[row] ?? { text: "", kind: "unknown", function: "" };
    const usual = kind === "running" ? colourOfName(name, !name.startsWith("[")) : tint(2, 80, 3);
    const matches = matchesSearch(text);
    return { colour: get("search") === "" ? usual : styleColour(matches ? "match" : "shade"), text, matches };
  };
  return (stretch) => {
    const row = explanation?.stretches[stretch][0] ?? 0;
    return (looks[row] ??= work(row));
  };
}
