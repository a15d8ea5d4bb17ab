// Something on the timeline that can be selected. Its id is short, since the address holds it.
import type { Recording } from "../data/recording";
import type { Frame } from "../data/tables";
import type { Span } from "../model/state";
import { duration, moment, place } from "../ui/format";

export type Direction = -1 | 1;

// Another item that bears on this one, such as what ended a wait.
export interface Relation {
  title: string;
  text: string;
  id?: string;
}

export interface Item {
  id: string;
  noun: string;
  title: string;
  span: Span;
  track: string; // The key of the one that shows it.
  thread?: number;
  routine?: number;
  times: string[];
  values: string[];
  stack(): Frame[]; // Innermost first.
  relations(): Relation[];
  // The id of the nearest of its kind.
  neighbour(direction: Direction): string | undefined;
}

export function idOf(type: "bar" | "box" | "edge" | "path" | "point", ...numbers: number[]): string {
  return [type, ...numbers.map(Math.round)].join("_");
}

export function whenOf([from, to]: Span): string {
  const start = moment(from, Math.min((to - from) / 10 || 1000, 1e6));
  return to === from ? `at ${start}` : `${duration(to - from)} from ${start}`;
}

export function frameOf(recording: Recording, routine: number): Frame {
  const { label, file, line } = recording.functions[routine];
  return [label, recording.tables.files[file].path, line];
}

export function frameText([label, file, line]: Frame): string {
  return file === "" ? label : `${label} (${place(file, line)})`;
}

// The index nearest to `from` in that direction, and not itself, that passes.
export function seek(
  from: number,
  direction: Direction,
  length: number,
  passes: (index: number) => boolean,
): number | undefined {
  for (let index = from + direction; index >= 0 && index < length; index += direction) if (passes(index)) return index;
  return undefined;
}
