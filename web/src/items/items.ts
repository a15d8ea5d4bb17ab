// From an id to its item, and to the view that shows it.
import type { Recording } from "../data/recording";
import { getSpan, numbersText, type Changes, type Span } from "../model/state";
import { describeBar, describeStretch } from "./bars";
import { describeBox } from "./boxes";
import { describeEdge } from "./edges";
import { idOf, whenOf, type Item } from "./item";

const shortestView = 50;

function describePoint({ tables }: Recording, id: string, [counter, index]: number[]): Item | undefined {
  if (!(counter in tables.counters && index in tables.counters[counter].points)) return undefined;
  const { name, points } = tables.counters[counter];
  const span: Span = [points[index][0], (points[index + 1] ?? points[index])[0]];
  return {
    ...{ id, span },
    noun: "value",
    title: `${name} = ${points[index][1]}`,
    track: `counter ${counter}`,
    times: [whenOf(span)],
    values: [],
    stack: () => [],
    relations: () => [],
    neighbour: (direction) => (index + direction in points ? idOf("point", counter, index + direction) : undefined),
  };
}

const describers = new Map([
  ["bar", describeBar],
  ["box", describeBox],
  ["edge", describeEdge],
  ["path", describeStretch],
  ["point", describePoint],
]);

// The id may be anything that was typed into the address.
export function itemOf(recording: Recording, id = ""): Item | undefined {
  const [type, ...numbers] = id.split("_");
  return describers.get(type)?.(recording, id, numbers.map(Number));
}

// For the state's `zoom`: as near to the span as the run allows.
export function zoomText({ start, end }: Recording, span?: Span): string {
  if (span === undefined || span[1] - span[0] >= end - start) return "";
  const length = Math.max(span[1] - span[0], shortestView);
  const from = Math.max(start, Math.min((span[0] + span[1] - length) / 2, end - length));
  return numbersText([from, from + length]);
}

// `margin` is in lengths of the span, on each side.
export function zoomAround(recording: Recording, [from, to]: Span, margin: number): string {
  const room = (to - from || 1e6) * margin;
  return zoomText(recording, [from - room, to + room]);
}

// Selects it. The view moves only if it would be out of sight, and zooms only if it would be too thin to see.
export function goingTo(recording: Recording, { id, span }: Item): Changes {
  const [from, to] = getSpan("zoom") ?? [recording.start, recording.end];
  const [width, length, middle] = [to - from, span[1] - span[0], (span[0] + span[1]) / 2];
  const changes = { view: "timeline", item: id };
  if (length > 0 && length < width / 400) return { ...changes, zoom: zoomAround(recording, span, 20) };
  if (span[1] >= from && span[0] <= to) return changes;
  return { ...changes, zoom: zoomText(recording, [middle - width / 2, middle + width / 2]) };
}
