// Time by call path, function and line, within the selection. Recursion counts once in a total.
import type { Recording, TimeKind } from "../data/recording";
import { selectedThreads } from "./selection";
import { get, getSpan } from "./state";

export interface Times {
  self: number;
  total: number;
  calls: number;
}

export interface LineTimes extends Times {
  file: number;
  line: number;
  routine: number;
  own: number; // With the library code that it calls.
}

function entry<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

const noTimes = (): Times => ({ self: 0, total: 0, calls: 0 });

export class Totals {
  // By node.
  readonly self: Float64Array;
  readonly total: Float64Array;
  private readonly calls: Float64Array;
  private byFunction?: Map<number, Times>;
  private byLine?: LineTimes[];

  constructor(
    readonly recording: Recording,
    readonly kind: TimeKind,
  ) {
    const { parent } = recording.nodes;
    this.self = new Float64Array(parent.length);
    this.calls = new Float64Array(parent.length);
    const [start, end] = getSpan("range") ?? [-Infinity, Infinity];
    for (const thread of selectedThreads(recording)) {
      const cells = recording.cells(thread, kind);
      for (let i = 0; cells !== undefined && i < cells.from.length && cells.from[i] < end; i++) {
        const from = cells.from[i];
        const to = cells.to[i];
        if (to < start) continue;
        const share = from >= start && to <= end ? 1 : (Math.min(to, end) - Math.max(from, start)) / (to - from);
        this.self[cells.node[i]] += share * cells.weight[i];
        // A single call counts where it begins.
        this.calls[cells.node[i]] += cells.calls[i] * (cells.calls[i] === 1 ? Number(from >= start) : share);
      }
    }
    this.total = this.self.slice();
    for (let node = parent.length - 1; node > 0; node--) this.total[parent[node]] += this.total[node];
  }

  get sum(): number {
    return this.total[0];
  }

  functions(): Map<number, Times> {
    if (this.byFunction !== undefined) return this.byFunction;
    const found = (this.byFunction = new Map<number, Times>());
    const { routine } = this.recording.nodes;
    this.add(
      this.recording.functions.length,
      (node) => routine[node],
      (key) => entry(found, key, noTimes),
    );
    return found;
  }

  lines(): LineTimes[] {
    if (this.byLine !== undefined) return this.byLine;
    const { places, nodes, tables } = this.recording;
    const rows: LineTimes[] = [];
    const indexes = new Map<string, number>();
    const rowOfPlace = places.line.map((line, place) =>
      entry(
        indexes,
        `${places.file[place]}:${line}`,
        () => rows.push({ ...noTimes(), own: 0, file: places.file[place], line, routine: places.routine[place] }) - 1,
      ),
    );
    this.add(
      rows.length,
      (node) => rowOfPlace[nodes.place[node]],
      (key) => rows[key],
    );
    const ownRow = new Int32Array(nodes.parent.length).fill(-1);
    for (let node = 1; node < ownRow.length; node++) {
      const row = rowOfPlace[nodes.place[node]];
      const isOwn = tables.files[rows[row].file].own && rows[row].line !== 0;
      ownRow[node] = isOwn ? row : ownRow[nodes.parent[node]];
      if (ownRow[node] >= 0) rows[ownRow[node]].own += this.self[node];
      if (!isOwn) rows[row].own += this.self[node];
    }
    return (this.byLine = rows.filter((row) => row.line !== 0 && row.total > 0));
  }

  neighbours(of: number, side: "callers" | "callees"): Map<number, Times> {
    const { parent, routine } = this.recording.nodes;
    const found = new Map<number, Times>();
    const other = (node: number): number => {
      const [near, far] =
        side === "callers" ? [routine[node], routine[parent[node]]] : [routine[parent[node]], routine[node]];
      return near === of && far !== of ? far : 0;
    };
    this.add(this.recording.functions.length, other, (key) => entry(found, key, noTimes));
    found.delete(0);
    return found;
  }

  // Walks the tree depth first, counting what is on the stack.
  private add(keys: number, keyOf: (node: number) => number, timesOf: (key: number) => Times): void {
    const { parent, firstChild, nextSibling } = this.recording.nodes;
    const depths = new Uint32Array(keys);
    for (let node = firstChild[0]; node !== 0;) {
      const key = keyOf(node);
      if (this.total[node] + this.calls[node] > 0) {
        const times = timesOf(key);
        times.self += this.self[node];
        times.calls += this.calls[node];
        if (depths[key] === 0) times.total += this.total[node];
      }
      depths[key]++;
      let next = firstChild[node];
      for (; next === 0 && node !== 0; node = parent[node]) {
        depths[keyOf(node)]--;
        next = nextSibling[node];
      }
      node = next;
    }
  }
}

let cache = { selection: "", byKind: new Map<TimeKind, Totals>() };

export function totalsOf(recording: Recording, kind: TimeKind): Totals {
  const selection = `${get("range")} ${get("threads")}`;
  if (selection !== cache.selection) cache = { selection, byKind: new Map() };
  return entry(cache.byKind, kind, () => new Totals(recording, kind));
}
