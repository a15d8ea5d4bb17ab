// A bar: a call, a device's work, a region, a wait, a hold, a mark, or a stretch of the critical path.
import { barKinds, type BarKind, type Bars, type Recording } from "../data/recording";
import { firstAbove, largest } from "../model/lists";
import type { Span } from "../model/state";
import { bytes, count } from "../ui/format";
import { causeOf, edgeInto, edgesOfCall, sendersStack } from "./edges";
import { idOf, seek, whenOf, type Direction, type Item } from "./item";
import { barId, framesAt, itemAt, stackAt } from "./moments";

export function namesFunctions(kind: BarKind): boolean {
  return kind === "calls" || kind === "regions";
}

export function howMany(bars: Bars, index: number): number {
  return Math.floor(bars.count[index] / 2);
}

function titleOf(bars: Bars, index: number, text: string): string {
  const many = howMany(bars, index);
  return many === 1 ? text : `${count(many)} merged: ${bars.count[index] % 2 === 0 ? "all" : "among them"} ${text}`;
}

// The id of the bar that begins nearest to `time` in that direction, at any depth, and whose label passes.
export function seekBar(
  recording: Recording,
  thread: number,
  kind: BarKind,
  time: number,
  direction: Direction,
  passes: (label: number) => boolean,
): string | undefined {
  const found = recording.bars(thread, kind).flatMap(({ from, label }, depth) => {
    const start = direction > 0 ? firstAbove(from, time) - 1 : firstAbove(from, time - 1);
    const index = seek(start, direction, from.length, (i) => passes(label[i]));
    return index === undefined ? [] : [{ depth, index, at: from[index] }];
  });
  const nearest = largest(found, ({ at }) => -direction * at);
  return nearest && barId(thread, kind, nearest.depth, nearest.index);
}

type Particulars = Pick<Item, "noun" | "title" | "routine" | "values" | "stack" | "relations">;

function ofFunction(recording: Recording, thread: number, kind: BarKind, depth: number, index: number): Particulars {
  const rows = recording.bars(thread, kind);
  const { from, to, label, details } = rows[depth];
  const span: Span = [from[index], to[index]];
  const common = {
    title: recording.functions[label[index]].label,
    routine: label[index],
    values: recording.tables.annotations[details[index]],
  };
  if (recording.isQueue(thread)) {
    const launch = edgeInto(recording, thread, span[0]);
    return {
      ...common,
      noun: "work on the device",
      stack: () => (launch === undefined ? [] : sendersStack(recording, launch)),
      relations: () => (launch === undefined ? [] : causeOf(recording, launch)),
    };
  }
  const below: Bars | undefined = rows[depth + 1];
  const hasCallees = below !== undefined && below.from[firstAbove(below.from, span[0] - 1)] < span[1];
  return {
    ...common,
    noun: kind === "calls" ? "call" : "region",
    stack: () => framesAt(recording, rows.slice(0, depth + 1), (span[0] + span[1]) / 2),
    relations: () => (hasCallees ? [] : edgesOfCall(recording, thread, span)),
  };
}

function ofLabel(recording: Recording, thread: number, bars: Bars, index: number): Particulars {
  const { use, text, site } = recording.tables.labels[bars.label[index]];
  return {
    noun: use === "io" ? "call on a file" : use,
    title: text,
    values: bars.details[index] > 0 ? [`size = ${bytes(bars.details[index])}`] : [],
    stack: () =>
      stackAt(
        recording,
        thread,
        bars.from[index] + (use === "hold" ? 0 : (bars.to[index] - bars.from[index]) / 2),
        site,
      ),
    relations() {
      if (use !== "wait" || howMany(bars, index) > 1) return [];
      const edge = edgeInto(recording, thread, bars.to[index]);
      return edge === undefined
        ? [{ title: "Ended by", text: "no thread that this page knows of" }]
        : causeOf(recording, edge);
    },
  };
}

export function describeBar(recording: Recording, id: string, numbers: number[]): Item | undefined {
  const [thread, kindNumber, depth, index] = numbers;
  const kind = barKinds[kindNumber];
  const bars: Bars | undefined = kind && recording.bars(thread, kind)[depth];
  if (bars === undefined || !(index in bars.from)) return undefined;
  const span: Span = [bars.from[index], bars.to[index]];
  const own = namesFunctions(kind)
    ? ofFunction(recording, thread, kind, depth, index)
    : ofLabel(recording, thread, bars, index);
  return {
    ...own,
    ...{ id, span, thread },
    title: titleOf(bars, index, own.title),
    track: `${kind} ${thread} ${depth}`,
    times: [whenOf(span)],
    neighbour: (direction) =>
      seekBar(recording, thread, kind, span[0], direction, (label) => label === bars.label[index]),
  };
}

export function describeStretch(recording: Recording, id: string, [index]: number[]): Item | undefined {
  const { path, tables } = recording;
  if (path === undefined || tables.explanation === null || !(index in path.from)) return undefined;
  const [row, thread] = tables.explanation.stretches[path.label[index]];
  const { text, file, line } = tables.explanation.rows[row];
  const span: Span = [path.from[index], path.to[index]];
  const middle = (span[0] + span[1]) / 2;
  return {
    ...{ id, span },
    noun: "part of the critical path",
    title: titleOf(path, index, text),
    track: "path",
    thread: thread ?? undefined,
    times: [whenOf(span)],
    values: [],
    stack: () => (thread === null ? [[text, file, line]] : stackAt(recording, thread, middle)),
    relations: () =>
      thread === null
        ? []
        : [{ title: "In", text: recording.threadTitle(thread), id: itemAt(recording, thread, middle) }],
    neighbour: (direction) => (index + direction in path.from ? idOf("path", index + direction) : undefined),
  };
}
