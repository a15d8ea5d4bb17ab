// A profile's detail, decoded. src/present/web/profile_page.cpp has the order. Times are nanoseconds.
import type { Detail } from "./detail";

// A track's number is its thread's times the number of kinds, plus its kind.
export const timeKinds = ["processor", "waiting", "traced", "regions"] as const;
export const barKinds = ["calls", "regions", "waits", "holds", "marks"] as const;
// A device's queue is a thread with traced calls. Its time is a kind apart, since it passes beside the host's.
export type TimeKind = (typeof timeKinds)[number] | "device";
export type BarKind = (typeof barKinds)[number];

export interface Routine {
  name: string;
  label: string;
  module: string;
  file: number;
  line: number;
  isPartial: boolean;
  isOwn: boolean; // The user's code, and not the system's.
}

export interface SourceFile {
  path: string;
  changed: boolean;
  own: boolean;
  lines: [number, string][];
}

export interface Cell {
  text: string;
  file?: string;
  line?: number;
}

export interface Section {
  title: string;
  before: string[];
  columns: { title: string; isNumber: boolean }[];
  rows: Cell[][];
  after: string[];
}

export interface Thread {
  pid: number;
  tid: number;
  name: string;
  process: string;
  selected: boolean; // One that --thread left out is named only as a creator or a waker.
}

export interface Counter {
  pid: number;
  name: string;
  points: [time: number, last: number, least: number, most: number][];
}

// Time in one call path, each between two moments. They are sorted by `from`, and may overlap.
export interface Cells {
  node: Uint32Array;
  calls: Float64Array;
  from: Float64Array;
  to: Float64Array;
  weight: Float64Array;
}

// One row of the timeline. They do not overlap.
export interface Bars {
  from: Float64Array;
  to: Float64Array;
  label: Uint32Array;
  details: Uint32Array;
  gaps: Float64Array; // The time between those that were merged into it.
  count: Float64Array; // Twice how many it stands for, plus one if they are not all alike.
}

interface Tables {
  sections: Section[];
  limits: string[];
  labels: { text: string; site: string; file: string; line: number }[];
  annotations: string[][];
  counters: Counter[];
  functions: [string, string, string, number, number, boolean][];
  files: SourceFile[];
  threads: Thread[];
}

export class Recording {
  readonly tables: Tables;
  readonly functions: Routine[];
  readonly places: { routine: Uint32Array; file: Uint32Array; line: Uint32Array };
  // Node 0 is the root. Callers come before their callees.
  readonly nodes: {
    parent: Uint32Array;
    place: Uint32Array;
    routine: Uint32Array;
    firstChild: Uint32Array;
    nextSibling: Uint32Array;
  };
  readonly wakes: { waker: Uint32Array; woken: Uint32Array; from: Float64Array; length: Float64Array };
  readonly kinds: TimeKind[]; // That it has, the usual one first.
  start = Infinity;
  end = 0;
  private listed: number[] | undefined;
  private readonly cellTracks = new Map<number, Cells>();
  private readonly barTracks: Bars[][];

  constructor(detail: Detail) {
    this.tables = detail.tables as Tables;
    this.functions = this.tables.functions.map(([name, label, module, file, line, isPartial]) => {
      const isOwn =
        file !== 0 ? this.tables.files[file].own : !/^(\[|std::|_|$)/.test(name) && !/^\[|\.so\b/.test(module);
      return { name, label: label || name || "(no name)", module, file, line, isPartial, isOwn };
    });
    const places = detail.next();
    this.places = { routine: detail.indexes(places), file: detail.indexes(places), line: detail.indexes(places) };
    this.nodes = this.readNodes(detail);
    this.readCells(detail);
    this.barTracks = Array.from({ length: detail.next() }, () =>
      Array.from({ length: detail.next() }, () => this.readBars(detail)),
    );
    const wakes = detail.next();
    this.wakes = {
      waker: detail.indexes(wakes),
      woken: detail.indexes(wakes),
      from: detail.numbers(wakes),
      length: detail.numbers(wakes),
    };
    for (let i = 1; i < wakes; i++) this.wakes.from[i] += this.wakes.from[i - 1];
    for (const { points } of this.tables.counters) this.include(points[0][0], points[points.length - 1][0]);
    if (this.start >= this.end) [this.start, this.end] = [Math.min(this.start, this.end), this.end + 1000];
    this.kinds = (["traced", "device", "regions", "processor", "waiting"] as const).filter((kind) =>
      this.tables.threads.some((_, thread) => this.cells(thread, kind) !== undefined),
    );
  }

  isQueue(thread: number): boolean {
    const firstTidOfQueues = 1e9;
    return this.tables.threads[thread].tid >= firstTidOfQueues;
  }

  // Those with something to show. The first thread of a process stands for its counters.
  listedThreads(): number[] {
    const { threads, counters } = this.tables;
    const counting = new Set(counters.map(({ pid }) => pid));
    const isActive = (thread: number): boolean =>
      timeKinds.some((kind) => this.cells(thread, kind) !== undefined) ||
      barKinds.some((kind) => this.bars(thread, kind).length > 0);
    return (this.listed ??= threads.flatMap(({ selected, pid, tid }, index) =>
      selected && (isActive(index) || (tid === pid && counting.has(pid))) ? [index] : [],
    ));
  }

  // One that has run several programs is listed for each.
  countThreads(threads: number[]): number {
    const all = this.tables.threads;
    return new Set(threads.filter((one) => !this.isQueue(one)).map((one) => `${all[one].pid} ${all[one].tid}`)).size;
  }

  cells(thread: number, kind: TimeKind): Cells | undefined {
    if (this.isQueue(thread) !== (kind === "device")) return undefined;
    return this.cellTracks.get(thread * timeKinds.length + timeKinds.indexOf(kind === "device" ? "traced" : kind));
  }

  // By depth.
  bars(thread: number, kind: BarKind): Bars[] {
    return this.barTracks[thread * barKinds.length + barKinds.indexOf(kind)] ?? [];
  }

  private include(from: number, to: number): void {
    if (from < this.start) this.start = from;
    if (to > this.end) this.end = to;
  }

  private readNodes(detail: Detail): Recording["nodes"] {
    const count = detail.next();
    const parent = detail.indexes(count).map((back, node) => node - back);
    const place = detail.indexes(count);
    const firstChild = new Uint32Array(count);
    const nextSibling = new Uint32Array(count);
    for (let node = count - 1; node > 0; node--) {
      nextSibling[node] = firstChild[parent[node]];
      firstChild[parent[node]] = node;
    }
    return { parent, place, routine: place.map((one) => this.places.routine[one]), firstChild, nextSibling };
  }

  private readCells(detail: Detail): void {
    const count = detail.next();
    const [track, node, calls, to] = [
      detail.indexes(count),
      detail.indexes(count),
      detail.numbers(count),
      detail.numbers(count),
    ];
    const from = new Float64Array(count);
    const weight = new Float64Array(count);
    for (let i = 0, end = 0; i < count; i++) {
      from[i] = end + detail.nextSigned();
      end = to[i] += from[i];
      this.include(from[i], end);
    }
    for (let i = 0; i < count; i++) weight[i] = to[i] - from[i] - detail.nextSigned();
    for (let first = 0, i = 1; i <= count; i++) {
      if (i < count && track[i] === track[first]) continue;
      const part = (column: Float64Array): Float64Array => column.subarray(first, i);
      this.cellTracks.set(track[first], {
        node: node.subarray(first, i),
        calls: part(calls),
        from: part(from),
        to: part(to),
        weight: part(weight),
      });
      first = i;
    }
  }

  private readBars(detail: Detail): Bars {
    const count = detail.next();
    const [from, to] = [detail.numbers(count), detail.numbers(count)];
    for (let i = 0, end = 0; i < count; i++) end = to[i] += from[i] += end;
    if (count > 0) this.include(from[0], to[count - 1]);
    return {
      from,
      to,
      label: detail.indexes(count),
      details: detail.indexes(count),
      gaps: detail.numbers(count),
      count: detail.numbers(count),
    };
  }
}
