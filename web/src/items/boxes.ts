// A sampled box: the samples of one thread, one after another, that have the same function on their stacks.
import type { Cells, Recording } from "../data/recording";
import type { Frame } from "../data/tables";
import { firstAbove, largest, memo } from "../model/lists";
import type { Span } from "../model/state";
import { nodesUnder, visitCells } from "../model/tallies";
import { duration } from "../ui/format";
import { idOf, seek, whenOf, type Direction, type Item } from "./item";

export interface Seen {
  cells: Cells;
  index: number;
}

export function sampledLanes(recording: Recording, thread: number): Cells[] {
  return [recording.cells(thread, "processor"), recording.cells(thread, "waiting")].filter((one) => one !== undefined);
}

// Many short waits are one cell, thinner than its length. It counts only where no sample of running is.
export function seenIn(lanes: Cells[], time: number): Seen | undefined {
  for (const cells of lanes) {
    // Merged cells overlap, and the heaviest of the nearest few stands for them.
    const last = firstAbove(cells.from, time) - 1;
    let index = -1;
    for (let i = last; i >= 0 && i > last - 8; i--)
      if (cells.to[i] > time && (index < 0 || cells.weight[i] > cells.weight[index])) index = i;
    if (index >= 0) return { cells, index };
  }
  return undefined;
}

// With `orLastRun`, it is the last sample of running that had ended by then, if there is one.
export function cellAt(recording: Recording, thread: number, time: number, orLastRun = false): Seen | undefined {
  const cells = recording.cells(thread, "processor");
  const index =
    orLastRun && cells ? seek(firstAbove(cells.from, time), -1, Infinity, (i) => cells.to[i] <= time) : undefined;
  return cells && index !== undefined ? { cells, index } : seenIn(sampledLanes(recording, thread), time);
}

export function framesOf({ nodes, places, functions, tables }: Recording, innermost: number): Frame[] {
  const frames: Frame[] = [];
  for (let node = innermost; node !== 0; node = nodes.parent[node]) {
    const place = nodes.place[node];
    frames.push([functions[nodes.routine[node]].label, tables.files[places.file[place]].path, places.line[place]]);
  }
  return frames;
}

export function innermostOwn({ nodes, functions }: Recording, innermost: number): number {
  let node = innermost;
  while (node !== 0 && !functions[nodes.routine[node]].isOwn) node = nodes.parent[node];
  return node || innermost;
}

const lastUnder = memo<Uint8Array>();

function underSame({ nodes }: Recording, node: number): Uint8Array {
  const routine = nodes.routine[node];
  return lastUnder(String(routine), () => nodesUnder(nodes.parent, (one) => nodes.routine[one] === routine));
}

// How far the samples that are `under` go on from a cell.
function edgeFrom(lanes: Cells[], under: Uint8Array, { cells, index }: Seen, direction: Direction): number {
  const starts = lanes.map((lane) =>
    lane === cells ? index : firstAbove(lane.from, cells.from[index]) - (direction > 0 ? 1 : 0),
  );
  const stops = lanes.map(({ node, weight, from, to }, lane) => {
    const interrupts = (i: number): boolean => !under[node[i]] && (lane === 0 || 2 * weight[i] > to[i] - from[i]);
    const stop = seek(starts[lane], direction, node.length, interrupts);
    return stop === undefined ? Infinity : direction * from[stop];
  });
  const limit = Math.min(...stops);
  let edge = direction > 0 ? cells.to[index] : -cells.from[index];
  lanes.forEach(({ node, from, to }, lane) => {
    for (let i = starts[lane] + direction; direction * from[i] < limit; i += direction)
      if (under[node[i]]) edge = Math.max(edge, direction > 0 ? to[i] : -from[i]);
  });
  return direction * edge;
}

// The id of the whole box that has those two cells. `depth` is its row, or -1 for the thread's own.
export function boxAround(
  recording: Recording,
  thread: number,
  node: number,
  depth: number,
  first: Seen,
  last: Seen,
): string {
  const [lanes, under] = [sampledLanes(recording, thread), underSame(recording, node)];
  return idOf("box", thread, node, depth, edgeFrom(lanes, under, first, -1), edgeFrom(lanes, under, last, 1));
}

// The id of the nearest box in that direction whose function passes.
export function seekBox(
  recording: Recording,
  thread: number,
  time: number,
  direction: Direction,
  under: Uint8Array,
): string | undefined {
  const found = sampledLanes(recording, thread).flatMap((cells): Seen[] => {
    const start = firstAbove(cells.from, time - 1) - (direction > 0 ? 1 : 0);
    const index = seek(start, direction, cells.node.length, (i) => under[cells.node[i]] === 1);
    return index === undefined ? [] : [{ cells, index }];
  });
  const seen = largest(found, ({ cells, index }) => -direction * cells.from[index]);
  return seen && boxAround(recording, thread, outermostUnder(recording, under, seen), -1, seen, seen);
}

export function outermostUnder({ nodes }: Recording, under: Uint8Array, { cells, index }: Seen): number {
  let node = cells.node[index];
  while (under[nodes.parent[node]]) node = nodes.parent[node];
  return node;
}

export function describeBox(recording: Recording, id: string, numbers: number[]): Item | undefined {
  const [thread, node, depth, from, to] = numbers;
  if (!(thread in recording.tables.threads && node in recording.nodes.parent && from <= to)) return undefined;
  const span: Span = [from, to];
  const routine = recording.nodes.routine[node];
  const under = underSame(recording, node);
  const times = (["processor", "waiting"] as const).flatMap((kind) => {
    let sum = 0;
    visitCells(recording.cells(thread, kind), (one, weight) => (sum += under[one] * weight), span);
    return sum > 0 ? [`${kind === "waiting" ? "waiting" : "running"} for ${duration(sum)}`] : [];
  });
  return {
    ...{ id, span, thread, routine },
    noun: "sampled box",
    title: recording.functions[routine].label,
    track: depth < 0 ? `thread ${thread}` : `samples ${thread} ${depth}`,
    times: [whenOf(span), ...times],
    values: [],
    stack: () => framesOf(recording, node),
    relations: () => [],
    neighbour: (direction) =>
      seekBox(recording, thread, direction > 0 ? to : from, direction, underSame(recording, node)),
  };
}
