// A profile's detail, decoded. src/present/web/timeline_data.cpp has the order. Times are nanoseconds.
import type { Detail } from "./detail";
import { readModel, type Model } from "./model";
import type { Tables } from "./tables";

// A track's number is its thread's times the number of kinds, plus its kind.
export const timeKinds = ["processor", "waiting", "traced", "regions"] as const;
export const barKinds = ["calls", "regions", "waits", "holds", "marks"] as const;
export const tallyKinds = ["instructions", "spans", "transferred", "allocated", "sent", "path"] as const;
export const edgeKinds = ["wake", "message", "launch"] as const;
// A device's queue is a thread with traced calls. Its time is a kind apart, since it passes beside the host's.
export type TimeKind = (typeof timeKinds)[number] | "device";
export type BarKind = (typeof barKinds)[number];
export type TallyKind = (typeof tallyKinds)[number];

export interface Routine {
  name: string;
  label: string;
  module: string;
  file: number;
  line: number;
  isPartial: boolean;
  isMpi: boolean;
  isOwn: boolean; // The user's code, and not the system's.
}

// Time in one call path, each between two moments. They are sorted by `from`, and may overlap.
// In a tally, the node is some other subject and the weight may be bytes.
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

// Node 0 is the root. Callers come before their callees.
export interface Nodes {
  parent: Uint32Array;
  place: Uint32Array;
  routine: Uint32Array;
  firstChild: Uint32Array;
  nextSibling: Uint32Array;
}

// One thread let another go on. They are sorted by `sent`.
export interface Edges {
  kind: Uint32Array; // In `edgeKinds`.
  from: Uint32Array;
  to: Uint32Array;
  site: Uint32Array; // A label.
  bytes: Float64Array;
  sent: Float64Array;
  arrived: Float64Array;
  waited: Float64Array;
}

export function linked({ parent, place, routine }: Pick<Nodes, "parent" | "place" | "routine">): Nodes {
  const firstChild = new Uint32Array(parent.length);
  const nextSibling = new Uint32Array(parent.length);
  for (let node = parent.length - 1; node > 0; node--) {
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { parent, place, routine, firstChild, nextSibling };
}

export class Recording {
  readonly tables: Tables;
  readonly functions: Routine[];
  readonly places: { routine: Uint32Array; file: Uint32Array; line: Uint32Array };
  readonly nodes: Nodes;
  readonly edges: Edges;
  readonly path?: Bars; // The critical one. Its labels are stretches.
  readonly kinds: TimeKind[]; // That it has, the usual one first.
  start = Infinity;
  end = 0;
  private listed: number[] | undefined;
  private model: Model | undefined;
  private readonly cellTracks: Map<number, Cells>;
  private readonly tallyTracks: Map<number, Cells>[];
  private readonly barTracks: Bars[][];

  constructor(private readonly detail: Detail) {
    this.tables = detail.tables as Tables;
    this.functions = this.tables.functions.map(([name, label, module, file, line, isPartial, isMpi]) => {
      const isOwn =
        file !== 0 ? this.tables.files[file].own : !/^(\[|std::|_|$)/.test(name) && !/^\[|\.so\b/.test(module);
      return { name, label: label || name || "(no name)", module, file, line, isPartial, isMpi, isOwn };
    });
    const places = detail.next();
    this.places = { routine: detail.indexes(places), file: detail.indexes(places), line: detail.indexes(places) };
    this.nodes = this.readNodes(detail);
    this.cellTracks = this.readCells(detail);
    this.tallyTracks = tallyKinds.map(() => this.readCells(detail));
    this.barTracks = this.readTracks(detail);
    this.path = this.readTracks(detail)[0]?.[0];
    this.edges = this.readEdges(detail);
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

  tally(thread: number, kind: TallyKind): Cells | undefined {
    return this.tallyTracks[tallyKinds.indexOf(kind)].get(thread);
  }

  // A command about the same recordings.
  reportCommand(options: string[]): string[] {
    return ["fulcrum", "report", ...options, ...this.tables.recordings.map((path) => path.replace(/^-/, "./-"))];
  }

  // It comes last in the detail, and is read only when it is wanted.
  replayModel(): Model | undefined {
    const tables = this.tables.explanation?.replay;
    return tables ? (this.model ??= readModel(tables, this.detail)) : undefined;
  }

  threadTitle(thread: number): string {
    const { name, tid, rank } = this.tables.threads[thread];
    return `${rank === null ? "" : `rank ${rank}: `}${name}${this.isQueue(thread) ? "" : ` ${tid}`}`;
  }

  // By depth.
  bars(thread: number, kind: BarKind): Bars[] {
    return this.barTracks[thread * barKinds.length + barKinds.indexOf(kind)] ?? [];
  }

  private include(from: number, to: number): void {
    if (from < this.start) this.start = from;
    if (to > this.end) this.end = to;
  }

  private readNodes(detail: Detail): Nodes {
    const count = detail.next();
    const parent = detail.indexes(count).map((back, node) => node - back);
    const place = detail.indexes(count);
    return linked({ parent, place, routine: place.map((one) => this.places.routine[one]) });
  }

  private readEdges(detail: Detail): Edges {
    const count = detail.next();
    const [kind, from, to, site] = Array.from({ length: 4 }, () => detail.indexes(count));
    const [bytes, sent, arrived, waited] = Array.from({ length: 4 }, () => detail.numbers(count));
    for (let i = 0, time = 0; i < count; i++) arrived[i] += sent[i] = time += sent[i];
    return { kind, from, to, site, bytes, sent, arrived, waited };
  }

  private readTracks(detail: Detail): Bars[][] {
    return Array.from({ length: detail.next() }, () =>
      Array.from({ length: detail.next() }, () => this.readBars(detail)),
    );
  }

  private readCells(detail: Detail): Map<number, Cells> {
    const tracks = new Map<number, Cells>();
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
      tracks.set(track[first], {
        node: node.subarray(first, i),
        calls: part(calls),
        from: part(from),
        to: part(to),
        weight: part(weight),
      });
      first = i;
    }
    return tracks;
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
